//! The one table of settings. Each is an environment variable, and `docs/reference/settings.md` is generated from the rows.

use std::ffi::{OsStr, OsString};
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Once;

use log::LevelFilter;

use crate::{ByteSize, ComputeCapability, CudaVersion, Device, HipVersion, Patterns, Ranges, SimGpu, Value, WaveSize};

/// The variable by which the launcher tells a program's libraries that it has checked the settings' names.
pub const LAUNCHED: &str = "_ZLUDA_LAUNCHED";

/// One setting. An empty variable counts as unset.
pub struct Setting<T> {
    pub name: &'static str,
    default: &'static str,
    complaint: Once,
    value: PhantomData<fn() -> T>,
}

impl<T: Value> Setting<T> {
    /// Reads the environment. A bad value is reported once and replaced by the default.
    pub fn get(&self) -> T {
        self.read(std::env::var_os(self.name))
    }

    /// Whether the user, or a profile, has given it a value.
    pub fn is_set(&self) -> bool {
        std::env::var_os(self.name).is_some_and(|text| T::parse(&text).is_some())
    }

    /// As [`Self::get`], for the variable of another environment.
    pub fn read(&self, variable: Option<OsString>) -> T {
        if let Some(text) = variable.filter(|text| !text.is_empty()) {
            match T::parse(&text) {
                Some(value) => return value,
                None => {
                    self.complaint.call_once(|| log::warn!("ignoring {}={text:?}: expected {}", self.name, T::EXPECTED))
                }
            }
        }
        T::parse(self.default.as_ref()).expect("a test parses every default")
    }
}

/// A row of the table, as the manual shows it.
pub struct Row {
    pub name: &'static str,
    pub default: &'static str,
    pub values: &'static str,
    pub meaning: &'static str,
    pub accepts: fn(&OsStr) -> bool,
}

