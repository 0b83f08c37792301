//! The GPUs that the compiler supports, with one row of features for each kind.
//!
//! A row has no defaults, so a new kind must answer every question.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How many lanes a wave has. The program sees warps of 32 either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

/// What one kind of AMD GPU has.
#[derive(Debug)]
pub(crate) struct Features {
    /// An `x` at the end stands for any digit.
    names: &'static [&'static str],
    /// That of native code. Every GPU can also run waves of 64.
    pub wave: WaveSize,
    pub matrix: Option<MatrixInstructions>,
    /// Whether two products can issue together in waves of 32.
    pub has_dual_issue: bool,
    /// Whether DPP can exchange the lanes of a row by an xor of their numbers, and `permlanex16` those of two rows.
    pub has_xor_permutes: bool,
    /// Whether one instruction shifts a 64-bit value and adds another.
    pub has_wide_shift_add: bool,
    /// Whether `s_round_mode` exists. Otherwise the mode register is written.
    pub has_round_mode_instruction: bool,
    /// Whether code must wait before it reads the result of a transcendental instruction.
    pub has_transcendental_hazard: bool,
    /// Whether it has a dot product of two `f16` that keeps subnormal factors.
    pub has_exact_dot2: bool,
    pub dot4: Dot4,
    /// Whether it has `image_bvh64_intersect_ray`.
    pub has_ray_instruction: bool,
    pub float_atomic_add: FloatAtomicAdd,
    /// Whether every atomic works on the host's memory. Otherwise only those of PCIe do, and the others are lost.
    pub has_all_atomics_on_host: bool,
    /// Whether the counter of cycles is wide enough to time a loop.
    pub has_wide_cycle_counter: bool,
    /// The nanoseconds of one step of the steady counter.
    pub steady_period: u32,
    pub place: PlaceRegisters,
    /// Whether code reaches scratch memory through a descriptor in the first four scalar registers.
    pub has_scratch_descriptor: bool,
    /// Whether a scratch instruction can add a constant to a register only if that is not negative.
    pub has_unsigned_scratch_base: bool,
    /// The most bytes of scratch memory for one wave.
    pub wave_scratch: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum MatrixInstructions {
    WmmaOfRdna3,
    WmmaOfRdna4,
    MfmaOfCdna2,
    MfmaOfCdna3,
}

/// The signs that a dot product of bytes can have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dot4 {
    /// There is no such instruction.
    Absent,
    Alike,
    Mixed,
}

/// What the atomic add of `f32` in global memory does with subnormal inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FloatAtomicAdd {
    /// There is no such instruction.
    Absent,
    Flushing,
    Keeping,
}

/// The registers that tell a wave where it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PlaceRegisters {
    HwId1,
    HwId,
    HwIdAndXccId,
}

