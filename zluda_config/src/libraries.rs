//! NVIDIA's libraries that ours take the place of, beside the driver itself. Packaging and the launchers read this table.

/// One of NVIDIA's libraries.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Library {
    /// As NVIDIA writes it, such as `cuBLAS`.
    pub name: &'static str,
    /// The crate that builds ours.
    pub built_by: &'static str,
    /// Its sonames on Linux, one for each major version.
    pub linux: &'static [&'static str],
    /// Its DLLs on Windows, one for each major version.
    pub windows: &'static [&'static str],
}

pub const ALL: &[Library] = &[];

impl Library {
    /// Its file names on this system.
    pub fn files(&self) -> &'static [&'static str] {
        if cfg!(windows) { self.windows } else { self.linux }
    }
}
