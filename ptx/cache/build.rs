//! Names this build of the compiler by the hash of its source, so that the cache never serves another's output.

use std::path::Path;
use std::{fs, io};

/// All that decides a kernel's code or the layout of a cache entry.
const SOURCES: [&str; 5] = ["src", "../backend/src", "../src", "../parser/src", "../../hip_common/src/comgr"];

fn main() -> io::Result<()> {
    let mut hasher = blake3::Hasher::new();
    for source in SOURCES.map(Path::new) {
        println!("cargo::rerun-if-changed={}", source.display());
        hash_tree(source, &mut hasher)?;
    }
    println!("cargo::rustc-env=COMPILER_ID={}", hasher.finalize());
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut blake3::Hasher) -> io::Result<()> {
    if path.is_file() {
        hasher.update(blake3::hash(&fs::read(path)?).as_bytes());
        return Ok(());
    }
    let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    children.sort();
    children.iter().try_for_each(|child| hash_tree(child, hasher))
}