const PROCESSORS: &[Features] = &[
    Features {
        names: &["gfx101x"],
        wave: WaveSize::Wave32,
        matrix: None,
        has_dual_issue: false,
        has_xor_permutes: true,
        has_wide_shift_add: false,
        has_round_mode_instruction: true,
        has_transcendental_hazard: false,
        has_exact_dot2: false,
        dot4: Dot4::Absent,
        has_ray_instruction: false,
        float_atomic_add: FloatAtomicAdd::Absent,
        has_all_atomics_on_host: false,
        has_wide_cycle_counter: true,
        steady_period: 10,
        place: PlaceRegisters::HwId1,
        has_scratch_descriptor: true,
        has_unsigned_scratch_base: false,
        wave_scratch: 8191 << 10,
    },
    Features {
        names: &["gfx103x"],
        wave: WaveSize::Wave32,
        matrix: None,
        has_dual_issue: false,
        has_xor_permutes: true,
        has_wide_shift_add: false,
        has_round_mode_instruction: true,
        has_transcendental_hazard: false,
        has_exact_dot2: true,
        dot4: Dot4::Alike,
        has_ray_instruction: true,
        float_atomic_add: FloatAtomicAdd::Absent,
        has_all_atomics_on_host: false,
        has_wide_cycle_counter: false,
        steady_period: 10,
        place: PlaceRegisters::HwId1,
        has_scratch_descriptor: true,
        has_unsigned_scratch_base: false,
        wave_scratch: 8191 << 10,
    },
    Features {
        names: &["gfx110x", "gfx115x"],
        wave: WaveSize::Wave32,
        matrix: Some(MatrixInstructions::WmmaOfRdna3),
        has_dual_issue: true,
        has_xor_permutes: true,
        has_wide_shift_add: false,
        has_round_mode_instruction: true,
        has_transcendental_hazard: true,
        has_exact_dot2: true,
        dot4: Dot4::Mixed,
        has_ray_instruction: true,
        float_atomic_add: FloatAtomicAdd::Flushing,
        has_all_atomics_on_host: false,
        has_wide_cycle_counter: false,
        steady_period: 10,
        place: PlaceRegisters::HwId1,
        has_scratch_descriptor: false,
        has_unsigned_scratch_base: true,
        wave_scratch: 32767 << 8,
    },
    Features {
        names: &["gfx120x"],
        wave: WaveSize::Wave32,
        matrix: Some(MatrixInstructions::WmmaOfRdna4),
        has_dual_issue: true,
        has_xor_permutes: true,
        has_wide_shift_add: false,
        has_round_mode_instruction: true,
        has_transcendental_hazard: false,
        has_exact_dot2: true,
        dot4: Dot4::Mixed,
        has_ray_instruction: true,
        float_atomic_add: FloatAtomicAdd::Keeping,
        has_all_atomics_on_host: true,
        has_wide_cycle_counter: true,
        steady_period: 10,
        place: PlaceRegisters::HwId1,
        has_scratch_descriptor: false,
        has_unsigned_scratch_base: false,
        wave_scratch: 262143 << 8,
    },
    Features {
        names: &["gfx908"],
        wave: WaveSize::Wave64,
        // Its MFMA has never been executed, so products are made of ordinary instructions.
        matrix: None,
        has_dual_issue: false,
        has_xor_permutes: false,
        has_wide_shift_add: false,
        has_round_mode_instruction: false,
        has_transcendental_hazard: false,
        has_exact_dot2: false,
        dot4: Dot4::Alike,
        has_ray_instruction: false,
        float_atomic_add: FloatAtomicAdd::Absent,
        has_all_atomics_on_host: false,
        has_wide_cycle_counter: true,
        steady_period: 40,
        place: PlaceRegisters::HwId,
        has_scratch_descriptor: true,
        has_unsigned_scratch_base: false,
        wave_scratch: 8191 << 10,
    },
    Features {
        names: &["gfx90a"],
        wave: WaveSize::Wave64,
        matrix: Some(MatrixInstructions::MfmaOfCdna2),
        has_dual_issue: false,
        has_xor_permutes: false,
        has_wide_shift_add: false,
        has_round_mode_instruction: false,
        has_transcendental_hazard: false,
        has_exact_dot2: false,
        dot4: Dot4::Alike,
        has_ray_instruction: false,
        float_atomic_add: FloatAtomicAdd::Flushing,
        has_all_atomics_on_host: false,
        has_wide_cycle_counter: true,
        steady_period: 40,
        place: PlaceRegisters::HwId,
        has_scratch_descriptor: true,
        has_unsigned_scratch_base: false,
        wave_scratch: 8191 << 10,
    },
    Features {
        names: &["gfx942", "gfx950"],
        wave: WaveSize::Wave64,
        matrix: Some(MatrixInstructions::MfmaOfCdna3),
        has_dual_issue: false,
        has_xor_permutes: false,
        has_wide_shift_add: true,
        has_round_mode_instruction: false,
        has_transcendental_hazard: false,
        has_exact_dot2: true,
        dot4: Dot4::Alike,
        has_ray_instruction: false,
        float_atomic_add: FloatAtomicAdd::Flushing,
        has_all_atomics_on_host: true,
        has_wide_cycle_counter: true,
        steady_period: 10,
        place: PlaceRegisters::HwIdAndXccId,
        has_scratch_descriptor: false,
        has_unsigned_scratch_base: true,
        wave_scratch: 8191 << 10,
    },
];

/// A GPU that the compiler supports. Parse it from a name such as `gfx1100` or `gfx90a:sramecc+:xnack-`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    processor: String,
}

impl Target {
    /// The name without features: `gfx90a`.
    pub fn processor(&self) -> &str {
        &self.processor
    }

    /// The wave size that native code has on this GPU.
    pub fn wave(&self) -> WaveSize {
        self.features().map_or(WaveSize::Wave32, |features| features.wave)
    }

    /// Whether it is one of AMD's, whose lanes share a program counter. Only the hardware rig has other targets.
    pub fn is_amd(&self) -> bool {
        self.features().is_some()
    }

    pub(crate) fn features(&self) -> Option<&'static Features> {
        let stem = self.processor.strip_suffix(|last: char| last.is_ascii_digit());
        let is_named = |name: &&str| name.strip_suffix('x').map_or(*name == self.processor, |it| Some(it) == stem);
        PROCESSORS.iter().find(|features| features.names.iter().any(is_named))
    }
}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        let target = Self { processor: name.split(':').next().unwrap_or(name).to_owned() };
        let is_known = target.is_amd() || cfg!(feature = "nvptx") && name.starts_with("sm_");
        if is_known { Ok(target) } else { Err(UnknownTarget(name.to_owned())) }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)
    }
}

/// The name of a GPU that the compiler does not support.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownTarget(pub String);

impl fmt::Display for UnknownTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = PROCESSORS.iter().flat_map(|features| features.names).copied().collect();
        write!(f, "{} is not supported; the targets are {}", self.0, names.join(", "))
    }
}

impl std::error::Error for UnknownTarget {}
