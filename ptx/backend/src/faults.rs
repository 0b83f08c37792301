//! The one table of the ways in which the versions of LLVM that we accept compile our IR wrongly, each with its remedy.
//!
//! `tests/faults/compiler` has inputs of the kinds that reach them. A number is an issue or a pull request of
//! llvm/llvm-project.

use std::ops::RangeInclusive;

use crate::engine::{Engine, Job, Output};
use crate::error::Error;
use crate::rewrites::{self, Rewrite};
use crate::{divisions, loops, phis};

/// The oldest LLVM on which the suites pass.
pub const OLDEST: u32 = 19;
/// Stands for the newest, where no release has the mend.
const ALL: u32 = u32::MAX;

enum Remedy {
    /// One of LLVM's options.
    Option(&'static str),
    /// A target feature, for every function.
    Feature(&'static str),
    /// A change to the optimised IR.
    Rewrite(Rewrite),
    /// The same, for a change that must see a whole function.
    Pass(fn(&str) -> String),
    /// The code generator is run as `stages.rs` does it.
    Stages,
    /// The compiler never writes such IR, or a probe refuses the version. The row's comment says where.
    Elsewhere,
}

/// The versions that are wrong, and what is done about it.
const FAULTS: &[(RangeInclusive<u32>, Remedy)] = &[
    // An unsigned division of sign-extended values is narrowed (151676), and one of 24-bit values is done in floats,
    // which can be one too high (201186, 202753, 209711).
    (OLDEST..=ALL, Remedy::Rewrite(rewrites::hide_range_of_division)),
    // `0 - x` becomes the source modifier for `-x`, which differs where x is 0.
    (OLDEST..=ALL, Remedy::Rewrite(rewrites::hide_zero_in_sum)),
    // A 24-bit product that feeds a wide sum loses the masks of its factors (198729).
    (OLDEST..=22, Remedy::Option("-amdgpu-codegenprepare-mul24=0")),
    // Sums of products of bytes become a dot product of the wrong bytes (115224), or of terms that are no sum (198412).
    (OLDEST..=23, Remedy::Feature("-dot7-insts")),
    // The uniformity analysis misses joins (137277, 216296). The atomic optimiser then has one lane add for all, and
    // since 22 another pass drops reads of other lanes.
    (OLDEST..=ALL, Remedy::Option("-amdgpu-atomic-optimizer-strategy=None")),
    (22..=23, Remedy::Option("-amdgpu-enable-uniform-intrinsic-combine=0")),
    // A constant becomes the offset of a generic access, though the base alone then lies outside shared memory.
    // The feature is named for hardware that ignores such offsets.
    (OLDEST..=ALL, Remedy::Feature("+flat-segment-offset-bug")),
    // A local array moves into shared memory although its generic address is cast back to a local one.
    (OLDEST..=ALL, Remedy::Option("-disable-promote-alloca-to-lds")),
    // With registers of 16 bits, the wrong half of a word is widened.
    (OLDEST..=ALL, Remedy::Feature("-real-true16")),
    // Two selections of bytes are joined into one that selects others, on RDNA2 and CDNA (218512).
    (OLDEST..=ALL, Remedy::Option("-amdgpu-sdwa-peephole=0")),
    // `v_bitop3` gets a wrong truth table if its operands share a term, on gfx950 (198556).
    (20..=22, Remedy::Feature("-bitop3-insts")),
    // A product that is narrowed to `f16` becomes a multiply-add of +0, which loses a result of -0.
    (OLDEST..=ALL, Remedy::Rewrite(rewrites::hide_narrowed_product)),
    // A constant is added to a place in the frame at compile time, though the carry of that sum is used. And such a
    // sum loses its exec mask if it lands in part of a wide register.
    (20..=ALL, Remedy::Rewrite(rewrites::hide_frame_address)),
    // `x | -1` becomes `x`, where the constant is one word of a wide value and shows only in machine code (189655).
    (OLDEST..=22, Remedy::Rewrite(rewrites::hide_words_of_union)),
    // In a loop with several back edges, a lane loses a predicate while it waits for the others.
    (OLDEST..=ALL, Remedy::Pass(loops::unite_back_edges)),
    // The next three were seen in 19. AMD's builds of 20 can be older than its release, and may lack the mends.
    // A phi of one uniform value and undefined ones must become that value. That can leave another such phi, after a loop.
    (OLDEST..=20, Remedy::Stages),
    // A lane leaves an outer loop on a condition from any round of an inner one, and not from its last.
    (OLDEST..=20, Remedy::Stages),
    // A loop's exit is dropped as a short skip, and the loop never ends (120121).
    (OLDEST..=20, Remedy::Pass(loops::hold_exits)),
    // An input of a phi that costs nothing is hoisted, and then reaches the phi on only some paths (149744, 183792).
    // Splitting wide phis would make such inputs anew.
    (22..=ALL, Remedy::Pass(phis::weigh_inputs)),
    (22..=ALL, Remedy::Option("-amdgpu-codegenprepare-break-large-phis=0")),
    // Assembly in another mode is scheduled into a division, which has a mode of its own.
    (OLDEST..=ALL, Remedy::Pass(divisions::fence_changes_of_mode)),
    // The registers that are set aside for far branches can be the return address, in a function that calls none (224205).
    (OLDEST..=ALL, Remedy::Option("-amdgpu-long-branch-factor=0")),
    // Two passes that reuse address arithmetic take quadratic time. NVIDIA's compiler has run them on the PTX already.
    (OLDEST..=ALL, Remedy::Option("-amdgpu-scalar-ir-passes=0")),
    // A last round of scheduling spends registers that cost a packed matrix product a wave on CDNA.
    (22..=22, Remedy::Option("-amdgpu-disable-clustered-low-occupancy-reschedule")),
    // Lanes get each other's predicates in a loop with several entries: `passes/reducible.rs` leaves none.
    (OLDEST..=19, Remedy::Elsewhere),
    // An instruction that reads other lanes sinks into a branch: `target/assembly.rs` holds it.
    (OLDEST..=19, Remedy::Elsewhere),
    // A change of the rounding mode is merged with arithmetic outside it: `target/modes.rs` uses assembly.
    (OLDEST..=ALL, Remedy::Elsewhere),
    // An `inreg` argument overwrites the descriptor of scratch memory: `target/amdgpu.rs` passes none where one exists.
    (OLDEST..=ALL, Remedy::Elsewhere),
    // `copysign` takes the sign from the wrong half of a register: `emit/float.rs` flushes with a mask.
    (21..=21, Remedy::Elsewhere),
    // RDNA4's hazard between reads and writes of scalar registers gets no wait (100067, 118750): `guards_scalar_reads`.
    (OLDEST..=19, Remedy::Elsewhere),
];

/// What one version needs.
#[derive(Default)]
pub struct Remedies {
    pub options: Vec<&'static str>,
    pub needs_stages: bool,
    features: Vec<&'static str>,
    rewrites: Vec<Rewrite>,
    passes: Vec<fn(&str) -> String>,
}

impl Remedies {
    pub fn for_version(version: u32) -> Self {
        let mut remedies = Self::default();
        for (_, remedy) in FAULTS.iter().filter(|(versions, _)| versions.contains(&version)) {
            match *remedy {
                Remedy::Option(option) => remedies.options.push(option),
                Remedy::Feature(feature) => remedies.features.push(feature),
                Remedy::Rewrite(rewrite) => remedies.rewrites.push(rewrite),
                Remedy::Pass(pass) => remedies.passes.push(pass),
                Remedy::Stages => remedies.needs_stages = true,
                Remedy::Elsewhere => {}
            }
        }
        remedies
    }

    pub fn rewrite(&self, optimised: &str) -> String {
        self.passes.iter().fold(rewrites::apply(optimised, &self.rewrites), |llvm, pass| pass(&llvm))
    }

    pub fn add_features(&self, llvm: &str) -> String {
        const START: &str = "\"target-features\"=\"";
        llvm.replace(START, &format!("{START}{},", self.features.join(",")))
    }
}

pub fn has_scalar_read_hazard(processor: &str) -> bool {
    processor.starts_with("gfx12")
}

/// AMD's builds carry patches, so the version does not tell. In this loop a vector instruction reads a scalar register
/// that a scalar one then writes.
pub fn guards_scalar_reads(engine: &dyn Engine, processor: &str) -> Result<bool, Error> {
    const LOOP: &str = r#"
        target triple = "amdgcn-amd-amdhsa"
        define amdgpu_kernel void @probe(ptr addrspace(1) %out, i32 %rounds) {
        start:
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          br label %round
        round:
          %number = phi i32 [1, %start], [%next, %round]
          %product = phi i32 [%lane, %start], [%scaled, %round]
          %scaled = mul i32 %product, %number
          %next = add i32 %number, 1
          %is_last = icmp eq i32 %next, %rounds
          br i1 %is_last, label %end, label %round
        end:
          store i32 %scaled, ptr addrspace(1) %out
          ret void
        }"#;
    let assembly = engine.translate(&Job { processor, wave64: false, options: &[] }, LOOP, Output::Assembly)?;
    Ok(memchr::memmem::find(&assembly, b"s_wait_alu").is_some())
}
