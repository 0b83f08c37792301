//! Bad accesses, bad code and bad dispatches are reported, and never harm the host.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use gpu::{Access, Allocation, Config, Dispatch, FaultKind, MemoryAccess, Operation, Space};
use isa::apertures::LDS_APERTURE;
use isa::{Disassembly, WaveSize, disassemble};

use crate::buffer::Buffer;
use crate::kernel::{Device, Kernel, descriptor, gfx1100};
use crate::random::Random;

/// Gives each work-item four times its number in v1.
const OFFSETS: &str = "v_lshlrev_b32 v1, 2, v0";

fn fault_of(device: &Device, source: &str, argument: u64) -> FaultKind {
    let kernel = device.kernel(source);
    let dispatch = Dispatch { group_segment_size: 1024, private_segment_size: 64, ..kernel.dispatch(1, 32, argument) };
    device.gpu.run(&dispatch).fault.expect(source).kind
}

#[test]
fn a_wild_access_names_its_place() {
    let device = Device::plain();
    let (kernel, buffer) =
        (device.kernel(&format!("{OFFSETS}; global_store_b32 v1, v0, s[0:1] offset:3902")), device.zeros(1000));
    let fault = device
        .gpu
        .run(&Dispatch { workgroup_size: [64, 1, 1], ..kernel.dispatch(1, 64, buffer.address()) })
        .fault
        .unwrap();
    let access =
        MemoryAccess { space: Space::Global, operation: Operation::Write, address: buffer.address() + 4094, size: 4 };
    assert_eq!(fault.kind, FaultKind::OutOfBounds { access, nearest: Some(buffer.allocation) });
    assert_eq!((fault.pc, fault.workgroup, fault.work_item), (kernel.pc(1), [0; 3], [48, 0, 0]));
}

#[test]
fn every_kind_of_access_is_checked() {
    let device = Device::plain();
    let descriptor = "s_mov_b64 s[8:9], s[0:1]; s_mov_b32 s10, -1; s_mov_b32 s11, 0x30014fac";
    for instruction in [
        "global_load_b32 v2, v1, s[0:1]",
        "global_load_b128 v[2:5], v0, s[0:1]",
        "global_store_b8 v0, v0, s[0:1]",
        "global_atomic_add_u32 v1, v0, s[0:1]",
        "global_load_addtid_b32 v2, s[0:1]",
        "v_mov_b32 v2, s0; v_mov_b32 v3, s1; flat_load_b32 v2, v[2:3]",
        "s_load_b32 s8, s[0:1]",
        "s_buffer_load_b32 s8, s[8:11], 0",
        "buffer_store_b32 v0, v1, s[8:11], 0 offen",
        "buffer_load_format_x v0, v1, s[8:11], 0 offen",
    ] {
        for address in [0, 0x1000, 0x7fff_ffff_ff00, u64::MAX - 3] {
            let fault = fault_of(&device, &format!("{OFFSETS}; {descriptor}; {instruction}"), address);
            assert!(matches!(fault, FaultKind::OutOfBounds { .. }), "{instruction}: {fault}");
        }
    }
}

#[test]
fn bad_accesses_are_told_apart() {
    let device = Device::plain();
    let (store, atomic) = ("global_store_b32 v0, v0, s[0:1]", "global_atomic_add_u32 v0, v0, s[0:1]");
    let (read_only, plain, freed) =
        (Buffer::new(&device.space, &[0; 256], Access::Read), device.zeros(64), device.zeros(64));
    device.space.remove(freed.address());
    assert!(
        matches!(fault_of(&device, store, read_only.address()), FaultKind::ReadOnly { allocation, .. } if allocation == read_only.allocation)
    );
    assert!(
        matches!(fault_of(&device, store, freed.address()), FaultKind::UseAfterFree { freed: found, .. } if found == freed.allocation)
    );
    assert!(
        matches!(fault_of(&device, atomic, plain.address()), FaultKind::Misaligned { access } if access.address == plain.address() + 1)
    );

    let space_of = |source, argument| match fault_of(&device, source, argument) {
        FaultKind::OutOfBounds { access, .. } => access.space,
        other => panic!("{other}"),
    };
    assert_eq!(space_of("scratch_store_b32 off, v0, off offset:2000", 0), Space::Scratch);
    assert_eq!(
        space_of("v_mov_b32 v2, s0; v_mov_b32 v3, s1; flat_load_b32 v2, v[2:3]", LDS_APERTURE + 1022),
        Space::Lds
    );
    assert_eq!(space_of(store, LDS_APERTURE), Space::Global);
}

#[test]
fn an_access_may_span_adjacent_allocations_but_they_may_not_overlap() {
    let device = Device::plain();
    let (kernel, buffer) =
        (device.kernel("v_mov_b32 v1, -1; global_store_b32 v0, v1, s[0:1] offset:6"), device.zeros(4));
    device.space.remove(buffer.address());
    let part = |offset| Allocation {
        base: buffer.address() + offset,
        backing: buffer.address() + offset,
        size: 8,
        mapped_size: 8,
        ..buffer.allocation
    };
    // SAFETY: the parts lie in the buffer, which outlives the kernel's run.
    let inserted = [0, 8, 4].map(|offset| unsafe { device.space.insert(part(offset)) }.is_ok());
    assert_eq!(inserted, [true, true, false]);
    device.run(&kernel.dispatch(1, 1, buffer.address()));
    assert_eq!(buffer.words(), [0, 0xffff_0000, 0xffff, 0]);
}

