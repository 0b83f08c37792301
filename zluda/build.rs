//! Gives the library the identity that CUDA programs look for.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        // A preloaded library satisfies `dlopen("libcuda.so.1")` only through its soname.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcuda.so.1");
        // The CUDA runtime closes the library when start-up fails, and still calls it at exit.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
        // `cuGetProcAddress` must give our functions even behind another `libcuda` that exports the same names.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic-functions");
    }
}
