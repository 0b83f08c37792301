//! Compares the traversal with brute force, on the software GPU that `ZLUDA_SIM_GPU` names.
//!
//! `rays FIRST COUNT [PROPERTY]` tries each property with `COUNT` seeds from `FIRST` on.

mod brute_force;
mod judge;
mod properties;
mod scene;

use std::process::ExitCode;

use accel::{Form, Options};
use anyhow::{Result, bail};
use fastrand::Rng;
use properties::{PROPERTIES, Rig};
use rays::device::Device;

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [first, count, only @ ..] = &arguments[..] else { bail!("usage: rays FIRST COUNT [PROPERTY]") };
    let (first, count): (u64, u64) = (first.parse()?, count.parse()?);

    // SAFETY: no thread has been started.
    let device = unsafe { Device::open() }?;
    let forms = [
        ("best", Form::Best, c"everything"),
        ("plain", Form::Plain, c"everything"),
        ("best, flushing", Form::Best, c"everything_flushed"),
    ];
    let kernel =
        |(label, form, name)| Ok((label, device.kernel(Options { form, curves: true, moving_triangles: true }, name)?));
    let kernels = forms.into_iter().map(kernel).collect::<Result<_>>()?;
    let has_instruction = !std::env::var("ZLUDA_SIM_GPU").is_ok_and(|gpu| gpu.starts_with("gfx9"));
    let rig = Rig { device, kernels, has_instruction };

    let (mut passed, mut failed) = (0, 0);
    for (name, property) in PROPERTIES.iter().filter(|(name, _)| only.iter().all(|only| only == name)) {
        for seed in first..first + count {
            match property(&rig, &mut Rng::with_seed(seed)).and(rig.device.free_all()) {
                Ok(()) => passed += 1,
                Err(error) => {
                    println!("FAIL {name}/{seed}: {error:#}");
                    failed += 1;
                }
            }
        }
    }
    println!("{passed} passed, {failed} failed");
    Ok(if failed == 0 && passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
