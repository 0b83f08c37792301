//! Calls between functions that are compiled apart, on AMD's GPUs.
//!
//! LLVM gives a kernel the registers and the stack of what it calls, and cannot know those of another object file. So each
//! states its own, and the kernel is compiled with weak stand-ins that take as much, which the linker then replaces.

/// What the hardware hands a kernel, and callers would pass on. Such a function does without.
const LAUNCH_STATE: [&str; 6] =
    ["workitem-id", "workgroup-id", "cluster-id", "dispatch-id", "lds-kernel-id", "dispatch-ptr"];
/// The same, for the arguments that HIP adds.
const HIDDEN_ARGUMENTS: [&str; 7] = [
    "implicitarg-ptr",
    "queue-ptr",
    "heap-ptr",
    "hostcall-ptr",
    "multigrid-sync-arg",
    "default-queue",
    "completion-action",
];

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
pub fn reads_launch_state(llvm: &str) -> bool {
    ["@llvm.amdgcn.workitem.id", "@llvm.amdgcn.workgroup.id"].iter().any(|name| llvm.contains(name))
}

/// The attributes that such a function has wherever it is named.
fn attributes() -> String {
    let has_axes = |name: &str| matches!(name, "workitem-id" | "workgroup-id" | "cluster-id");
    let forms = |name: &&str| {
        let axes = if has_axes(name) { &["-x", "-y", "-z"][..] } else { &[""] };
        axes.iter().map(|axis| format!(" \"amdgpu-no-{name}{axis}\"")).collect::<String>()
    };
    let unused: String = LAUNCH_STATE.iter().chain(&HIDDEN_ARGUMENTS).map(forms).collect();
    format!("norecurse{unused} \"amdgpu-agpr-alloc\"=\"0\"")
}

/// What follows `define`. The size of the largest block bounds its registers.
pub fn definition(signature: &str, max_threads: u32) -> String {
    format!("hidden {signature} {} \"amdgpu-flat-work-group-size\"=\"1,{}\"", attributes(), max_threads.min(1024))
}

pub fn declaration(signature: &str) -> String {
    format!("declare hidden {signature} {} #0\n", attributes())
}

/// Fills [`Needs::SECTION`] from the symbols in which LLVM counts.
pub fn statement_of_needs(name: &str) -> String {
    let counts = ["num_vgpr", "num_agpr", "numbered_sgpr", "private_seg_size"].map(|count| format!("{name}.{count}"));
    let section = Needs::SECTION;
    format!("module asm \".pushsection {section},\\22\\22,@progbits\\0A.long {}\\0A.popsection\"\n", counts.join(", "))
}

pub fn stand_in(signature: &str, Needs { vgprs, agprs, sgprs, stack }: Needs) -> String {
    let highest = [('v', vgprs), ('a', agprs), ('s', sgprs)].into_iter().filter(|(_, count)| *count > 0);
    let clobbers: String = highest.map(|(file, count)| format!(",~{{{file}{}}}", count - 1)).collect();
    format!(
        "\ndefine weak hidden {signature} noinline {} #0 {{
start:
  %frame = alloca [{stack} x i8], align 4, addrspace(5)
  call void asm sideeffect \"\", \"v,~{{vcc}}{clobbers}\"(ptr addrspace(5) %frame)
  unreachable\n}}\n",
        attributes()
    )
}
