//! The build script of every library here. It gives the library the identity that programs were linked against.

use config::libraries;

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    let library = libraries::ALL.iter().find(|library| library.built_by == concat!("zluda_", env!("CARGO_PKG_NAME")));
    let library = library.expect("every library has a row in the table");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{}", library.linux[0]);
    // ROCm's libraries cannot be unloaded, and ours keep their handles.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    if library.has_symbol_versions {
        // Each export gets the soname as its version. Only GNU's linker can do that.
        println!("cargo::rustc-cdylib-link-arg=-fuse-ld=bfd");
        println!("cargo::rustc-cdylib-link-arg=-Wl,--default-symver");
    }
}
