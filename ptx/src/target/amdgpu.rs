//! RDNA2 to RDNA4 and CDNA. In wave64 each half of a wave is a warp, or the upper half is idle.

use super::assembly::{keep_converged, through_assembly};
use super::mfma::Mfma;
use super::wmma::Wmma;
use super::{AXES, Approximation, Arithmetic, BlockSize, KernelFacts, MatrixUnit, Scope, Target};
use crate::abi::ThreadMapping;
use crate::ir::{Rounding, Space};
use crate::llvm::{Builder, F16, F32, I1, I32, I64, IntoVal, Ty, Val, list};
use crate::processor::{Dot4, Features, MatrixInstructions, WaveSize};

pub struct AmdGpu {
    features: &'static Features,
    wave: WaveSize,
    mapping: ThreadMapping,
    matrix_unit: Option<&'static dyn MatrixUnit>,
}

impl AmdGpu {
    pub fn new(features: &'static Features, wave: WaveSize, kernel: KernelFacts) -> Self {
        // Two warps of one wave share a program counter, so neither can wait for the other.
        let mapping = if kernel.warps_may_wait { ThreadMapping::WarpPerWave } else { ThreadMapping::Direct };
        let matrix_unit: Option<&dyn MatrixUnit> = match features.matrix {
            _ if mapping == ThreadMapping::Direct && kernel.warps_may_multiply_apart => None,
            _ if wave != features.wave => Some(&Mfma::SpelledOut),
            Some(MatrixInstructions::WmmaOfRdna3) => Some(&Wmma::Rdna3),
            Some(MatrixInstructions::WmmaOfRdna4) => Some(&Wmma::Rdna4),
            Some(MatrixInstructions::MfmaOfCdna2) => Some(&Mfma::Cdna2),
            Some(MatrixInstructions::MfmaOfCdna3) => Some(&Mfma::Cdna3),
            None => None,
        };
        Self { features, wave, mapping, matrix_unit }
    }

    fn has_two_warps(&self) -> bool {
        self.wave == WaveSize::Wave64 && self.mapping == ThreadMapping::Direct
    }

    fn work_item(b: &Builder, axis: u8) -> Val {
        b.call(I32, &format!("llvm.amdgcn.workitem.id.{}", AXES[usize::from(axis)]), &[])
    }

    /// The thread's number in its block, when each warp has its own wave.
    fn spread_thread(b: &Builder) -> Val {
        let item = Self::work_item(b, 0);
        b.or(b.and(b.lshr(item, 1), !31), b.and(item, 31))
    }

    fn wave_lane(&self, b: &Builder) -> Val {
        let low = b.call(I32, "llvm.amdgcn.mbcnt.lo", &[(-1).of(I32), 0.of(I32)]);
        if self.has_two_warps() { b.call(I32, "llvm.amdgcn.mbcnt.hi", &[(-1).of(I32), low]) } else { low }
    }

    /// Where this lane's warp starts in a wave of two: 0 or 32.
    fn warp_start(&self, b: &Builder) -> Val {
        b.and(self.wave_lane(b), 32)
    }
}

