//! Waves, workgroups and kernels that wait for one another or for the host.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use gpu::{Config, Dispatch, FaultKind};

use crate::buffer::Buffer;
use crate::kernel::Device;

/// Spins until the word at the argument's address is s8. It needs 0 in v1.
const WAIT_FOR_S8: &str = "1: global_load_b32 v2, v1, s[0:1] glc; v_cmp_ne_u32 vcc_lo, s8, v2; s_cbranch_vccnz 1b";
/// Counts a wave in at the argument's address, and gives its ticket in v2.
const ARRIVE: &str =
    "s_mov_b32 exec_lo, 1; v_mov_b32 v1, 0; v_mov_b32 v2, 1; global_atomic_add_u32 v2, v1, v2, s[0:1] glc";

fn one_thread() -> Device {
    Device::new(Config { threads: 1, ..Config::default() })
}

/// Runs `dispatch`, and cancels it if it seems to hang.
fn run_in_time(device: &Device, dispatch: Dispatch) {
    let (cancel, (done, is_done)) = (Arc::new(AtomicBool::new(false)), std::sync::mpsc::channel::<()>());
    let dispatch = Dispatch { cancel: vec![cancel.clone()], ..dispatch };
    thread::spawn(move || {
        let _ = is_done.recv_timeout(Duration::from_secs(60));
        cancel.store(true, Ordering::Relaxed);
    });
    device.run(&dispatch);
    drop(done);
}

fn wait_until_started(flags: &Buffer) {
    while flags.words()[0] == 0 {
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn a_barrier_waits_for_all_waves_that_have_not_ended() {
    // The last wave ends at once. Each other reads what the next one writes.
    let source = "v_cmp_le_u32 vcc_lo, 96, v0; s_cbranch_vccz 1f; s_endpgm
        1: v_lshlrev_b32 v1, 2, v0; ds_store_b32 v1, v0; s_barrier
        ds_load_b32 v2, v1 offset:128; global_store_b32 v1, v2, s[0:1]";
    for shuffle_seed in [None, Some(1), Some(2)] {
        let device = Device::new(Config { shuffle_seed, ..Config::default() });
        let (kernel, output) = (device.kernel(source), device.zeros(96));
        run_in_time(&device, Dispatch { group_segment_size: 512, ..kernel.dispatch(1, 128, output.address()) });
        assert!(output.words().into_iter().take(64).eq(32..96));
    }
}

#[test]
fn waves_pass_a_token_through_lds_in_reverse_order() {
    let device = one_thread();
    let kernel = device.kernel(
        "v_mov_b32 v1, 0; v_mov_b32 v2, 7; ds_store_b32 v1, v2; s_barrier; v_lshrrev_b32 v3, 5, v0
        1: ds_load_b32 v2, v1; v_cmp_ne_u32 vcc_lo, v2, v3; s_cbranch_vccnz 1b
        v_add_nc_u32 v2, -1, v2; ds_store_b32 v1, v2; global_store_b32 v1, v2, s[0:1]",
    );
    let output = device.zeros(1);
    run_in_time(&device, Dispatch { group_segment_size: 4, ..kernel.dispatch(1, 256, output.address()) });
    assert_eq!(output.words(), [u32::MAX]);
}

#[test]
fn workgroups_meet_at_a_grid_barrier() {
    // Without the cooperative flag, a grid that hardware would hold at once works too.
    for (workgroups, cooperative, threads) in [(600, true, 1), (600, true, 2), (40, false, 1)] {
        let device = Device::new(Config { threads, ..Config::default() });
        let (kernel, count) =
            (device.kernel(&format!("{ARRIVE}; s_mov_b32 s8, {}; {WAIT_FOR_S8}", 2 * workgroups)), device.zeros(1));
        run_in_time(&device, Dispatch { cooperative, ..kernel.dispatch(workgroups, 64, count.address()) });
        assert_eq!(count.words(), [2 * workgroups]);
    }
}

#[test]
fn a_wait_that_does_not_look_like_one_ends_too() {
    let device = one_thread();
    let kernel = device.kernel(&format!("{ARRIVE}; 1: s_load_b32 s8, s[0:1]; s_cmp_lg_u32 s8, 2; s_cbranch_scc1 1b"));
    let count = device.zeros(1);
    run_in_time(&device, kernel.dispatch(2, 32, count.address()));
    assert_eq!(count.words(), [2]);
}

#[test]
fn kernels_on_two_queues_wait_for_each_other() {
    let device = one_thread();
    let (kernel, count) = (device.kernel(&format!("{ARRIVE}; s_mov_b32 s8, 2; {WAIT_FOR_S8}")), device.zeros(1));
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| run_in_time(&device, kernel.dispatch(1, 32, count.address())));
        }
    });
    assert_eq!(count.words(), [2]);
}

