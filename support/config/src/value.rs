//! The kinds of value that a setting can have, and the spellings that each accepts.

use std::ffi::OsStr;
use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;

use log::LevelFilter;

/// A type that can be read from an environment variable.
pub trait Value: Sized {
    /// Completes the sentence "expected ...".
    const EXPECTED: &'static str;

    fn parse(text: &OsStr) -> Option<Self>;
}

/// Which GPU runs the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// An AMD GPU. Only `zluda run` falls back to the software GPU when there is none.
    Auto,
    Amd,
    Sim,
}

impl Device {
    /// As the setting spells it.
    pub fn name(self) -> &'static str {
        match self {
            Device::Auto => "auto",
            Device::Amd => "amd",
            Device::Sim => "sim",
        }
    }
}

/// The compute capability that programs are told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ComputeCapability {
    pub major: u32,
    pub minor: u32,
}

impl ComputeCapability {
    pub fn of_architecture(number: u32) -> Self {
        Self { major: number / 10, minor: number % 10 }
    }

    /// The number in `sm_86`.
    pub fn architecture(self) -> u32 {
        self.major * 10 + self.minor
    }
}

impl fmt::Display for ComputeCapability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// A version of CUDA as its API counts them: 13050 for 13.5.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CudaVersion(pub u32);

/// A major version of HIP, which is also that of its ROCm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HipVersion {
    Six = 6,
    Seven = 7,
}

impl HipVersion {
    /// The release that set-up fetches.
    pub fn pinned(self) -> &'static str {
        match self {
            HipVersion::Six => "6.3.3",
            HipVersion::Seven => "7.2",
        }
    }
}

/// The name of a processor that the software GPU can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SimGpu(pub &'static str);

/// The lanes in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

/// A number of bytes, written like `4096`, `512M` or `2GiB`. Units are powers of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(pub u64);

/// Words are read without regard to letter case, surrounding space, or the quotes that `cmd` and env files leave in.
fn word(text: &OsStr) -> Option<String> {
    Some(text.to_str()?.trim().trim_matches(['"', '\'']).to_ascii_lowercase())
}

impl<T: Value> Value for Option<T> {
    const EXPECTED: &'static str = T::EXPECTED;

    fn parse(text: &OsStr) -> Option<Self> {
        if text.is_empty() { Some(None) } else { T::parse(text).map(Some) }
    }
}

impl Value for PathBuf {
    const EXPECTED: &'static str = "a path";

    fn parse(text: &OsStr) -> Option<Self> {
        Some(text.into())
    }
}

impl Value for bool {
    const EXPECTED: &'static str = "1, true, on, yes, 0, false, off or no";

    fn parse(text: &OsStr) -> Option<Self> {
        match word(text)?.as_str() {
            "1" | "true" | "on" | "yes" => Some(true),
            "0" | "false" | "off" | "no" => Some(false),
            _ => None,
        }
    }
}

impl Value for u64 {
    const EXPECTED: &'static str = "a whole number";

    fn parse(text: &OsStr) -> Option<Self> {
        word(text)?.parse().ok()
    }
}

impl Value for NonZeroU32 {
    const EXPECTED: &'static str = "a whole number above 0";

    fn parse(text: &OsStr) -> Option<Self> {
        word(text)?.parse().ok()
    }
}

impl Value for LevelFilter {
    const EXPECTED: &'static str = "off, error, warn, info, debug or trace";

    fn parse(text: &OsStr) -> Option<Self> {
        let switched = |on| if on { LevelFilter::Info } else { LevelFilter::Off };
        match word(text)?.as_str() {
            "warning" => Some(LevelFilter::Warn),
            level => level.parse().ok().or_else(|| bool::parse(text).map(switched)),
        }
    }
}

impl Value for Device {
    const EXPECTED: &'static str = "auto, amd or sim";

    fn parse(text: &OsStr) -> Option<Self> {
        let word = word(text)?;
        [Device::Auto, Device::Amd, Device::Sim].into_iter().find(|device| device.name() == word)
    }
}

impl Value for HipVersion {
    const EXPECTED: &'static str = "6 or 7";

    fn parse(text: &OsStr) -> Option<Self> {
        match word(text)?.as_str() {
            "6" | "6.3" => Some(HipVersion::Six),
            "7" | "7.2" => Some(HipVersion::Seven),
            _ => None,
        }
    }
}

