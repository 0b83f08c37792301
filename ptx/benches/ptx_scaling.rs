//! Time and peak memory of the compiler on inputs of several shapes, each at one size and at ten times that.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const SGEMM: &str = include_str!("../../tests/kernels/sgemm.ptx");
const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

fn repeated(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

fn kernel(count: usize, piece: impl Fn(usize) -> String) -> String {
    let registers = format!(".reg .b32 %r<{}>; .reg .b64 a; .reg .pred p;", count + 1);
    format!("{HEADER}.entry k() {{ {registers}\n{} }}", repeated(count, piece))
}

fn many_kernels(scale: usize) -> String {
    let entry = &SGEMM[SGEMM.find(".visible").unwrap_or(0)..];
    format!(
        "{HEADER}{}{}",
        repeated(40 * scale, |n| entry.replace("sgemm", &format!("k{n}"))),
        entry.replace("sgemm", "k")
    )
}

fn long_kernel(scale: usize) -> String {
    kernel(20_000 * scale, |n| format!("mad.lo.s32 %r{}, %r{n}, %r{n}, 3;\n", n + 1))
}

fn branches_and_barriers(scale: usize) -> String {
    kernel(2_000 * scale, |n| {
        format!(
            "setp.lt.u32 p, %tid.x, {n};\n@p bra L{n};\nst.shared.u32 [%r{n}], 1;\nL{n}: bar.sync 0;\nshfl.sync.up.b32 %r{n}, %r{n}, 1, 0, -1;\n"
        )
    })
}

fn spin_loops(scale: usize) -> String {
    kernel(1_000 * scale, |n| {
        format!("L{n}: ld.volatile.u32 %r{n}, [a];\nsetp.eq.u32 p, %r{n}, 0;\n@p bra L{n};\nbar.sync 0;\n")
    })
}

fn many_functions(scale: usize) -> String {
    let functions =
        repeated(2_000 * scale, |n| format!(".global .u32 v{n};\n.func f{n}() {{ red.global.add.u32 [v{n}], 1; }}\n"));
    format!("{HEADER}{functions}.entry k() {{ {} }}", repeated(2_000 * scale, |n| format!("call f{n};\n")))
}

fn long_initializer(scale: usize) -> String {
    format!(
        "{HEADER}.global .b8 table[] = {{{}0}};\n.entry k() {{}}",
        repeated(200_000 * scale, |n| format!("{}, ", n % 251))
    )
}

/// This thread's CPU time, which other work on the machine disturbs less than it does the clock.
fn milliseconds() -> f64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is valid for the one write.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    now.tv_sec as f64 * 1e3 + now.tv_nsec as f64 / 1e6
}

/// The least time of three runs in milliseconds, and the peak memory in megabytes.
fn measure(work: impl Fn()) -> (f64, f64) {
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    let once = |_| {
        let start = milliseconds();
        work();
        milliseconds() - start
    };
    ((0..3).map(once).fold(f64::MAX, f64::min), (PEAK.load(Relaxed) - before) as f64 / 1e6)
}

fn main() {
    type Shape = (&'static str, fn(usize) -> String);
    let shapes: [Shape; 6] = [
        ("many kernels", many_kernels),
        ("one long kernel", long_kernel),
        ("branches and barriers", branches_and_barriers),
        ("spin loops", spin_loops),
        ("many functions", many_functions),
        ("one long initialiser", long_initializer),
    ];
    let options = ptx::Options::new("gfx942".parse().expect("a known target"));
    println!(
        "{:<22} {:<8} {:>7} {:>9} {:>9}   against a tenth of the size",
        "input", "work", "PTX MB", "ms", "peak MB"
    );
    for (name, make) in shapes {
        let texts = [make(1), make(10)];
        for work in ["verify", "compile"] {
            let [small, large] = [&texts[0], &texts[1]].map(|text| {
                let units = [ptx::Unit { name, text }];
                measure(|| match work {
                    "verify" => drop(ptx::verify(&units).expect("valid PTX")),
                    _ => drop(ptx::compile(&units, "k", &options).expect("valid PTX")),
                })
            });
            let (size, time, memory) = (texts[1].len() as f64 / 1e6, large.0 / small.0, large.1 / small.1);
            println!(
                "{name:<22} {work:<8} {size:>7.1} {:>9.1} {:>9.1}   time x{time:.1}, memory x{memory:.1}",
                large.0, large.1
            );
        }
    }
}
