//! The settings of a software GPU.

use isa::Machine;

/// What a GPU is, and how it runs kernels.
#[derive(Clone, Debug)]
pub struct Config {
    pub machine: &'static Machine,
    /// Its bit in the [`crate::Rights`] of allocations.
    pub device: usize,
    /// Host threads that share one dispatch, the caller's included. 0 means one for each core.
    pub threads: usize,
    /// Shuffles the order of workgroups and waves, and the points where waves switch.
    pub shuffle_seed: Option<u64>,
    /// Looks for the mistakes of a program that hardware lets pass.
    pub sanitize: bool,
    /// Looks for the waits that hardware needs and the code lacks, and lets the caches keep stale data.
    pub hazards: bool,
    /// Leaves AVX2 unused even where the host has it.
    pub portable: bool,
}

impl Default for Config {
    fn default() -> Self {
        let machine = Machine::named("gfx1100").expect("it is in the table");
        Self { machine, device: 0, threads: 0, shuffle_seed: None, sanitize: false, hazards: false, portable: false }
    }
}