impl Value for SimGpu {
    const EXPECTED: &'static str = "gfx1030, gfx1100, gfx1151, gfx1201, gfx90a, gfx942 or gfx950";

    fn parse(text: &OsStr) -> Option<Self> {
        let word = word(text)?;
        Self::EXPECTED.split([',', ' ']).find(|name| name.starts_with("gfx") && *name == word).map(SimGpu)
    }
}

impl Value for WaveSize {
    const EXPECTED: &'static str = "32 or 64";

    fn parse(text: &OsStr) -> Option<Self> {
        match word(text)?.trim_start_matches("wave") {
            "32" => Some(WaveSize::Wave32),
            "64" => Some(WaveSize::Wave64),
            _ => None,
        }
    }
}

impl Value for ComputeCapability {
    const EXPECTED: &'static str = "a compute capability such as 8.6, 86 or sm_86";

    fn parse(text: &OsStr) -> Option<Self> {
        let word = word(text)?;
        let number = ["sm_", "sm", "compute_"].iter().find_map(|p| word.strip_prefix(p)).unwrap_or(&word);
        let (major, minor) = match number.split_once('.') {
            Some((major, minor)) => (major.parse().ok()?, minor.parse().ok()?),
            None => number.parse().ok().map(|both: u32| (both / 10, both % 10))?,
        };
        ((2..100).contains(&major) && minor < 10).then_some(ComputeCapability { major, minor })
    }
}

impl Value for CudaVersion {
    const EXPECTED: &'static str = "a version of CUDA such as 13.5 or 13050";

    fn parse(text: &OsStr) -> Option<Self> {
        let word = word(text)?;
        let (major, minor) = word.split_once('.').unwrap_or((&word, "0"));
        match (major.parse().ok()?, minor.parse::<u32>().ok()?) {
            (major @ 1..100, minor @ 0..100) => Some(CudaVersion(major * 1000 + minor * 10)),
            (number @ 1000..100_000, 0) => Some(CudaVersion(number)),
            _ => None,
        }
    }
}

impl Value for ByteSize {
    const EXPECTED: &'static str = "a size such as 4096, 512M or 2G";

    fn parse(text: &OsStr) -> Option<Self> {
        let word = word(text)?;
        let (digits, unit) = word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(word.len()));
        let shift = match unit.trim_start() {
            "" | "b" => 0,
            "k" | "kb" | "kib" => 10,
            "m" | "mb" | "mib" => 20,
            "g" | "gb" | "gib" => 30,
            "t" | "tb" | "tib" => 40,
            _ => return None,
        };
        digits.parse::<u64>().ok()?.checked_mul(1 << shift).map(ByteSize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse<T: Value>(text: &str) -> Option<T> {
        T::parse(text.as_ref())
    }

    #[test]
    fn compute_capability_has_ordinary_spellings() {
        for text in ["8.6", "86", "sm_86", " SM_86 ", "compute_86"] {
            assert_eq!(parse(text), Some(ComputeCapability { major: 8, minor: 6 }), "{text}");
        }
        assert_eq!(parse("120"), Some(ComputeCapability { major: 12, minor: 0 }));
        for text in ["8", "8,6", "8.66", "gfx1100"] {
            assert_eq!(parse::<ComputeCapability>(text), None, "{text}");
        }
    }

    #[test]
    fn a_version_is_dotted_or_counted() {
        let versions = ["12.4", "12040", "13", "580.65", "124", "0"].map(|text| Some(parse::<CudaVersion>(text)?.0));
        assert_eq!(versions, [Some(12040), Some(12040), Some(13000), None, None, None]);
    }

    #[test]
    fn sizes_take_units_and_do_not_overflow() {
        assert_eq!(parse("4096"), Some(ByteSize(4096)));
        assert_eq!(parse("2 GiB"), Some(ByteSize(2 << 30)));
        for text in ["1.5G", "G", "-1", "99999999999T"] {
            assert_eq!(parse::<ByteSize>(text), None, "{text}");
        }
    }

    #[test]
    fn words_ignore_case() {
        assert_eq!(parse("On"), Some(true));
        assert_eq!(parse("\"yes\""), Some(true));
        assert_eq!(parse("SIM"), Some(Device::Sim));
        assert_eq!(parse("Warning"), Some(LevelFilter::Warn));
        assert_eq!(parse("0"), Some(LevelFilter::Off));
        assert_eq!(parse::<bool>("maybe"), None);
    }
}