#[test]
fn a_jump_into_data_is_a_fault() {
    let device = Device::plain();
    // The data would be a valid kernel.
    let (kernel, data) =
        (device.kernel("s_nop 0; s_setpc_b64 s[0:1]"), Buffer::of_words(&device.space, &[0xbfb0_0000]));
    for target in [data.address(), 0, u64::MAX - 3, kernel.pc(0) + 2, kernel.pc(3)] {
        let fault = device.gpu.run(&kernel.dispatch(1, 32, target)).fault.unwrap();
        assert_eq!((fault.kind, fault.pc), (FaultKind::BadJump { target }, kernel.pc(1)));
    }
}

#[test]
fn bad_code_is_a_fault() {
    let device = Device::plain();
    let fault = |source| fault_of(&device, source, 0);
    assert_eq!(fault(".long 0xffffffff"), FaultKind::IllegalInstruction { word: u32::MAX });
    assert_eq!(fault("v_mov_b32 v64, 0"), FaultKind::MissingRegister { file: 'v', vgpr: 64, count: 64 });
    // This takes the `s_endpgm` for its literal, and runs off the end.
    assert!(matches!(fault(".long 0x7e0002ff"), FaultKind::BadJump { .. }));
    for (source, name) in [
        ("exp mrt0 v0, v0, v0, v0", "exp"),
        ("v_interp_p10_f32 v0, v1, v2, v3", "v_interp_p10_f32"),
        ("image_sample v0, v0, s[8:15], s[16:19] dmask:1 dim:SQ_RSRC_IMG_1D", "image_sample"),
        ("ds_add_u32 v0, v0 gds", "ds_add_u32"),
        ("s_getreg_b32 s8, hwreg(HW_REG_IB_STS)", "s_getreg_b32"),
    ] {
        assert!(matches!(fault(source), FaultKind::Unsupported { instruction, .. } if instruction == name), "{source}");
    }
}

#[test]
fn bad_dispatches_are_refused() {
    let device = Device::plain();
    let kernel = device.kernel("");
    let good = kernel.dispatch(1, 32, 0);
    for dispatch in [
        Dispatch { kernel_object: 0, ..good.clone() },
        Dispatch { kernel_object: kernel.code.address() + 4090, ..good.clone() },
        Dispatch { workgroup_size: [32, 0, 1], ..good.clone() },
        Dispatch { workgroup_size: [32, 33, 1], ..good.clone() },
        Dispatch { group_segment_size: 65537, ..good.clone() },
        Dispatch { private_segment_size: u32::MAX, ..good.clone() },
        Dispatch { grid_size: [u32::MAX; 3], ..good.clone() },
        Dispatch { grid_size: [1 << 20, 1, 1], cooperative: true, ..good.clone() },
    ] {
        let fault = device.gpu.run(&dispatch).fault;
        assert!(matches!(fault.map(|fault| fault.kind), Some(FaultKind::InvalidDispatch { .. })), "{dispatch:?}");
    }
    assert_eq!(device.run(&Dispatch { grid_size: [0, 1, 1], ..good }).wave_instructions, 0);
}

/// Random instructions under a damaged descriptor end in a fault of their own, or are cancelled.
#[test]
fn random_code_never_breaks_the_executor() {
    let mut random = Random(5);
    let cancel = Arc::new(AtomicBool::new(false));
    let watchdog = Arc::downgrade(&cancel);
    std::thread::spawn(move || {
        while let Some(cancel) = watchdog.upgrade() {
            std::thread::sleep(Duration::from_millis(5));
            cancel.store(true, Ordering::Relaxed);
        }
    });
    for round in 0..20_000 {
        let device =
            Device::new(Config { sanitize: round % 2 == 0, portable: round % 7 == 0, threads: 1, ..Config::default() });
        let wave = random.pick(&[WaveSize::Wave32, WaveSize::Wave64]);
        let mut words = descriptor(wave);
        words[12] |= 63;
        words[random.word() as usize % 16] ^= random.word() & random.word();
        let code: Vec<u32> = (0..6).flat_map(|_| random_instruction(&mut random, wave)).collect();
        let (kernel, memory) = (Kernel::new(&device.space, words, &code), device.zeros(1024));
        let sizes = Dispatch {
            group_segment_size: random.word() % 3000,
            private_segment_size: random.word() % 300,
            ..kernel.dispatch(1, 70, memory.address())
        };
        cancel.store(false, Ordering::Relaxed);
        let fault = device.gpu.run(&Dispatch { cancel: vec![cancel.clone()], ..sizes }).fault;
        assert!(
            !matches!(fault, Some(gpu::Fault { kind: FaultKind::Internal { .. }, .. })),
            "{fault:?} in {code:08x?}"
        );
    }
}

/// Many of its fields are 0, which makes v0 and s[0:1] its address, and those are valid.
fn random_instruction(random: &mut Random, wave: WaveSize) -> Vec<u32> {
    loop {
        let prefix = random.pick(&[0, 0x8000_0000, 0xb000_0000, 0xc000_0000, 0xd800_0000, 0xc000_0000]);
        let fields = random.word() & random.word();
        let words =
            [prefix | random.word(), fields & random.pick(&[u32::MAX, 0xff00_ff00, 0x00ff_ff00]), random.word()];
        if let Disassembly::Instruction { words: length, .. } = disassemble(gfx1100(), &words, wave) {
            return words[..length].to_vec();
        }
    }
}
