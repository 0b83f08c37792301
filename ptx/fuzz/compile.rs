//! Any text verifies and compiles, or gives errors that are not the compiler's own.

#![no_main]

use ptx::{Kind, Module, Options, Unit};

fn is_ours<T>(result: &Result<T, ptx::Error>) -> bool {
    result.as_ref().is_err_and(|error| error.diagnostics.iter().any(|one| one.kind == Kind::Internal))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let units = [Unit { name: "fuzz.ptx", text: &String::from_utf8_lossy(bytes) }];
    assert!(!is_ours(&ptx::verify(&units)));
    let Ok(module) = Module::link(&units) else { return };
    module.info().device.relocated(1 << 40, 2 << 40);
    let mut options = Options::new(["gfx1100", "gfx942"][bytes.len() % 2].parse().expect("a known target"));
    (options.line_info, options.sanitize) = (bytes.len().is_multiple_of(3), bytes.len().is_multiple_of(5));
    for kernel in &module.info().kernels {
        let result = module.compile(&kernel.name, &options);
        assert!(!is_ours(&result), "{result:?}");
    }
});
