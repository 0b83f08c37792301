//! The device: its settings and its threads.

use std::sync::Arc;

use crate::{AddressSpace, Dispatch, Fault, FaultKind, Outcome};

/// How a [`Gpu`] runs kernels.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Host threads that share one dispatch, the caller's included. 0 means one for each core.
    pub threads: usize,
    /// Shuffles the order of workgroups and waves, and the points where waves switch.
    pub shuffle_seed: Option<u64>,
    /// Collects [`Outcome::findings`].
    pub sanitize: bool,
    /// Leaves AVX2 unused even where the host has it.
    pub portable: bool,
}

/// A software gfx1100. It uses no CPU between dispatches.
pub struct Gpu {}

impl Gpu {
    pub fn new(_memory: Arc<AddressSpace>, _config: Config) -> Self {
        Self {}
    }

    /// Runs a kernel to its end on the calling thread, helped by the GPU's own. Several threads may
    /// call this at once, and their kernels may wait for one another. It never panics.
    pub fn run(&self, _dispatch: &Dispatch) -> Outcome {
        let kind = FaultKind::InvalidDispatch { reason: "there is no executor yet".into() };
        let fault = Fault { kind, pc: 0, workgroup: [0; 3], work_item: [0; 3] };
        Outcome { fault: Some(fault), ..Outcome::default() }
    }
}
