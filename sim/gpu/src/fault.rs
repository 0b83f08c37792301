//! Faults and sanitizer findings, as data.

use std::fmt;

use crate::Allocation;

/// Something that a kernel did wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} (pc {pc:#x}, workgroup {workgroup:?}, work-item {work_item:?})")]
pub struct Fault {
    pub kind: FaultKind,
    /// The address of the instruction, or 0 if the fault belongs to none.
    pub pc: u64,
    pub workgroup: [u32; 3],
    /// For a scalar instruction, the wave's first active work-item.
    pub work_item: [u32; 3],
}

impl Fault {
    /// A fault that belongs to no wave.
    pub(crate) fn of_dispatch(kind: FaultKind) -> Self {
        Self { kind, pc: 0, workgroup: [0; 3], work_item: [0; 3] }
    }
}

/// The kinds of faults and findings. `Display` gives a phrase for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    /// A fault outside all mapped memory. A finding in an allocation's padding, or past the end of
    /// LDS or scratch. `nearest` is the closest live allocation, for global memory.
    #[error("out-of-bounds {access}")]
    OutOfBounds { access: MemoryAccess, nearest: Option<Allocation> },
    /// A fault: the address lies in no live allocation, but in one that was removed lately.
    #[error("{access} after its allocation was freed")]
    UseAfterFree { access: MemoryAccess, freed: Allocation },
    /// A fault: a write to memory that may only be read.
    #[error("{access}, which is read-only")]
    ReadOnly { access: MemoryAccess, allocation: Allocation },
    /// A fault: the memory is another GPU's, and this one has not been given access.
    #[error("{access}, to which this GPU has no access")]
    NoAccess { access: MemoryAccess, allocation: Allocation },
    /// A finding. As on hardware, the atomic does nothing and returns 0.
    #[error("{access} is lost, since this GPU cannot do `{instruction}` on the host's memory")]
    LostAtomic { access: MemoryAccess, instruction: &'static str },
    /// A finding: the instruction comes too soon after the one at `other_pc`.
    #[error("`{instruction}` {hazard}")]
    Hazard { instruction: &'static str, hazard: Hazard, other_pc: u64 },
    /// A finding: the work-item goes on past the barrier at `other_pc`, which others of its workgroup have waited at.
    #[error("a barrier was not reached by all the threads that go on after it")]
    MissedBarrier { other_pc: u64 },
    /// A fault for an atomic, and otherwise a finding.
    #[error("misaligned {access}")]
    Misaligned { access: MemoryAccess },
    /// A finding: nothing has written these bytes.
    #[error("{access}, which was never written")]
    Uninitialized { access: MemoryAccess },
    /// A finding: another wave touched the same bytes with nothing to order the two, and one of them wrote.
    #[error(
        "{access} races with a {other_operation} by work-item {other_work_item:?} of workgroup {other_workgroup:?}"
    )]
    Race {
        access: MemoryAccess,
        other_operation: Operation,
        other_pc: u64,
        other_work_item: [u32; 3],
        other_workgroup: [u32; 3],
    },
    /// The words at `pc` are no instruction of this processor.
    #[error("illegal instruction {word:#010x}")]
    IllegalInstruction { word: u32 },
    /// A real instruction that the software GPU does not run, such as a graphics one.
    #[error("the software GPU does not run `{instruction}`: {reason}")]
    Unsupported { instruction: String, reason: &'static str },
    /// Control reached an address that is misaligned or lies in no executable allocation.
    #[error("jump to {target:#x}, which is not code")]
    BadJump { target: u64 },
    /// The code at `pc` or soon after names a VGPR beyond those that the descriptor asks for.
    #[error("the code uses {file}{vgpr}, but the kernel has only {count} such registers")]
    MissingRegister { file: char, vgpr: u32, count: u32 },
    /// `s_trap`. LLVM's trap has id 2.
    #[error("trap {id}")]
    Trap { id: u8 },
    /// The packet or the kernel descriptor cannot be run.
    #[error("invalid dispatch: {reason}")]
    InvalidDispatch { reason: String },
    #[error("the dispatch was cancelled")]
    Cancelled,
    /// A bug in the software GPU.
    #[error("internal error in the software GPU: {message}")]
    Internal { message: String },
}

/// What code must wait for, and has not. Registers are named as LLVM names them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hazard {
    #[error("uses {register} before its load was waited for")]
    PendingLoad { register: String },
    #[error("uses {register} after {given} wait states, and needs {needed}")]
    WaitStates { register: String, given: u32, needed: u32 },
    #[error("uses {register} too soon after {cause}")]
    TooSoon { register: String, cause: &'static str },
}

/// One work-item's access to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    pub space: Space,
    pub operation: Operation,
    /// For LDS and scratch, the offset from their start.
    pub address: u64,
    pub size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    /// CUDA's shared memory.
    Lds,
    /// CUDA's local memory.
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Read,
    Write,
    Atomic,
}

impl fmt::Display for MemoryAccess {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { space, operation, address, size } = self;
        write!(f, "{size}-byte {operation} of {space} memory at {address:#x}")
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Global => "global",
            Self::Lds => "shared",
            Self::Scratch => "local",
        })
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic update",
        })
    }
}
