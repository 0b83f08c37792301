//! ROCm's libraries for the software GPU: Debian's builds, edited to load beside the fetched HIP.

use std::fs;
use std::path::{Path, PathBuf};

use config::HipVersion::{self, Seven, Six};
use config::libraries::{
    HIPBLASLT, MIOPEN, MIOPEN_COMPILER, MIOPEN_COMPILER_VARIABLE, MIOPEN_PREFIX_VARIABLE, RCCL, ROCBLAS, ROCFFT,
    ROCSOLVER, ROCSPARSE, Twin,
};

use objects::loosen::{Edits, replace_text, search_own_folder};

use crate::edit::edit_libraries;
use crate::{CLANG, Error, Store, fetch_hip, loosen_libraries};

/// The library's package, then those of what it links and a system may lack.
fn packages(twin: Twin, version: HipVersion) -> &'static [&'static str] {
    match (twin, version) {
        (ROCBLAS, Six) => &["librocblas4=6.4.*", "libroctx64-4"],
        (ROCSOLVER, Six) => &["librocsolver0=6.4.*", "libfmt11"],
        (ROCFFT, Six) => &["librocfft0=6.4.*"],
        (ROCSPARSE, Six) => &["librocsparse1=6.4.*"],
        (MIOPEN, Six) => &[
            "libmiopen1=6.4.*",
            "libboost-filesystem1.90.0",
            "libboost-atomic1.90.0",
            "libamdhip64-dev=6.4.*",
            "librocrand-dev=6.4.*",
        ],
        (RCCL, Six) => &["librccl1=5.4.*", "librocm-smi64-1"],
        (ROCBLAS, Seven) => &["librocblas5=7.2.*", "libroctx64-4=7.2.*"],
        (HIPBLASLT, Seven) => &["libhipblaslt1=7.2.*"],
        (ROCSOLVER, Seven) => &["librocsolver0=7.2.*", "libfmt11"],
        (ROCFFT, Seven) => &["librocfft0=7.2.*"],
        (ROCSPARSE, Seven) => &["librocsparse1=7.2.*", "libroctx64-4=7.2.*"],
        (MIOPEN, Seven) => &[
            "libmiopen1=7.2.*",
            "libboost-filesystem1.90.0",
            "libboost-atomic1.90.0",
            "libamdhip64-dev=7.2.*",
            "librocrand-dev=7.2.*",
        ],
        (RCCL, Seven) => &["librccl1=7.2.*", "librocm-smi64-7=7.2.*", "libgcc-s1"],
        _ => &[],
    }
}

/// Fetches one of ROCm's libraries unless that was done, and gives its prefix.
pub fn fetch_twin(store: &Store, twin: Twin, version: HipVersion) -> Result<PathBuf, Error> {
    if packages(twin, version).is_empty() {
        return Err(Error::NeedsHip7 { name: twin.name });
    }
    if matches!(twin, ROCSOLVER | MIOPEN | HIPBLASLT) {
        fetch_twin(store, ROCBLAS, version)?;
    }
    store.ensure(&twin.fetched_name(version), packages(twin, version), |prefix| {
        store.install_debs(prefix, packages(twin, version))?;
        let dir = prefix.join("lib");
        loosen_libraries(&dir)?;
        edit_libraries(&dir, search_own_folder)?;
        match (twin, version) {
            // Debian has RCCL only for HIP 5. What it uses of HIP is the same in 6.
            (RCCL, Six) => edit_libraries(&dir, |file| Ok(replace_text(file, "libamdhip64.so.5", "libamdhip64.so.6"))),
            (ROCSOLVER, Six) => edit_libraries(&dir, |file| Ok(specialise(file))),
            (MIOPEN, Six) => give_compiler(store, prefix),
            (ROCFFT, Seven) => link_hip_into(&dir, &fetch_hip(store, version)?),
            (MIOPEN, Seven) => {
                edit_libraries(&dir, |file| Ok(replace_text(file, "ROCM_PATH", MIOPEN_PREFIX_VARIABLE)))?;
                link_hip_into(&dir, &fetch_hip(store, version)?)
            }
            (RCCL, Seven) => {
                give_own_libgcc(&dir)?;
                // It counts GPUs in the kernel's topology, unless it finds the device file of WSL. Then it asks HIP.
                edit_libraries(&dir, |file| Ok(replace_text(file, "/dev/dxg", "/dev/./.")))
            }
            _ => Ok(()),
        }
    })
}

/// These compile kernels with hipRTC, which HIP itself does not load, and it seeks comgr and HIP beside itself.
fn link_hip_into(dir: &Path, hip: &Path) -> Result<(), Error> {
    for entry in fs::read_dir(hip.join("lib")).map_err(Error::at(hip))? {
        let entry = entry.map_err(Error::at(hip))?;
        let link = dir.join(entry.file_name());
        if entry.file_name().to_string_lossy().contains(".so") && !link.is_symlink() {
            #[cfg(unix)]
            std::os::unix::fs::symlink(entry.path(), &link).map_err(Error::at(&link))?;
        }
    }
    Ok(())
}

/// RCCL converts to bfloat16 with GCC 13's library. The process has the system's already, so this one gets a new name.
fn give_own_libgcc(dir: &Path) -> Result<(), Error> {
    let (old, new) = ("libgcc_s.so.1", "libgcc_n.so.1");
    fs::rename(dir.join(old), dir.join(new)).map_err(Error::at(dir))?;
    edit_libraries(dir, |file| Ok(replace_text(file, old, new)))
}

/// Debian builds rocSOLVER for the whole family of the software GPU, which the fetched HIP is too old to know of. Such
/// code runs on each member, so it is marked as built for this one.
fn specialise(library: &[u8]) -> Edits {
    const ELF_FLAGS: usize = 48;
    const EF_AMDGPU_MACH_AMDGCN_GFX1100: u32 = 0x41;
    let mut edits = Edits::new();
    for start in memchr::memmem::find_iter(library, objects::bundle::MAGIC) {
        let mut entries = objects::bundle::entries(&library[start..]).unwrap_or_default();
        if let Some(entry) = entries.iter_mut().find(|entry| entry.processor() == Some("gfx11-generic")) {
            entry.id = entry.id.replace("gfx11-generic", "gfx1100");
            edits.push((start + entry.offset as usize + ELF_FLAGS, EF_AMDGPU_MACH_AMDGCN_GFX1100.to_le_bytes().into()));
            edits.push((start, objects::bundle::header(&entries)));
        }
    }
    edits
}

/// Debian's MIOpen has a shell run clang by these two paths. They become a variable, which our cuDNN sets.
fn give_compiler(store: &Store, prefix: &Path) -> Result<(), Error> {
    const PATHS: [&str; 2] = ["/usr/bin/clang++-21", "/build/reproducible-path/miopen-6.4.3+dfsg/build/clang-21"];
    for dir in ["bin", "compiler"] {
        fs::create_dir(prefix.join(dir)).map_err(Error::at(prefix))?;
    }
    store.install_conda(&prefix.join("compiler"), CLANG)?;
    let (variable, script) = (format!("\"${MIOPEN_COMPILER_VARIABLE}\""), prefix.join(MIOPEN_COMPILER));
    fs::write(&script, include_str!("miopen_compiler.sh")).map_err(Error::at(&script))?;
    #[cfg(unix)]
    fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).map_err(Error::at(&script))?;
    edit_libraries(&prefix.join("lib"), |file| {
        Ok(PATHS.iter().flat_map(|path| replace_text(file, path, &variable)).collect())
    })
}
