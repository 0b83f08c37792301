//! Makes the library pass for ROCr's.

use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=versions.map");
    // With this name, a copy that is already loaded satisfies HIP's need for ROCr.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libhsa-runtime64.so.1,-z,nodelete");
    // GNU ld refuses a second version script. All that is lost then is the silence of glibc's loader.
    if links_with_rust_lld() {
        println!("cargo::rustc-cdylib-link-arg=-Wl,--version-script={}/versions.map", env!("CARGO_MANIFEST_DIR"));
    }
}

fn links_with_rust_lld() -> bool {
    let rustc = std::env::var_os("RUSTC").unwrap_or("rustc".into());
    Command::new(rustc).args(["--print", "target-libdir"]).output().is_ok_and(|output| {
        let libdir = String::from_utf8_lossy(&output.stdout);
        libdir.contains("x86_64-unknown-linux-gnu") && Path::new(libdir.trim()).join("../bin/gcc-ld").exists()
    })
}