#[test]
fn a_kernel_that_waits_for_the_host_mostly_sleeps() {
    let device = one_thread();
    let (kernel, flag) = (device.kernel(&format!("{ARRIVE}; s_mov_b32 s8, 5; {WAIT_FOR_S8}")), device.zeros(1));
    thread::scope(|scope| {
        scope.spawn(|| {
            wait_until_started(&flag);
            thread::sleep(Duration::from_millis(300));
            flag.write(0, &[5]);
        });
        let (start, cpu_before) = (Instant::now(), cpu_time());
        run_in_time(&device, kernel.dispatch(1, 32, flag.address()));
        assert!(cpu_time() - cpu_before < start.elapsed() / 2);
    });
}

fn cpu_time() -> Duration {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid for the write.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

#[test]
fn an_endless_kernel_ends_when_cancelled_or_when_its_memory_or_code_goes() {
    for cause in ["cancel", "memory", "code"] {
        let device = Device::plain();
        let (kernel, flag) = (device.kernel(&format!("{ARRIVE}; s_mov_b32 s8, 0; {WAIT_FOR_S8}")), device.zeros(1));
        let cancel = Arc::new(AtomicBool::new(false));
        let dispatch = Dispatch { cancel: vec![cancel.clone()], ..kernel.dispatch(4, 32, flag.address()) };
        let fault = thread::scope(|scope| {
            let running = scope.spawn(|| device.gpu.run(&dispatch));
            wait_until_started(&flag);
            match cause {
                "cancel" => cancel.store(true, Ordering::Relaxed),
                "memory" => assert!(device.space.remove(flag.address()).is_some()),
                _ => assert!(device.space.remove(kernel.code.address()).is_some()),
            }
            running.join().unwrap().fault.unwrap().kind
        });
        let expected = matches!(
            (cause, &fault),
            ("cancel", FaultKind::Cancelled)
                | ("memory", FaultKind::UseAfterFree { .. })
                | ("code", FaultKind::BadJump { .. })
        );
        assert!(expected, "{cause}: {fault}");
    }
}

#[test]
fn a_seed_fixes_one_of_many_orders() {
    // Each wave writes its workgroup and its first work-item at the place of its ticket.
    let source = format!(
        "{ARRIVE}; v_lshl_or_b32 v3, s2, 10, v0; v_lshlrev_b32 v2, 2, v2; global_store_b32 v2, v3, s[0:1] offset:4"
    );
    let order = |shuffle_seed| {
        let device = Device::new(Config { threads: 1, shuffle_seed, ..Config::default() });
        let (kernel, tickets) = (device.kernel(&source), device.zeros(1 + 16 * 4));
        device.run(&kernel.dispatch(16, 128, tickets.address()));
        tickets.words().split_off(1)
    };
    let plain = order(None);
    assert!(plain.is_sorted());
    assert_eq!(order(Some(1)), order(Some(1)));
    let orders: BTreeSet<_> = (1..5).map(|seed| order(Some(seed))).collect();
    assert_eq!(orders.len(), 4);
    for mut shuffled in orders {
        assert!(!shuffled.is_sorted_by_key(|entry| entry >> 10) && !shuffled.chunks(4).all(<[u32]>::is_sorted));
        shuffled.sort();
        assert_eq!(shuffled, plain);
    }
}
