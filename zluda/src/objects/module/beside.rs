//! Advice for a program that hands over a cubin, and has PTX in a file beside it.
//!
//! Such a program chooses by the capability, and by the files' names, as in `kernel_sm_86.cubin` and `kernel_compute_75.ptx`.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use config::{ComputeCapability, settings};

/// Those of NVIDIA's GPUs that we can report, the most usual first.
const CAPABILITIES: [u32; 11] = [86, 80, 75, 70, 61, 60, 52, 50, 89, 87, 90];
const DEEPEST: usize = 6;
const MOST_FILES: usize = 50_000;

/// The remedy. It is sought once, in the folders of the program and of its libraries.
pub fn advice(cubin: u32) -> Option<&'static str> {
    static ADVICE: OnceLock<Option<String>> = OnceLock::new();
    let seek = || {
        let walk = |root| walkdir::WalkDir::new(root).max_depth(DEEPEST).into_iter().flatten().take(MOST_FILES);
        let is_the_cubin = |path: &Path| numbered(path, ".cubin") == Some(cubin);
        let mut files = roots().into_iter().flat_map(walk).filter(|file| is_the_cubin(file.path()));
        let (capability, ptx) = files.find_map(|file| choice(&platform::children(file.path().parent()?)))?;
        let capability = ComputeCapability::of_architecture(capability);
        Some(format!("set {}={capability}, so that the program takes {}", settings::CC.name, ptx.display()))
    };
    ADVICE.get_or_init(seek).as_deref()
}

/// The deepest come first, since they are the program's own. A system's package keeps its data in `share`.
fn roots() -> Vec<PathBuf> {
    let shared = |program: PathBuf| Some(program.parent()?.parent()?.join("share").join(program.file_name()?));
    let mut roots: Vec<_> =
        platform::loaded_files().iter().filter_map(|file| Some(file.parent()?.to_owned())).collect();
    roots.extend(std::env::current_exe().ok().and_then(shared));
    roots.sort_by_key(|root| (std::cmp::Reverse(root.iter().count()), root.clone()));
    roots.dedup();
    roots
}

/// The capability in the name of a file of that kind.
fn numbered(path: &Path, kind: &str) -> Option<u32> {
    let (stem, _) = path.file_name()?.to_str()?.rsplit_once(kind)?;
    stem.rsplit(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// A capability that some PTX admits and that no cubin runs on, with that PTX.
fn choice(files: &[PathBuf]) -> Option<(u32, PathBuf)> {
    let has_cubin = |capability: u32| {
        files
            .iter()
            .filter_map(|file| numbered(file, ".cubin"))
            .any(|it| it / 10 == capability / 10 && it <= capability)
    };
    CAPABILITIES.into_iter().filter(|&capability| !has_cubin(capability)).find_map(|capability| {
        let admitted =
            files.iter().filter_map(|file| Some((numbered(file, ".ptx").filter(|&it| it <= capability)?, file)));
        Some((capability, admitted.max()?.1.clone()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(names: &str) -> Option<(u32, PathBuf)> {
        choice(&names.split(' ').map(PathBuf::from).collect::<Vec<_>>())
    }

    #[test]
    fn the_capability_has_ptx_and_no_cubin() {
        assert_eq!(
            chosen("k_sm_75.cubin.zst k_sm_86.cubin.zst k_compute_75.ptx.zst"),
            Some((80, "k_compute_75.ptx.zst".into()))
        );
        assert_eq!(chosen("sm80.cubin sm75.cubin sm52.ptx sm70.ptx sm90.ptx"), Some((70, "sm70.ptx".into())));
        assert_eq!(chosen("sm_86.cubin sm_80.cubin sm_90.ptx"), Some((90, "sm_90.ptx".into())));
        assert_eq!(chosen("sm_86.cubin other.ptx"), None);
    }
}
