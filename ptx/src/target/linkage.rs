//! Calls between functions that are compiled apart, on AMD's GPUs.
//!
//! LLVM gives a kernel the registers and the stack of what it calls, and cannot know those of another object file. So each
//! states its own, and the kernel is compiled with weak stand-ins that take as much, which the linker then replaces.

use serde::{Deserialize, Serialize};

use super::AXES;

/// What LLVM's callers would pass on to a function that they cannot see, and none of ours uses.
const NEVER_USED: [&str; 10] = [
    "dispatch-id",
    "dispatch-ptr",
    "lds-kernel-id",
    "implicitarg-ptr",
    "queue-ptr",
    "heap-ptr",
    "hostcall-ptr",
    "multigrid-sync-arg",
    "default-queue",
    "completion-action",
];
/// The same for each axis, which only a free function does without.
const PLACE: [&str; 3] = ["workitem-id", "workgroup-id", "cluster-id"];

/// What a function is given beside its own arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Ties {
    #[default]
    Free,
    /// The kernel's arguments, and the place of its thread and its block.
    ToLaunch,
}

/// The registers and the bytes of stack that a function takes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Needs {
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
    stack: u32,
}

impl Needs {
    /// The section of a part's object file that states them, without those of other parts.
    pub const SECTION: &str = ".zluda.needs";

    pub fn read(section: &[u8]) -> Option<Self> {
        let (&[vgprs, agprs, sgprs, stack], []) = section.as_chunks() else { return None };
        let [vgprs, agprs, sgprs, stack] = [vgprs, agprs, sgprs, stack].map(u32::from_le_bytes);
        Some(Self { vgprs, agprs, sgprs, stack })
    }

    /// A part with which to try whether an LLVM states them: see [`Self::answers_probe`].
    pub fn probe() -> String {
        let function = "define hidden i32 @probe() { %cell = alloca i32, addrspace(5)
            %value = load volatile i32, ptr addrspace(5) %cell
            ret i32 %value }";
        format!("target triple = \"amdgcn-amd-amdhsa\"\n{}{function}\n", statement_of_needs("probe"))
    }

    /// A count that LLVM knows by another name is left 0.
    pub fn answers_probe(self) -> bool {
        self.vgprs > 0 && self.sgprs > 0 && self.stack > 0
    }

    pub(crate) fn calling(self, callees: impl Iterator<Item = Self>) -> Self {
        callees.fold(self, |all, callee| Self {
            vgprs: all.vgprs.max(callee.vgprs),
            agprs: all.agprs.max(callee.agprs),
            sgprs: all.sgprs.max(callee.sgprs),
            stack: all.stack.max(self.stack.saturating_add(callee.stack)),
        })
    }
}

/// Whether a module's text asks for the place of its thread or its block.
pub fn reads_place(llvm: &str) -> bool {
    ["@llvm.amdgcn.workitem.id", "@llvm.amdgcn.workgroup.id"].iter().any(|name| llvm.contains(name))
}

/// The attributes that such a function has wherever it is named.
fn attributes(ties: Ties) -> String {
    let place = PLACE.iter().filter(|_| ties == Ties::Free).flat_map(|name| AXES.map(|axis| format!("{name}-{axis}")));
    let unused: String =
        place.chain(NEVER_USED.map(String::from)).map(|name| format!(" \"amdgpu-no-{name}\"")).collect();
    format!("norecurse{unused} \"amdgpu-agpr-alloc\"=\"0\"")
}

/// What follows `define`. The size of the largest block bounds its registers.
pub fn definition(signature: &str, ties: Ties, max_threads: u32) -> String {
    format!("hidden {signature} {} \"amdgpu-flat-work-group-size\"=\"1,{}\"", attributes(ties), max_threads.min(1024))
}

pub fn declaration(signature: &str, ties: Ties) -> String {
    format!("declare hidden {signature} {} #0\n", attributes(ties))
}

/// Fills [`Needs::SECTION`] from the symbols in which LLVM counts.
pub fn statement_of_needs(name: &str) -> String {
    let counts = ["num_vgpr", "num_agpr", "numbered_sgpr", "private_seg_size"].map(|count| format!("{name}.{count}"));
    let section = Needs::SECTION;
    format!("module asm \".pushsection {section},\\22\\22,@progbits\\0A.long {}\\0A.popsection\"\n", counts.join(", "))
}

/// Being weak, it tells LLVM nothing else of the function.
pub fn stand_in(signature: &str, ties: Ties, Needs { vgprs, agprs, sgprs, stack }: Needs) -> String {
    let highest = [('v', vgprs), ('a', agprs), ('s', sgprs)].into_iter().filter(|(_, count)| *count > 0);
    let clobbers: String = highest.map(|(file, count)| format!(",~{{{file}{}}}", count - 1)).collect();
    format!(
        "\ndefine weak hidden {signature} noinline {} #0 {{
start:
  %frame = alloca [{stack} x i8], align 4, addrspace(5)
  call void asm sideeffect \"\", \"v,~{{vcc}}{clobbers}\"(ptr addrspace(5) %frame)
  unreachable\n}}\n",
        attributes(ties)
    )
}
