//! The caching allocator and `DeviceArray`, on the software GPU.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use config::paths::{self, Installation};
use hip_common::*;

const MIB: usize = 1 << 20;

/// A test program is not part of an installation, so it loads the software GPU and HIP itself.
fn device() -> Device {
    static DEVICE: OnceLock<Device> = OnceLock::new();
    *DEVICE.get_or_init(|| {
        let tree = std::env::var_os("ZLUDA_DIST").expect("ZLUDA_DIST: run under `cargo xtask test`");
        let sim = config::Device::Sim;
        let hip = paths::find_library(&paths::hip_dirs(sim), paths::hip_names(sim)).unwrap();
        for path in [Installation::at(tree).software_gpu(), hip] {
            // SAFETY: both are ordinary libraries, and stay loaded.
            std::mem::forget(unsafe { libloading::Library::new(path) }.unwrap());
        }
        let device = load().unwrap().devices[0];
        extern "C" fn at_exit() {
            prepare_for_exit(|| ());
        }
        platform::at_exit(at_exit);
        device
    })
}

fn allocator(cap: usize) -> Arc<CachingAllocator> {
    CachingAllocator::new(device(), MemoryKind::Device, cap)
}

fn stream() -> Stream {
    Stream::new(device(), Priority::Normal).unwrap()
}

fn recycle(buffer: Buffer) -> u64 {
    buffer.release_now();
    buffer.address()
}

/// One test, because a flush after a shortage empties every cache and a blocked stream holds up every free.
#[test]
fn memory() {
    the_cache_counts_reuses_and_keeps_its_cap();
    a_block_waits_for_its_work();
    a_shortage_flushes_the_cache();
    threads_never_share_a_block();
    arrays_share_their_buffer_with_views();
    arrays_fill_with_any_element();
    arrays_resize_and_wrap();
}

fn the_cache_counts_reuses_and_keeps_its_cap() {
    let allocator = allocator(2 * MIB);
    let first = recycle(allocator.allocate(1000).unwrap());
    assert_eq!(allocator.usage(), Usage { live: 0, cached: 1024 });
    let again = allocator.allocate(1024).unwrap();
    assert_eq!((again.address(), allocator.usage()), (first, Usage { live: 1024, cached: 0 }));

    again.export().unwrap();
    recycle(again);
    drop(allocator.allocate(1000).unwrap());
    assert_eq!(allocator.usage(), Usage::default(), "neither an exported nor an unreleased block is kept");

    let buffers: Vec<_> = (0..3).map(|_| allocator.allocate(MIB).unwrap()).collect();
    buffers.into_iter().for_each(|buffer| _ = recycle(buffer));
    assert_eq!(allocator.usage().cached, 2 * MIB);
    allocator.flush();
    assert_eq!(allocator.usage(), Usage::default());
}

fn a_block_waits_for_its_work() {
    let (allocator, blocked, other) = (allocator(MIB), stream(), stream());
    let gate = Buffer::new(device(), MemoryKind::Pinned, 8).unwrap();
    // SAFETY: the buffer is host memory, and outlives the wait.
    let word = unsafe { AtomicU64::from_ptr(gate.address() as _) };
    word.store(0, Ordering::Release);
    // SAFETY: as above.
    unsafe { blocked.wait_value(gate.address(), Condition::Equal, Word::U64(1)) }.unwrap();

    let array = DeviceArray::<u8>::new(&allocator, &[256]).unwrap();
    let address = array.address();
    array.free_on(&blocked).unwrap();
    let others = [allocator.allocate(256).unwrap(), allocator.allocate_on(256, &other).unwrap()];
    let in_order = allocator.allocate_on(256, &blocked).unwrap();
    let reused = in_order.address();
    in_order.release_after(&blocked).unwrap();
    drop(in_order);
    word.store(1, Ordering::Release);
    blocked.synchronize().unwrap();
    assert!(reused == address && others.iter().all(|buffer| buffer.address() != address));
    assert_eq!(allocator.allocate(256).unwrap().address(), address);
}