impl Target for AmdGpu {
    fn triple(&self) -> &'static str {
        "amdgcn-amd-amdhsa"
    }

    fn mapping(&self) -> ThreadMapping {
        self.mapping
    }

    fn pointer(&self, space: Space) -> Ty {
        match space {
            Space::Generic => Ty::pointer(0, 64),
            Space::Global => Ty::pointer(1, 64),
            Space::Shared => Ty::pointer(3, 32),
            Space::Const | Space::Param => Ty::pointer(4, 64),
            Space::Local => Ty::pointer(5, 32),
        }
    }

    fn kernel_signature(&self, name: &str, arguments: Val, size: u32, max_threads: u32) -> String {
        let threads = max_threads.min(self.mapping.max_threads());
        let items = self.mapping.workgroup([threads, 1, 1]).map_or(threads, |workgroup| workgroup[0]);
        format!(
            "protected amdgpu_kernel void @\"{name}\"({} byref([{size} x i8]) align 16 {arguments:#}) \
             \"amdgpu-flat-work-group-size\"=\"1,{items}\" \"uniform-work-group-size\"=\"true\"",
            arguments.ty
        )
    }

    fn attributes(&self) -> String {
        let lanes = if self.wave == WaveSize::Wave64 { 64 } else { 32 };
        // With registers of 16 bits, LLVM 21 can widen the wrong half of a word.
        // LLVM 19 heeds the attribute for atomics, and later versions the metadata.
        // Outside the IEEE mode, a minimum treats all NaNs as NVIDIA's does.
        format!(
            "\"target-features\"=\"+wavefrontsize{lanes},-real-true16\" \"amdgpu-unsafe-fp-atomics\"=\"true\" \
             \"amdgpu-ieee\"=\"false\""
        )
    }

    fn uniform_parameter(&self) -> &'static str {
        "inreg"
    }

    fn preloaded_words(&self) -> u32 {
        16
    }

    fn pairs_products(&self) -> bool {
        self.features.has_dual_issue && self.wave == WaveSize::Wave32
    }

    /// On RDNA, LLVM takes the pairs apart again. They are formed there in waves of 64 so that they are tested.
    fn packs_products(&self) -> bool {
        self.wave == WaveSize::Wave64
    }

    fn is_thread(&self, b: &Builder, size: BlockSize) -> Option<Val> {
        (self.mapping == ThreadMapping::WarpPerWave).then(|| {
            let threads = b.mul(b.mul(size(0), size(1)), size(2));
            b.and(b.eq(b.and(Self::work_item(b, 0), 32), 0), b.ult(Self::spread_thread(b), threads))
        })
    }

    fn thread_index(&self, b: &Builder, axis: u8, size: BlockSize) -> Val {
        match self.mapping {
            ThreadMapping::Direct => Self::work_item(b, axis),
            ThreadMapping::WarpPerWave => {
                b.urem((0..axis).fold(Self::spread_thread(b), |index, lower| b.udiv(index, size(lower))), size(axis))
            }
        }
    }

    fn block_index(&self, b: &Builder, axis: u8) -> Val {
        b.call(I32, &format!("llvm.amdgcn.workgroup.id.{}", AXES[usize::from(axis)]), &[])
    }

    fn lane(&self, b: &Builder) -> Val {
        b.and(self.wave_lane(b), 31)
    }

    fn cycles(&self, b: &Builder) -> Val {
        match self.features.has_wide_cycle_counter {
            true => b.call(I64, "llvm.readcyclecounter", &[]),
            // A counter of 20 bits would make a timed loop endless. This counts at 2 GHz.
            false => b.mul(self.nanoseconds(b), 2),
        }
    }

    fn nanoseconds(&self, b: &Builder) -> Val {
        b.mul(b.call(I64, "llvm.readsteadycounter", &[]), self.features.steady_period)
    }

    fn ballot(&self, b: &Builder, condition: Val) -> Val {
        if self.wave == WaveSize::Wave32 {
            return b.call(I32, "llvm.amdgcn.ballot.i32", &[condition]);
        }
        let wave = b.call(I64, "llvm.amdgcn.ballot.i64", &[condition]);
        b.unsigned(if self.has_two_warps() { b.lshr(wave, b.unsigned(self.warp_start(b), I64)) } else { wave }, I32)
    }

    fn shuffle(&self, b: &Builder, value: Val, lane: Val) -> Val {
        let source = if self.has_two_warps() { b.or(lane, self.warp_start(b)) } else { lane };
        b.call(I32, "llvm.amdgcn.ds.bpermute", &[b.shl(source, 2), value])
    }

    fn shuffle_xor(&self, b: &Builder, value: Val, mask: u32) -> Val {
        const ROW_XMASK: u32 = 0x160;
        const ALL: u32 = 15;
        if !self.features.has_xor_permutes || mask > 16 {
            return b.call(I32, "llvm.amdgcn.ds.swizzle", &[value, (mask << 10 | 31).of(I32)]);
        }
        if mask == 16 {
            let [low, high] = [0x7654_3210u32, 0xFEDC_BA98].map(|same_places| same_places.of(I32));
            let operands = [I32.undefined(), value, low, high, true.of(I1), false.of(I1)];
            return keep_converged(b, b.intrinsic("amdgcn.permlanex16", &operands));
        }
        b.intrinsic(
            "amdgcn.update.dpp",
            &[0.of(I32), value, (ROW_XMASK + mask).of(I32), ALL.of(I32), ALL.of(I32), true.of(I1)],
        )
    }

    fn broadcast(&self, b: &Builder, value: Val, lane: u32) -> Val {
        if self.has_two_warps() {
            self.shuffle(b, value, lane.of(I32))
        } else {
            b.intrinsic("amdgcn.readlane", &[value, lane.of(I32)])
        }
    }

    fn barrier(&self, b: &Builder, scope: Scope) {
        b.line(format_args!("fence {} release", self.sync_scope(scope)));
        b.call_void(if scope == Scope::Warp { "llvm.amdgcn.wave.barrier" } else { "llvm.amdgcn.s.barrier" }, &[]);
        b.line(format_args!("fence {} acquire", self.sync_scope(scope)));
    }

    fn sleep(&self, b: &Builder) {
        b.call_void("llvm.amdgcn.s.sleep", &[1.of(I32)]);
    }

    fn stop(&self, b: &Builder) {
        b.line(format_args!("call void asm sideeffect \"s_endpgm\", \"~{{memory}}\"()"));
    }

    /// `llvm.arithmetic.fence` would crash the back end on some values that all lanes share. This takes floats too.
    fn hide(&self, b: &Builder, value: Val) -> Val {
        through_assembly(b, value, 'v', "")
    }

    fn pin(&self, b: &Builder, value: Val) -> Val {
        b.value(I32, format_args!("call i32 asm sideeffect \"\", \"=v,0\"({value}) convergent"))
    }

    fn is_in(&self, b: &Builder, pointer: Val, space: Space) -> Val {
        b.call(I1, if space == Space::Shared { "llvm.amdgcn.is.shared" } else { "llvm.amdgcn.is.private" }, &[pointer])
    }

    /// An `addrspacecast` could meet one from another space, and the back end refuses such a pair.
    fn narrow_address(&self, b: &Builder, address: Val, space: Space) -> Val {
        b.cast("inttoptr", b.unsigned(address, I32), self.pointer(space))
    }

    /// CDNA3 shifts and adds in one instruction. The mask shows LLVM that the factor suits a signed or an unsigned index.
    fn index_factor(&self, b: &Builder, shift: u32) -> Option<Val> {
        (!self.features.has_wide_shift_add).then(|| {
            let hidden = through_assembly(b, (1u32 << shift).of(I32), 's', "");
            b.unsigned(b.and(hidden, i32::MAX), I64)
        })
    }

    fn sync_scope(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Warp => "syncscope(\"wavefront\")",
            Scope::Block => "syncscope(\"workgroup\")",
            Scope::Device => "syncscope(\"agent\")",
            Scope::System => "",
        }
    }

    /// The first two promise ordinary device memory.
    fn atomic_metadata(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::System => "",
            _ => ", !amdgpu.no.fine.grained.memory !{}, !amdgpu.no.remote.memory !{}, !amdgpu.ignore.denormal.mode !{}",
        }
    }

    fn has_float_atomic_add(&self, scope: Scope) -> bool {
        self.features.has_float_atomic_add && scope != Scope::System
    }

    /// LLVM's own ways to change the rounding mode are miscompiled, so one piece of assembly sets it, works and resets
    /// it. LLVM sees no hazards inside assembly, so that waits first.
    fn rounded(&self, b: &Builder, operation: Arithmetic, rounding: Rounding, operands: &[Val]) -> Val {
        let ty = operands[0].ty;
        let mode = match rounding {
            Rounding::Nearest => 0,
            Rounding::Up => 5,
            Rounding::Down => 10,
            Rounding::Zero => 15,
        };
        let set = |mode: u32| match self.features.has_round_mode_instruction {
            false => format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), {mode}\\0As_nop 1"),
            true => format!("s_round_mode {mode}"),
        };
        let wait = if self.features.has_transcendental_hazard { "s_waitcnt_depctr 0xfff\\0A" } else { "" };
        let name = operation.name();
        let registers = list((0..=operands.len()).map(|index| format!("${index}")));
        let assembly = format!("{wait}{}\\0Av_{name}_{} {registers}\\0A{}", set(mode), ty.suffix(), set(0));
        let constraints = ",v".repeat(operands.len());
        b.value(
            ty,
            format_args!(
                "call {ty} asm \"{assembly}\", \"=v{constraints}\"({}) nounwind willreturn memory(none)",
                list(operands)
            ),
        )
    }

    fn approximate(&self, b: &Builder, function: Approximation, x: Val) -> Val {
        let turns = || b.fmul(x, 0.5 * std::f64::consts::FRAC_1_PI);
        match function {
            Approximation::Reciprocal => b.intrinsic("amdgcn.rcp", &[x]),
            Approximation::Sqrt => b.intrinsic("amdgcn.sqrt", &[x]),
            Approximation::ReciprocalSqrt => b.intrinsic("amdgcn.rsq", &[x]),
            Approximation::Exp2 => b.intrinsic("amdgcn.exp2", &[x]),
            Approximation::Log2 => b.intrinsic("amdgcn.log", &[x]),
            Approximation::Sin => b.intrinsic("amdgcn.sin", &[turns()]),
            Approximation::Cos => b.intrinsic("amdgcn.cos", &[turns()]),
        }
    }

    fn flushes(&self, function: Approximation) -> bool {
        !matches!(function, Approximation::Sin | Approximation::Cos)
    }

    fn ignores_signalling_nans(&self) -> bool {
        true
    }

    /// LLVM does not know that the instruction saturates. It cannot find that a hidden value is out of range.
    fn truncate(&self, b: &Builder, x: Val, is_signed: bool) -> Option<Val> {
        let whole = b.cast(if is_signed { "fptosi" } else { "fptoui" }, self.hide(b, x), I32);
        Some(b.value(I32, format_args!("freeze {whole}")))
    }

    fn dot2(&self, b: &Builder, x: Val, y: Val, sum: Val) -> Option<Val> {
        let [x, y] = [x, y].map(|word| b.bitcast(word, F16.times(2)));
        self.features.has_exact_dot2.then(|| b.call(F32, "llvm.amdgcn.fdot2", &[x, y, sum, false.of(I1)]))
    }

    fn matrix_unit(&self) -> Option<&dyn MatrixUnit> {
        self.matrix_unit
    }

    fn permute_bytes(&self, b: &Builder, low: Val, high: Val, selectors: Val) -> Val {
        b.call(I32, "llvm.amdgcn.perm", &[high, low, selectors])
    }

    fn dot4(&self, b: &Builder, (x, x_signed): (Val, bool), (y, y_signed): (Val, bool), sum: Val) -> Option<Val> {
        let no_clamp = false.of(I1);
        Some(match (x_signed, y_signed) {
            _ if self.features.dot4 == Dot4::Absent => return None,
            (false, false) => b.call(I32, "llvm.amdgcn.udot4", &[x, y, sum, no_clamp]),
            _ if self.features.dot4 == Dot4::Mixed => {
                b.call(I32, "llvm.amdgcn.sudot4", &[x_signed.of(I1), x, y_signed.of(I1), y, sum, no_clamp])
            }
            (true, true) => b.call(I32, "llvm.amdgcn.sdot4", &[x, y, sum, no_clamp]),
            _ => return None,
        })
    }
}
