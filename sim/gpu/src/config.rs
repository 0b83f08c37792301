//! The settings of a software GPU.

/// How a GPU runs kernels.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Host threads that share one dispatch, the caller's included. 0 means one for each core.
    pub threads: usize,
    /// Shuffles the order of workgroups and waves, and the points where waves switch.
    pub shuffle_seed: Option<u64>,
    /// Collects [`crate::Outcome::findings`].
    pub sanitize: bool,
    /// Leaves AVX2 unused even where the host has it.
    pub portable: bool,
}
