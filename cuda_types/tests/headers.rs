//! Compares our declarations with NVIDIA's headers, by handing a C++ compiler one assertion for each fact.

use std::fmt::Write;
use std::process::Command;

use cuda_types::*;

/// The interop headers want a few types of GL, EGL and VDPAU. The profiler's functions have no header in the package.
const PRELUDE: &str = "
#define __CUDA_API_VERSION_INTERNAL
#define CUDA_ENABLE_DEPRECATED
#include <cstddef>
#include <type_traits>
typedef unsigned GLuint, GLenum, VdpDevice, VdpVideoSurface, VdpOutputSurface;
typedef void *EGLImageKHR, *EGLStreamKHR, *EGLSyncKHR, VdpGetProcAddress;
typedef int EGLint;
#include <cuda.h>
#include <cudaEGL.h>
#include <cudaGL.h>
#include <cudaVDPAU.h>
template <size_t...> struct Sizes;
template <class... T> Sizes<sizeof(T)...> *sizes(CUresult (*)(T...));
";

macro_rules! signatures {
    ($($name:ident($($argument:ident: $type:ty),*) $(since $since:literal)? $(, $twin:ident since $twin_since:literal)?;)*) => {
        /// Each function that `cuGetProcAddress` knows, with the sizes of its arguments.
        const SIGNATURES: &[(&str, &[u32], &[usize])] =
            &[$((stringify!($name), &[$($since)?], &[$(size_of::<$type>()),*])),*];
    };
}
cuda_functions!(signatures);

fn records() -> impl Iterator<Item = &'static Record> {
    DECLARATIONS.iter().flat_map(|area| area.records)
}

fn nested(parent: &Record, field: &Field) -> Option<&'static Record> {
    records().find(|record| record.name == format!("{}_{}", parent.name, field.name))
}

/// Asserts the place of each field of `record`, which lies at `path` and `base` within the C type `outer`.
fn assert_fields(source: &mut String, outer: &str, path: &str, base: usize, record: &Record) {
    for field in record.fields {
        let (offset, size) = (base + field.offset, field.size);
        let mut prefix = path.to_owned();
        if field.name != "anonymous" {
            let member = format!("{path}{}", field.name.trim_start_matches("r#"));
            writeln!(source, "static_assert(offsetof({outer}, {member}) == {offset});").unwrap();
            writeln!(source, "static_assert(sizeof((({outer} *)0)->{member}) == {size});").unwrap();
            prefix = member + ".";
        }
        if let Some(inner) = nested(record, field) {
            assert_fields(source, outer, &prefix, offset, inner);
        }
    }
}

fn assertions() -> String {
    let mut source = PRELUDE.to_owned();
    for (name, value) in DECLARATIONS.iter().flat_map(|area| area.constants) {
        writeln!(source, "static_assert((long long){name} == {value}LL);").unwrap();
    }
    let inner: Vec<_> = records()
        .flat_map(|parent| parent.fields.iter().filter_map(|field| nested(parent, field)))
        .map(|record| record.name)
        .collect();
    for record in records().filter(|record| !inner.contains(&record.name)) {
        writeln!(source, "static_assert(sizeof({}) == {});", record.name, record.size).unwrap();
        assert_fields(&mut source, record.name, "", 0, record);
    }
    for (name, since, sizes) in SIGNATURES {
        if !since.is_empty() && !name.starts_with("cuProfiler") {
            let sizes = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
            writeln!(source, "static_assert(std::is_same_v<decltype(sizes({name})), Sizes<{sizes}> *>);").unwrap();
        }
    }
    source
}

#[test]
fn declarations_match_the_headers() {
    let home = std::env::var("CUDA_HOME").expect("CUDA_HOME: run under `cargo xtask test`");
    let folder = tempfile::tempdir().unwrap();
    for header in ["GL/gl.h", "EGL/egl.h", "EGL/eglext.h"] {
        let path = folder.path().join(header);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "").unwrap();
    }
    std::fs::write(folder.path().join("check.cpp"), assertions()).unwrap();
    let output = Command::new("c++")
        .args(["-std=c++17", "-fsyntax-only", "-w", "-I.", &format!("-I{home}/include"), "check.cpp"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
