//! `docs/reference/driver-coverage.md` is generated here. `BLESS=1 cargo test -p zluda coverage` rewrites it.

use super::absent;
use crate::prelude::*;

/// What the functions with these base names leave out.
const PARTIAL: &[(&str, &str)] = &[
    ("cuCtxCreate", "no execution affinity, and no context shared with graphics"),
    ("cuCtxSetLimit", "a stack has at most 120 to 504 KiB, by the GPU; the limits of the L2 cache change nothing"),
    ("cuMemPoolSetAccess", "HIP leaves earlier allocations reachable when access is taken back"),
    ("cuMemPoolSetAttribute", "the reuse policies are only kept"),
    ("cuCtxDisablePeerAccess", "HIP leaves the peer's earlier allocations reachable"),
    ("cuGetExportTable", "the tables that the CUDA runtime and cuBLAS ask for"),
    ("cuImportExternalMemory cuImportExternalSemaphore", "file descriptors on Linux only"),
    ("cuExternalMemoryGetMappedMipmappedArray", "only lavapipe's images, since a card keeps them in tiles"),
    ("cuGraphInstantiateWithFlags cuGraphInstantiateWithParams", "no launch from the device"),
    ("cuLaunchKernelEx", "a cluster has one block"),
    ("cuLaunchCooperativeKernelMultiDevice", "a kernel that synchronises across devices does not compile"),
    ("cuLinkAddData cuLinkAddFile", "inputs must hold PTX"),
    (
        "cuModuleLoad cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary cuLibraryLoadData cuLibraryLoadFromFile",
        "the image must hold PTX",
    ),
    ("cuMemCreate cuMemPoolCreate", "device memory only, shared by file descriptor"),
    ("cuStreamSetAttribute", "the attributes that tune NVIDIA's caches are only kept"),
    ("cuCoredumpSetAttribute cuCoredumpSetAttributeGlobal", "core dumps cannot be switched on"),
    ("cuMemMapArrayAsync", "no sparse arrays, and the call waits for its stream"),
    ("cuMemHostRegister", "no read-only registration"),
];

/// These check their arguments, and may keep them for a query, but change nothing else.
const NO_EFFECT: &[(&str, &str)] = &[
    (
        "cuCtxSetCacheConfig cuFuncSetCacheConfig cuKernelSetCacheConfig",
        "the split between cache and shared memory is fixed",
    ),
    ("cuCtxSetSharedMemConfig cuFuncSetSharedMemConfig", "the banks of shared memory have a fixed size"),
    ("cuCtxResetPersistingL2Cache", "no line of the cache persists"),
    ("cuDeviceRegisterAsyncNotification", "there is no memory budget, so the callback is never called"),
    ("cuMemDiscardBatchAsync", "the contents stay, as they do on NVIDIA's driver"),
    ("cuGraphUpload", "a graph's kernels are loaded when its nodes are made"),
    ("cuParamSetTexRef", "a kernel reaches its module's references without being told"),
    ("cuProfilerStart cuProfilerStop", "NVIDIA's profilers cannot attach to this driver"),
    ("cuStreamAttachMemAsync", "every stream and the host can always use managed memory"),
];

/// These work, and their only true answer on an AMD GPU is an error. They are not counted as working.
const REFUSING: &[(&str, &str)] = &[
    ("cuLibraryGetUnifiedFunction", "AMD's GPUs lack unified function pointers"),
    ("cuArrayGetPlane", "only the arrays of video interop have planes"),
    (
        "cuArrayGetSparseProperties cuMipmappedArrayGetSparseProperties",
        "no array is sparse, since HIP cannot map parts of one",
    ),
];

macro_rules! symbols {
    ($($name:ident $arguments:tt $(since $since:literal)? $(, $twin:ident since $twin_since:literal)?;)*) => {
        /// Each export, with the function that stands behind it.
        const SYMBOLS: &[(&str, &str)] =
            &[$((stringify!($name), stringify!($name)), $((stringify!($twin), stringify!($name)),)?)*];
    };
}
cuda_functions!(symbols);

fn status(function: &str) -> (&'static str, &'static str) {
    let find = |rows: &[(&str, &'static str)], name: &str| {
        rows.iter().find(|(names, _)| names.split(' ').any(|it| it == name)).map(|(_, note)| *note)
    };
    let absent = absent::reason(function).or(find(REFUSING, function)).map(|note| ("absent", note));
    let noted = |rows, status| find(rows, base_name(function)).map(|note| (status, note));
    absent.or(noted(PARTIAL, "partial")).or(noted(NO_EFFECT, "no effect")).unwrap_or(("implemented", ""))
}

fn page() -> String {
    let rows: Vec<_> = SYMBOLS.iter().map(|(symbol, function)| (symbol, status(function))).collect();
    let count = |wanted| rows.iter().filter(|(_, (status, _))| *status == wanted).count();
    let mut page = format!(
        "# Driver API coverage\n\n\
         <!-- Generated from zluda/src/api by `BLESS=1 cargo test -p zluda coverage`. -->\n\n\
         Of the {} exports, {} are implemented in full. Another {} are partial: they work, but for what the note says.\n\
         {} have no effect: they check their arguments and succeed. {} are absent, and return an error.\n\n\
         `cargo xtask test driver` fails unless every export that is not absent has returned success in a scenario\n\
         that passed.\n\n\
         | Export | Status | Note |\n| --- | --- | --- |\n",
        rows.len(),
        count("implemented"),
        count("partial"),
        count("no effect"),
        count("absent"),
    );
    page.extend(rows.iter().map(|(symbol, (status, note))| format!("| `{symbol}` | {status} | {note} |\n")));
    page
}

#[test]
fn the_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reference/driver-coverage.md");
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, page()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page(), "stale: run `BLESS=1 cargo test -p zluda coverage`");
}

#[test]
fn notes_name_real_functions() {
    for name in PARTIAL.iter().chain(NO_EFFECT).chain(REFUSING).flat_map(|(names, _)| names.split(' ')) {
        assert!(SYMBOLS.iter().any(|(symbol, _)| base_name(symbol) == name), "{name}");
    }
}

#[test]
fn the_table_has_every_export_of_nvidias_driver() {
    let mut ours: Vec<_> = SYMBOLS.iter().map(|(symbol, _)| *symbol).collect();
    ours.sort_unstable();
    assert_eq!(ours, include_str!("../../../tests/driver/symbols.txt").lines().collect::<Vec<_>>());
}
