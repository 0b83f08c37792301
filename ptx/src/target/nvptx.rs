//! NVIDIA's own GPUs, through LLVM 22. It exists to test all the rest on real hardware: see `tests/rig`.

use std::cell::Cell;

use super::{AXES, Approximation, Arithmetic, Scope, Target};
use crate::ir::{Rounding, Space};
use crate::llvm::{Builder, F32, I1, I32, I64, IntoVal, Ty, Val, list};
use crate::processor::FloatAtomicAdd;

pub struct Nvptx {
    /// NVIDIA's GPUs have no mode for it, so each instruction says whether it flushes.
    flushes: bool,
    members: Cell<Option<Val>>,
}

impl Nvptx {
    pub fn new(flushes: bool) -> Self {
        Self { flushes, members: Cell::new(None) }
    }

    fn members(&self, b: &Builder) -> Val {
        self.members.get().unwrap_or_else(|| b.call(I32, "llvm.nvvm.activemask", &[]))
    }

    fn register(b: &Builder, ty: Ty, name: &str) -> Val {
        b.call(ty, &format!("llvm.nvvm.read.ptx.sreg.{name}"), &[])
    }

    /// An instruction that only computes, on operands of its result's type.
    fn compute(b: &Builder, mnemonic: &str, operands: &[Val]) -> Val {
        let ty = operands[0].ty;
        let class = match ty {
            F32 => "f",
            I32 => "r",
            _ => "d",
        };
        let registers = list((0..=operands.len()).map(|index| format!("${index}")));
        let constraints = format!("={class}{}", format!(",{class}").repeat(operands.len()));
        let assembly = format!("\"{mnemonic} {registers};\", \"{constraints}\"");
        b.value(ty, format_args!("call {ty} asm {assembly}({}) nounwind willreturn memory(none)", list(operands)))
    }
}