macro_rules! settings {
    ($($(#[doc = $doc:literal])+ $id:ident: $kind:ty = $default:literal;)+) => {
        $(
            $(#[doc = $doc])+
            pub static $id: Setting<$kind> = Setting {
                name: concat!("ZLUDA_", stringify!($id)),
                default: $default,
                complaint: Once::new(),
                value: PhantomData,
            };
        )+

        pub const ALL: &[Row] = &[$(Row {
            name: concat!("ZLUDA_", stringify!($id)),
            default: $default,
            values: <$kind as Value>::EXPECTED,
            meaning: concat!($($doc),+),
            accepts: |text| <$kind as Value>::parse(text).is_some(),
        }),+];

        #[test]
        fn every_default_parses() {
            $(assert!(<$kind as Value>::parse($default.as_ref()).is_some(), "{}", $id.name);)+
        }
    };
}

settings! {
    /// Which GPU runs the kernels. With `auto`, `zluda run` falls back to the software GPU; the bare library does not.
    DEVICE: Device = "auto";
    /// How much is written to stderr.
    LOG: LevelFilter = "warn";
    /// The compute capability that programs are told. It also chooses among the PTX entries of a fatbin.
    /// Unless it is set, it rises to fit a program that has only newer PTX.
    CC: ComputeCapability = "8.6";
    /// The driver version that programs are told, as `cuDriverGetVersion` gives it.
    DRIVER_VERSION: CudaVersion = "13050";
    /// Compiles for this wave size instead of the GPU's usual one.
    WAVE: Option<WaveSize> = "";
    /// Reports virtual memory management. With 0, programs such as llama.cpp fall back to plain allocations.
    VIRTUAL_MEMORY: bool = "1";
    /// Seconds that the end of a program waits for kernels that can still print, or write to memory that outlasts it.
    EXIT_WAIT: u64 = "20";
    /// The file of your own profiles. By default `zluda/profiles.toml` in the user's configuration folder.
    PROFILES: Option<PathBuf> = "";

    /// The folder of compiled kernels. By default `zluda` in the user's cache folder.
    CACHE_DIR: Option<PathBuf> = "";
    /// The size above which the least recently used kernels leave the cache.
    CACHE_SIZE: ByteSize = "4G";
    /// Seconds that the compiler may spend on one kernel.
    COMPILE_TIMEOUT: NonZeroU32 = "600";

    /// The folder that `zluda setup` fills. By default `zluda` in the user's data folder.
    DATA_DIR: Option<PathBuf> = "";
    /// The folder that holds HIP's library. When set, no other is searched.
    HIP_DIR: Option<PathBuf> = "";
    /// The folder that holds rocBLAS and ROCm's other libraries. When set, no other is searched.
    ROCM_LIBRARY_DIR: Option<PathBuf> = "";
    /// A prefix with `lib/libLLVM-N.so`, which compiles kernels. By default the one that `zluda setup` fetches.
    LLVM_DIR: Option<PathBuf> = "";
    /// A comgr library that compiles kernels instead. The one beside HIP does so if there is no other LLVM.
    COMGR: Option<PathBuf> = "";

    /// The folder in which the dump layer makes a dump for each process. `zluda record` and `zluda run --dump` set it.
    DUMP_DIR: Option<PathBuf> = "";
    /// The `libcuda` behind the dump layer. By default NVIDIA's, unless there is none or `ZLUDA_DEVICE` names a device.
    DUMP_DRIVER: Option<PathBuf> = "";
    /// Records calls alone, without modules and buffers.
    DUMP_CALLS_ONLY: bool = "0";
    /// Stores buffers as chunks of 64 KiB, each once.
    DUMP_CHUNKS: bool = "0";
    /// Records only the kernels whose names match one of these.
    DUMP_KERNELS: Option<Patterns> = "";
    /// Records only these launches, counted from 1.
    DUMP_LAUNCHES: Option<Ranges> = "";
    /// The most that a dump's buffers may take on disk. By default they may take all but a small reserve.
    DUMP_LIMIT: Option<ByteSize> = "";
    /// The compute capability that the dump layer reports in place of the driver's.
    DUMP_CC: Option<ComputeCapability> = "";
    /// Seconds that the dump layer waits for a kernel, before it lets the program go on without the results.
    DUMP_WAIT: NonZeroU32 = "60";

    /// Checks every memory access of every kernel on the software GPU. `zluda run --sanitize` sets it.
    SANITIZE: bool = "0";
    /// Which processor the software GPU is.
    SIM_GPU: SimGpu = "gfx1100";
    /// The version of HIP, and of ROCm's libraries, that runs on the software GPU. `zluda setup --hip 7` fetches 7, which gfx950 always takes.
    SIM_HIP: HipVersion = "6";
    /// How many software GPUs there are.
    SIM_DEVICES: NonZeroU32 = "1";
    /// The memory of each software GPU. Only what a program allocates is taken from the host.
    SIM_MEMORY: ByteSize = "8G";
    /// The host threads that run kernels. By default one for each core.
    SIM_THREADS: Option<NonZeroU32> = "";
    /// Shuffles the order in which waves run, with this seed.
    SIM_SEED: Option<u64> = "";
    /// Reports the waits that hardware needs and a kernel's machine code lacks, and lets the caches keep stale data.
    SIM_HAZARDS: bool = "0";
    /// Gives the software GPU managed memory that migrates, as a card has under a Linux with HMM.
    SIM_HMM: bool = "0";
    /// Runs kernels without the host's AVX2 instructions.
    SIM_PORTABLE: bool = "0";
    /// A file that gets one JSON line for each dispatch, with the kernel, what it executed and its resources.
    SIM_STATS: Option<PathBuf> = "";
    /// A file that gets one JSON line for each fault and each finding of the sanitizer.
    SIM_REPORTS: Option<PathBuf> = "";
}

/// A complaint for each variable that looks like a setting and is none, with the setting that was probably meant.
pub fn misspellings() -> Vec<String> {
    std::env::vars_os().filter_map(|(name, _)| misspelling(&name.to_string_lossy())).collect()
}

fn misspelling(name: &str) -> Option<String> {
    let capitals = name.to_ascii_uppercase();
    let spelt = if cfg!(windows) { &capitals } else { name };
    // `cargo xtask env` sets ZLUDA_DIST, for tests.
    if !capitals.starts_with("ZLUDA_") || spelt == "ZLUDA_DIST" || ALL.iter().any(|row| row.name == spelt) {
        return None;
    }
    let distances = ALL.iter().map(|row| {
        let is_shortened = row.name.strip_prefix(&capitals).is_some_and(|rest| rest.starts_with('_'));
        (if is_shortened { 1 } else { strsim::osa_distance(&capitals, row.name) }, row.name)
    });
    let advice = match distances.min() {
        Some((0..=2, nearest)) => format!("did you mean {nearest}?"),
        _ => "docs/reference/settings.md lists them".into(),
    };
    Some(format!("{name} is not a setting, and has no effect; {advice}"))
}

#[test]
fn a_misspelt_name_gets_the_nearest() {
    for (name, meant) in [("ZLUDA_DEVCIE", "DEVICE?"), ("ZLUDA_CACHE", "CACHE_DIR?"), ("ZLUDA_TURBO_MODE", "them")] {
        assert!(misspelling(name).unwrap().ends_with(meant), "{name}");
    }
    assert_eq!(misspelling("zluda_log").is_some(), cfg!(unix));
    assert_eq!([misspelling("ZLUDA_LOG"), misspelling("PATH")], [None, None]);
}
