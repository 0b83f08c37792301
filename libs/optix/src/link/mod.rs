//! From a pipeline's programs to the units of one module of PTX, which has one kernel. It is text in and text out.

mod dispatch;
mod intrinsics;
mod program;
mod source;
mod text;
mod threading;
mod vectors;

use std::collections::BTreeMap;
use std::ffi::CStr;

pub use intrinsics::{BLOCK, MOST_PAYLOAD_WORDS};
pub use program::{Program, Role};
pub use source::Source;

use crate::types::{BindingTable, Records};

pub const KERNEL: &CStr = c"optix_pipeline";
/// How the names of our own functions and variables start, where a module could meet them.
const PREFIX: &str = "zluda$";

pub struct Plan<'p> {
    pub programs: BTreeMap<Program, &'p Source>,
    pub payload_words: u32,
    pub max_trace_depth: u32,
    pub traversal: accel::Options,
}

impl Plan<'_> {
    /// Each unit's name and text. They do not depend on the order of the program groups.
    pub fn units(&self) -> Vec<(&str, String)> {
        let programs: Vec<_> = self.programs.keys().copied().collect();
        let settings = intrinsics::Settings {
            payload_words: self.payload_words,
            max_trace_depth: self.max_trace_depth,
            has_any_hit: programs.iter().any(|program| program.role == Role::AnyHit),
            has_vectors: self.programs.values().any(|source| source.has_vectors),
        };
        let ours = intrinsics::definitions(&settings) + &dispatch::dispatchers(&programs);
        let traversal = text::without_comments(accel::traversal(self.traversal).as_bytes());
        let modules: BTreeMap<_, _> = self.programs.values().map(|it| (it.name.as_str(), it.text.as_str())).collect();
        let (names, texts): (Vec<_>, Vec<_>) =
            [("pipeline.ptx", ours.as_str()), ("traversal.ptx", &traversal)].into_iter().chain(modules).unzip();
        names.into_iter().zip(threading::thread_registers(&texts)).collect()
    }

    /// The most local memory that a closest-hit or a miss program declares. Those can be under way many times.
    pub fn local_size(&self) -> usize {
        let may_recur = self.programs.keys().filter(|it| matches!(it.role, Role::ClosestHit | Role::Miss));
        may_recur.map(|program| program.local_size).max().unwrap_or(0)
    }
}

/// The kernel's parameter, for a launch of some size.
pub fn arguments([width, height, depth]: [u32; 3], table: &BindingTable) -> Vec<u64> {
    let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    let words = |Records { base, stride, count }| [base, pair(stride, count)];
    let records = [table.misses, table.hit_groups, table.callables].into_iter().flat_map(words);
    [pair(width, height), depth.into(), table.ray_generation].into_iter().chain(records).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn units(text: &str, names: &[&str]) -> Vec<(String, String)> {
        let text = format!(".version 8.0\n.target sm_50\n.address_size 64\n{text}");
        let source = Source::read(text.as_bytes(), Some("params")).unwrap();
        let plan = Plan {
            programs: names.iter().map(|name| (source.program(name).unwrap(), &source)).collect(),
            payload_words: 2,
            max_trace_depth: 1,
            traversal: accel::Options { form: accel::Form::Best, curves: true, moving_triangles: true },
        };
        plan.units().into_iter().map(|(name, text)| (name.to_owned(), text)).collect()
    }

    #[test]
    fn the_compiler_accepts_every_intrinsic_and_the_module_keeps_its_lines() {
        let text = ".extern .align 8 .const .b8 params[8];\n.entry other(.param .u32 n) .maxntid 32\n{ ret; }\n\
            .visible .entry __raygen__a() // .entry\n.maxnreg 32\n{ exit; }\n.func __direct_callable__b() { }\n.global .u32 last;";
        let texts = units(text, &["__raygen__a", "__direct_callable__b"]);
        let units: Vec<_> = texts.iter().map(|(name, text)| ptx::Unit { name, text }).collect();
        ptx::verify(&units).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(units[2].text.lines().nth(10), Some(".global .u32 last;"));
    }

    #[test]
    fn only_a_pipeline_that_names_cooperative_vectors_gets_them() {
        let program = ".visible .entry __raygen__a() { .reg .b64 at; CALL }";
        for (call, has_vectors) in [("", false), ("call _optix_vector_load_ptr, (0, 0, at, at);", true)] {
            let texts = units(&program.replace("CALL", call), &["__raygen__a"]);
            let units: Vec<_> = texts.iter().map(|(name, text)| ptx::Unit { name, text }).collect();
            ptx::verify(&units).unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(units.iter().any(|unit| unit.text.contains("matvecmul")), has_vectors);
        }
    }
}
