//! The libraries of ROCm's that our replacements for NVIDIA's do their work with.

use config::Device;
use config::libraries::{self, Twin};

use super::{Finding, Health};

/// A missing one is no problem, since most programs use few of them or none.
pub fn twins(device: Device) -> impl Iterator<Item = Finding> {
    libraries::TWINS.iter().filter(|twin| !twin.files().is_empty()).map(move |twin| judge(twin, device))
}

fn judge(twin: &Twin, device: Device) -> Finding {
    let users: Vec<_> = libraries::ALL.iter().filter(|library| library.twins.contains(twin)).collect();
    let is_essential = users.iter().any(|library| library.twins.first() == Some(twin));
    let names = users.iter().map(|library| library.name).collect::<Vec<_>>().join(", ");
    match twin.copies(device).first() {
        Some(path) if twin.kernel_files(path).is_some_and(|files| files.is_empty()) => {
            let text = format!("{} has no matrix kernels beside it", path.display());
            let variable = twin.kernel_variable().unwrap_or_default();
            Finding::doubtful(twin.name, text, format!("install it again, or name their folder in {variable}"))
        }
        Some(path) => Finding::good(twin.name, path.display()),
        None => {
            let part = if is_essential { "" } else { "a part of " };
            Finding {
                health: Health::Absent,
                ..Finding::good(twin.name, format!("for {part}{names}, {}", twin.remedy(device)))
            }
        }
    }
}
