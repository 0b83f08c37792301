//! How building and tracing grow from 100,000 triangles to a million, and what the ray-tracing instruction saves.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_long;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use accel::{Form, Options};
use anyhow::{Result, ensure};
use fastrand::Rng;
use rays::device::{Device, Ray};
use rays::mesh::Mesh;
use rays::vector::{in_ball, narrow};

/// They give 99,372 and 1,002,252 triangles.
const CELLS: [u32; 2] = [91, 289];
const SIDE: usize = 128;
const BUILDS: usize = 7;

unsafe extern "C" {
    /// The process's CPU time, in microseconds.
    safe fn clock() -> c_long;
}

static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(HELD.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Prints the milliseconds of CPU time of one build, and the most megabytes that it held.
fn measure_build(cells: u32) -> Result<()> {
    let mesh = Mesh::planet(cells);
    let before = HELD.load(Relaxed);
    PEAK.store(before, Relaxed);
    let start = clock();
    std::hint::black_box(mesh.build()?);
    println!("{} {}", (clock() - start) as f64 / 1e3, (PEAK.load(Relaxed) - before) as f64 / 1e6);
    Ok(())
}

/// The least times of both meshes, and their memory. Each build has a process of its own: otherwise the allocator would
/// keep its pages for the small mesh, and only the large one would pay for fresh memory.
fn builds() -> Result<[[f64; 2]; 2]> {
    let mut least = [[f64::INFINITY; 2]; 2];
    for mesh in (0..2 * BUILDS).map(|round| round % 2) {
        let output = Command::new(std::env::current_exe()?).args(["build", &CELLS[mesh].to_string()]).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        for (least, figure) in least.iter_mut().zip(String::from_utf8(output.stdout)?.split_whitespace()) {
            least[mesh] = least[mesh].min(figure.parse()?);
        }
    }
    Ok(least)
}

/// Each block of rays is a square of the picture, which the mesh fills.
fn camera_rays() -> Vec<Ray> {
    let ray = |index: usize| {
        let (tile, pixel) = (index / 64, index % 64);
        let place = [tile % (SIDE / 8) * 8 + pixel % 8, tile / (SIDE / 8) * 8 + pixel / 8];
        let [x, y] = place.map(|it| 0.36 * ((it as f32 + 0.5) / SIDE as f32 - 0.5));
        Ray::new([0.0, 0.0, 3.0], [x, y, -1.0])
    };
    (0..SIDE * SIDE).map(ray).collect()
}

/// From inside the mesh, each in a direction of its own.
fn scattered_rays() -> Vec<Ray> {
    let random = &mut Rng::with_seed(0);
    (0..SIDE * SIDE).map(|_| Ray::new(narrow(in_ball(random, 0.75)), narrow(in_ball(random, 1.0)))).collect()
}

fn main() -> Result<ExitCode> {
    if let [_, verb, cells] = &std::env::args().collect::<Vec<_>>()[..]
        && verb == "build"
    {
        return measure_build(cells.parse()?).map(|()| ExitCode::SUCCESS);
    }
    let mut missed = false;
    let mut judge = |what: &str, [base, figure]: [f64; 2], unit: &str, limit: f64| {
        let (ratio, is_met) = (figure / base, figure / base <= limit);
        let verdict = if is_met { "met   " } else { "MISSED" };
        println!("{verdict} {what:58} {ratio:6.2} (at most {limit:.2})  {figure:.1} against {base:.1} {unit}");
        missed |= !is_met;
    };
    let [time, memory] = builds()?;
    let [small, large] = [Mesh::planet(CELLS[0]).build()?, Mesh::planet(CELLS[1]).build()?];
    judge("growth of the build's time", time, "ms", 13.0);
    judge("growth of the build's memory", memory, "MB", 13.0);
    judge("growth of the structure", [&small, &large].map(|bytes| bytes.len() as f64 / 1e6), "MB", 13.0);

    // SAFETY: no thread has been started.
    let device = unsafe { Device::open() }?;
    let structures = [device.upload(&small)?, device.upload(&large)?];
    for (name, rays) in [("camera", camera_rays()), ("scattered", scattered_rays())] {
        let counts = |form| {
            let kernel = device.kernel(Options { form, curves: false, moving_triangles: false }, c"nearest")?;
            let count = |structure| {
                let answers = device.trace(kernel, structure, &[], &rays)?;
                ensure!(answers.iter().all(|answer| answer.hit.exists != 0), "a {name} ray misses the mesh");
                Ok(device.instructions()? as f64 / rays.len() as f64)
            };
            anyhow::Ok([count(structures[0])?, count(structures[1])?])
        };
        let (plain, best, unit) = (counts(Form::Plain)?, counts(Form::Best)?, "instructions a ray");
        judge(&format!("growth for {name} rays, in plain code"), plain, unit, 1.5);
        if !std::env::var("ZLUDA_SIM_GPU").is_ok_and(|gpu| gpu.starts_with("gfx9")) {
            judge(&format!("growth for {name} rays, with the instruction"), best, unit, 1.5);
            for (index, size) in ["100,000", "a million"].into_iter().enumerate() {
                judge(
                    &format!("instruction over plain code, {name} rays, {size}"),
                    [plain[index], best[index]],
                    unit,
                    0.5,
                );
            }
        }
    }
    Ok(if missed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