fn a_shortage_flushes_the_cache() {
    let (hoarder, size) = (allocator(usize::MAX), device().free_memory().unwrap() / 8 * 5);
    recycle(hoarder.allocate(size).unwrap());
    let large = Buffer::new(device(), MemoryKind::Device, size).unwrap();
    assert_eq!(hoarder.usage().cached, 0);
    assert!(hoarder.allocate(large.size()).unwrap_err().is_out_of_memory());
}

fn threads_never_share_a_block() {
    let allocator = allocator(MIB);
    let work = |value: u32| {
        let stream = stream();
        for _ in 0..50 {
            let array = DeviceArray::new(&allocator, &[64]).unwrap();
            array.fill(value, &stream).unwrap();
            assert_eq!(array.to_vec(&stream).unwrap(), [value; 64]);
            array.fill(0, &stream).unwrap();
            array.free_on(&stream).unwrap();
        }
    };
    std::thread::scope(|scope| (1..5).for_each(|value| _ = scope.spawn(move || work(value))));
    assert_eq!(allocator.usage().live, 0);
}

fn arrays_share_their_buffer_with_views() {
    let (allocator, stream) = (allocator(MIB), stream());
    let matrix = DeviceArray::from_slice(&allocator, &[1, 2, 3, 4, 5, 6], &stream).unwrap().view(0, &[3, 2]).unwrap();
    let last = matrix.rows(2..3).unwrap();
    last.copy_from(&matrix.view(1, &[2]).unwrap(), &stream).unwrap();
    assert_eq!(matrix.to_vec(&stream).unwrap(), [1, 2, 3, 4, 2, 3]);

    assert_eq!(matrix.rows(2..4).err(), Some(Error::OutOfRange));
    assert_eq!(last.view(1, &[2]).err(), Some(Error::OutOfRange));
    assert_eq!(last.copy_from_host(&[1], &stream), Err(Error::OutOfRange));
    assert_eq!(DeviceArray::<u32>::new(&allocator, &[usize::MAX, 2]).err(), Some(Error::OutOfRange));

    matrix.free_on(&stream).unwrap();
    assert_eq!((last.shape(), last.to_vec(&stream).unwrap()), (&[1, 2][..], vec![2, 3]));
    last.free_on(&stream).unwrap();
    assert_eq!(allocator.usage(), Usage { live: 0, cached: 256 });
}

fn arrays_fill_with_any_element() {
    fn check<T: bytemuck::Pod + Send + Sync + PartialEq + std::fmt::Debug>(value: T) {
        let (array, stream) = (DeviceArray::new(&allocator(0), &[13]).unwrap(), stream());
        array.fill(T::zeroed(), &stream).unwrap();
        array.rows(1..12).unwrap().fill(value, &stream).unwrap();
        assert_eq!(array.to_vec(&stream).unwrap(), [&[T::zeroed()][..], &[value; 11], &[T::zeroed()]].concat());
    }
    check(7_u8);
    check(0x0102_u16);
    check(1.5_f32);
    check(-2.25_f64);
    check([1_u8, 2, 3]);
}

fn arrays_resize_and_wrap() {
    let (allocator, stream) = (allocator(MIB), stream());
    let mut array = DeviceArray::wrap_host(device(), vec![1_u64, 2, 3]).unwrap();
    let host = array.clone();
    array.resize(&allocator, &[2, 2], &stream).unwrap();
    host.fill(9, &stream).unwrap();
    assert_eq!((&array.to_vec(&stream).unwrap()[..3], host.to_vec(&stream).unwrap()), (&[1, 2, 3][..], vec![9; 3]));
    array.resize(&allocator, &[1], &stream).unwrap();

    // SAFETY: `array` outlives the alias and its work.
    let alias = unsafe { DeviceArray::<u32>::wrap_foreign(array.address(), &[2]) }.unwrap();
    assert_eq!(alias.to_vec(&stream).unwrap(), [1, 0]);
}
