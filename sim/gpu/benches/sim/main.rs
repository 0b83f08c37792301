//! The software GPU's speed beside scalar C, and how it scales with threads and with the grid.
//!
//! Each figure is the best of several runs. Those for one thread are its CPU time, which other
//! programs disturb little. Those for two threads are wall time, and need two idle cores.

#[path = "../../tests/gpu/buffer.rs"]
mod buffer;
mod workloads;

use std::alloc::{GlobalAlloc, Layout, System};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use gpu::{AddressSpace, Config, Gpu};

use workloads::{KERNELS, Workload, compile_baseline};

const RUNS: usize = 7;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let space = Arc::new(AddressSpace::new());
    against_c(&space, folder.path());
    larger_grid(&space, folder.path());
    small_dispatch(&space, folder.path());
}

fn against_c(space: &Arc<AddressSpace>, folder: &Path) {
    let baseline = compile_baseline(folder);
    let (one, two) = (gpu(space, 1), gpu(space, 2));
    println!("kernel          scalar C  software GPU   ratio  wave instructions/s  2 threads");
    let (mut ratios, mut speedups) = (Vec::new(), Vec::new());
    for (name, items) in KERNELS {
        let [on_gpu, in_c] = [(); 2].map(|()| Workload::new(space, name, items, folder));
        let instructions = run(&one, &on_gpu);
        in_c.run_in_c(&baseline);
        check_equal(&on_gpu, &in_c);

        let c_time = best(cpu_time, || in_c.run_in_c(&baseline));
        let gpu_time = best(cpu_time, || run(&one, &on_gpu));
        let speedup = gpu_time / best(wall_time, || run(&two, &on_gpu));
        let (ratio, rate) = (gpu_time / c_time, instructions as f64 / gpu_time / 1e6);
        println!(
            "{name:13} {:7.2} ms {:10.2} ms {ratio:7.2} {rate:12.0} million {speedup:9.2}x",
            c_time * 1e3,
            gpu_time * 1e3
        );
        ratios.push(ratio);
        speedups.push(speedup);
    }
    println!("one thread: {:.2} times as long as C (geometric mean; target: at most 5)", geometric_mean(&ratios));
    println!(
        "two threads: {:.2} times as fast as one (geometric mean; target: at least 1.7)",
        geometric_mean(&speedups)
    );
}

fn larger_grid(space: &Arc<AddressSpace>, folder: &Path) {
    let [small, large] = [1 << 17, 10 << 17].map(|items| {
        let (workload, gpu) = (Workload::new(space, "black_scholes", items, folder), gpu(space, 1));
        let bytes = peak_heap(|| run(&gpu, &workload));
        (best(cpu_time, || run(&gpu, &workload)), bytes)
    });
    let ratio = large.0 / small.0;
    println!("ten times the grid: {ratio:.2} times as long; {} bytes of heap against {}", large.1, small.1);
}

fn small_dispatch(space: &Arc<AddressSpace>, folder: &Path) {
    const COUNT: u32 = 10_000;
    let (workload, gpu) = (Workload::new(space, "saxpy", 32, folder), gpu(space, 2));
    let time = best(cpu_time, || (0..COUNT).map(|_| run(&gpu, &workload)).sum::<u64>());
    println!("a dispatch of one wave: {:.2} us", time / f64::from(COUNT) * 1e6);
}

fn gpu(space: &Arc<AddressSpace>, threads: usize) -> Gpu {
    Gpu::new(space.clone(), Config { threads, ..Config::default() })
}

/// Returns the wave instructions that ran.
fn run(gpu: &Gpu, workload: &Workload) -> u64 {
    let outcome = gpu.run(&workload.dispatch);
    assert_eq!(outcome.fault, None);
    outcome.wave_instructions
}

fn check_equal(on_gpu: &Workload, in_c: &Workload) {
    for (index, (got, wanted)) in on_gpu.output.words().into_iter().zip(in_c.output.words()).enumerate() {
        let is_close = (f32::from_bits(got) - f32::from_bits(wanted)).abs() < on_gpu.tolerance;
        assert!(got == wanted || is_close, "{}: word {index} is {got:#x}, but {wanted:#x} in C", on_gpu.name);
    }
}

fn best<T>(clock: fn() -> f64, work: impl Fn() -> T) -> f64 {
    let once = |_| {
        let start = clock();
        work();
        clock() - start
    };
    (0..RUNS).map(once).fold(f64::INFINITY, f64::min)
}

fn cpu_time() -> f64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid for the write.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    now.tv_sec as f64 + now.tv_nsec as f64 * 1e-9
}

fn wall_time() -> f64 {
    static START: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
    START.elapsed().as_secs_f64()
}

fn geometric_mean(values: &[f64]) -> f64 {
    values.iter().product::<f64>().powf(1.0 / values.len() as f64)
}

/// How far the heap grows during `work`.
fn peak_heap<T>(work: impl Fn() -> T) -> usize {
    let before = HEAP.live.load(Relaxed);
    HEAP.peak.store(before, Relaxed);
    work();
    HEAP.peak.load(Relaxed) - before
}

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator { live: AtomicUsize::new(0), peak: AtomicUsize::new(0) };

struct CountingAllocator {
    live: AtomicUsize,
    peak: AtomicUsize,
}

// SAFETY: it only counts, and leaves the work to the system's allocator.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.peak.fetch_max(self.live.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        self.live.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}
