//! A kernel in parts that are compiled apart and then linked. See `emit/parts.rs` for how it is divided.

use serde::{Deserialize, Serialize};

use crate::target::linkage::{self, Needs, Ties};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parts {
    /// Each comes after those that it calls.
    pub parts: Vec<Part>,
    /// The kernel's module, without the parts that it calls.
    pub(crate) kernel: String,
    pub(crate) calls: Vec<Call>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// For messages: the names of a function in the PTX and in the code object.
    pub title: String,
    /// A whole LLVM module. Its object file states the part's own [`Needs`].
    pub llvm: String,
    pub(crate) callees: Vec<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    pub part: usize,
    /// The result type, the name and the parameters.
    pub signature: String,
    pub ties: Ties,
}

impl Parts {
    /// The kernel's LLVM module, given what each part's object file states.
    pub fn kernel(&self, own_needs: &[Needs]) -> String {
        let mut needs: Vec<Needs> = Vec::new();
        for (part, own) in self.parts.iter().zip(own_needs) {
            needs.push(own.calling(part.callees.iter().map(|callee| needs[*callee])));
        }
        let stand_ins = self.calls.iter().map(|call| linkage::stand_in(&call.signature, call.ties, needs[call.part]));
        std::iter::once(self.kernel.clone()).chain(stand_ins).collect()
    }
}
