//! ROCm's libraries for the software GPU: Debian's builds, edited to load beside the fetched HIP.

use std::path::{Path, PathBuf};

use zluda_config::libraries::{MIOPEN, RCCL, ROCBLAS, ROCFFT, ROCSOLVER, ROCSPARSE, Twin};

use crate::loosen::{edit_libraries, search_own_folder};
use crate::{Error, Store, loosen_libraries};

/// The library's package, then those of what it links and a system may lack.
fn packages(twin: Twin) -> &'static [&'static str] {
    match twin {
        ROCBLAS => &["librocblas4=6.4.*", "libroctx64-4"],
        ROCSOLVER => &["librocsolver0=6.4.*", "libfmt11"],
        ROCFFT => &["librocfft0=6.4.*"],
        ROCSPARSE => &["librocsparse1=6.4.*"],
        MIOPEN => &["libmiopen1=6.4.*", "libboost-filesystem1.90.0", "libboost-atomic1.90.0"],
        RCCL => &["librccl1=5.4.*", "librocm-smi64-1"],
        _ => &[],
    }
}

/// Fetches one of ROCm's libraries unless that was done, and gives its prefix.
pub fn fetch_twin(store: &Store, twin: Twin) -> Result<PathBuf, Error> {
    if matches!(twin, ROCSOLVER | MIOPEN) {
        fetch_twin(store, ROCBLAS)?;
    }
    store.ensure(&twin.fetched_name(), packages(twin), |prefix| {
        store.install_debs(prefix, packages(twin))?;
        adapt(&prefix.join("lib"))
    })
}

fn adapt(dir: &Path) -> Result<(), Error> {
    loosen_libraries(dir)?;
    edit_libraries(dir, search_own_folder)
}