impl Target for Nvptx {
    fn triple(&self) -> &'static str {
        "nvptx64-nvidia-cuda"
    }

    /// The back end must be given `-nvptx-short-ptr`. Constants are in the module's block, which is global memory.
    fn pointer(&self, space: Space) -> Ty {
        match space {
            Space::Generic | Space::Param => Ty::pointer(0, 64),
            Space::Global | Space::Const => Ty::pointer(1, 64),
            Space::Shared => Ty::pointer(3, 32),
            Space::Local => Ty::pointer(5, 32),
        }
    }

    fn frame_pointer(&self) -> Ty {
        self.pointer(Space::Generic)
    }

    fn kernel_signature(&self, name: &str, arguments: Val, size: u32, max_threads: u32) -> String {
        let is_bounded = max_threads <= 1024;
        let bound = if is_bounded { format!(" \"nvvm.maxntid\"=\"{max_threads}\"") } else { String::new() };
        format!(
            "ptx_kernel void @\"{name}\"({} readonly byval([{size} x i8]) align 16 \"nvvm.grid_constant\" {arguments:#}){bound}",
            arguments.ty
        )
    }

    fn attributes(&self) -> String {
        String::new()
    }

    fn uniform_parameter(&self) -> &'static str {
        ""
    }

    fn thread_index(&self, b: &Builder, axis: u8) -> Val {
        Self::register(b, I32, &format!("tid.{}", AXES[usize::from(axis)]))
    }

    fn block_index(&self, b: &Builder, axis: u8) -> Val {
        Self::register(b, I32, &format!("ctaid.{}", AXES[usize::from(axis)]))
    }

    fn lane(&self, b: &Builder) -> Val {
        Self::register(b, I32, "laneid")
    }

    fn place(&self, b: &Builder) -> Val {
        Self::register(b, I32, "smid")
    }

    fn cycles(&self, b: &Builder) -> Val {
        Self::register(b, I64, "clock64")
    }

    fn nanoseconds(&self, b: &Builder) -> Val {
        Self::register(b, I64, "globaltimer")
    }

    fn set_members(&self, members: Option<Val>) {
        self.members.set(members);
    }

    fn ballot(&self, b: &Builder, condition: Val) -> Val {
        b.call(I32, "llvm.nvvm.vote.ballot.sync", &[self.members(b), condition])
    }

    fn shuffle(&self, b: &Builder, value: Val, lane: Val) -> Val {
        b.call(I32, "llvm.nvvm.shfl.sync.idx.i32", &[self.members(b), value, lane, 31.of(I32)])
    }

    fn shuffle_xor(&self, b: &Builder, value: Val, mask: u32) -> Val {
        b.call(I32, "llvm.nvvm.shfl.sync.bfly.i32", &[self.members(b), value, mask.of(I32), 31.of(I32)])
    }

    fn barrier(&self, b: &Builder, scope: Scope) {
        match scope {
            Scope::Warp => b.call_void("llvm.nvvm.bar.warp.sync", &[self.members(b)]),
            _ => b.call_void("llvm.nvvm.barrier.cta.sync.all", &[0.of(I32)]),
        }
    }

    fn sleep(&self, b: &Builder) {
        b.call_void("llvm.nvvm.nanosleep", &[32.of(I32)]);
    }

    fn stop(&self, b: &Builder) {
        b.line(format_args!("call void asm sideeffect \"exit;\", \"~{{memory}}\"()"));
    }

    fn hide(&self, b: &Builder, value: Val) -> Val {
        Self::compute(b, "mov.b32", &[value])
    }

    fn pin(&self, b: &Builder, value: Val) -> Val {
        b.value(I32, format_args!("call i32 asm sideeffect \"mov.b32 $0, $1;\", \"=r,r\"({value}) convergent"))
    }

    fn is_in(&self, b: &Builder, pointer: Val, space: Space) -> Val {
        b.call(
            I1,
            if space == Space::Shared { "llvm.nvvm.isspacep.shared" } else { "llvm.nvvm.isspacep.local" },
            &[pointer],
        )
    }

    fn narrow_address(&self, b: &Builder, address: Val, space: Space) -> Val {
        let generic = b.cast("inttoptr", b.unsigned(address, I64), self.pointer(Space::Generic));
        b.cast("addrspacecast", generic, self.pointer(space))
    }

    fn sync_scope(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Warp | Scope::Block => "syncscope(\"block\")",
            Scope::Device => "syncscope(\"device\")",
            Scope::System => "",
        }
    }

    fn atomic_metadata(&self, _: Scope) -> &'static str {
        ""
    }

    fn float_atomic_add(&self, _: Scope) -> FloatAtomicAdd {
        FloatAtomicAdd::Flushing
    }

    fn rounded(&self, b: &Builder, operation: Arithmetic, rounding: Rounding, operands: &[Val]) -> Val {
        let flush = if self.flushes && operands[0].ty == F32 { ".ftz" } else { "" };
        Self::compute(b, &arithmetic(operation, rounding, flush, operands[0].ty), operands)
    }

    fn with_subnormals(&self, b: &Builder, operation: Arithmetic, rounding: Rounding, operands: &[Val]) -> Val {
        Self::compute(b, &arithmetic(operation, rounding, "", F32), operands)
    }

    fn approximate(&self, b: &Builder, function: Approximation, x: Val) -> Val {
        let name = match function {
            Approximation::Reciprocal => "rcp",
            Approximation::Sqrt => "sqrt",
            Approximation::ReciprocalSqrt => "rsqrt",
            Approximation::Exp2 => "ex2",
            Approximation::Log2 => "lg2",
            Approximation::Sin => "sin",
            Approximation::Cos => "cos",
        };
        Self::compute(b, &format!("{name}.approx.ftz.{}", x.ty.suffix()), &[x])
    }

    fn ignores_signalling_nans(&self) -> bool {
        true
    }

    /// `prmt` has a nibble for each byte.
    fn permute_bytes(&self, b: &Builder, low: Val, high: Val, selectors: Val) -> Val {
        let pairs = b.and(b.or(selectors, b.lshr(selectors, 4)), 0x00ff_00ff);
        b.call(I32, "llvm.nvvm.prmt", &[low, high, b.and(b.or(pairs, b.lshr(pairs, 8)), 0xffff)])
    }

    fn dot4(&self, b: &Builder, (x, x_signed): (Val, bool), (y, y_signed): (Val, bool), sum: Val) -> Option<Val> {
        let [x_type, y_type] = [x_signed, y_signed].map(|is_signed| if is_signed { "s32" } else { "u32" });
        Some(Self::compute(b, &format!("dp4a.{x_type}.{y_type}"), &[x, y, sum]))
    }
}

fn arithmetic(operation: Arithmetic, rounding: Rounding, flush: &str, ty: Ty) -> String {
    let mode = match rounding {
        Rounding::Nearest => "rn",
        Rounding::Up => "rp",
        Rounding::Down => "rm",
        Rounding::Zero => "rz",
    };
    format!("{}.{mode}{flush}.{}", operation.name(), ty.suffix())
}
