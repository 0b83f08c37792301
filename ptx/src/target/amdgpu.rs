//! RDNA2 to RDNA4 and CDNA. In wave64 each half of a wave is a warp.

use super::assembly::{keep_converged, through_assembly};
use super::mfma::{Mfma, WideMfma};
use super::mma::permute;
use super::modes::{self, Change};
use super::wmma::Wmma;
use super::{AXES, Approximation, Arithmetic, KernelFacts, MatrixUnit, MmaUnit, Scope, Target};
use crate::ir::{Rounding, Space};
use crate::llvm::{Builder, F16, F32, I1, I32, I64, IntoVal, Ty, Val};
use crate::processor::{Dot4, Features, FloatAtomicAdd, MatrixInstructions, PlaceRegisters, WaveSize};

/// The attributes of assembly that must stay where it is, and touches no memory.
const ONLY_IN_PLACE: &str = "convergent nounwind willreturn memory(inaccessiblemem: readwrite)";

pub struct AmdGpu {
    features: &'static Features,
    wave: WaveSize,
    matrix_unit: Option<&'static dyn MatrixUnit>,
    mma_unit: Option<MmaUnit>,
}

impl AmdGpu {
    pub fn new(features: &'static Features, wave: WaveSize, kernel: KernelFacts) -> Self {
        let matrix_unit: Option<&'static dyn MatrixUnit> = match features.matrix {
            _ if kernel.warps_may_multiply_apart || wave != features.wave => None,
            Some(MatrixInstructions::WmmaOfRdna3) => Some(&Wmma::Rdna3),
            Some(MatrixInstructions::WmmaOfRdna4) => Some(&Wmma::Rdna4),
            Some(MatrixInstructions::MfmaOfCdna2) => Some(&Mfma::Cdna2),
            Some(MatrixInstructions::MfmaOfCdna3) => Some(&Mfma::Cdna3),
            None => None,
        };
        let is_wide = kernel.may_be_seated && kernel.multiplies_by_waves;
        let mma_unit = matrix_unit.map(|unit| {
            let hardware: &dyn MatrixUnit = match features.matrix {
                Some(MatrixInstructions::MfmaOfCdna2) if is_wide => &WideMfma(Mfma::Cdna2),
                Some(MatrixInstructions::MfmaOfCdna3) if is_wide => &WideMfma(Mfma::Cdna3),
                _ => unit,
            };
            MmaUnit { hardware, wave, is_seated: kernel.may_be_seated }
        });
        Self { features, wave, matrix_unit, mma_unit }
    }

    fn has_two_warps(&self) -> bool {
        self.wave == WaveSize::Wave64
    }

    /// The thread's number within the wave.
    fn wave_thread(&self, b: &Builder) -> Val {
        self.seating().map(b, self.wave.lane(b))
    }

    fn wave_ballot(&self, b: &Builder, condition: Val) -> Val {
        let ty = if self.has_two_warps() { I64 } else { I32 };
        b.call(ty, &format!("llvm.amdgcn.ballot.{}", ty.suffix()), &[condition])
    }

    /// Where this lane's warp starts in a wave of two: 0 or 32.
    fn warp_start(&self, b: &Builder) -> Val {
        b.and(self.wave_thread(b), 32)
    }
}

impl Target for AmdGpu {
    fn triple(&self) -> &'static str {
        "amdgcn-amd-amdhsa"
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
        let items = max_threads.min(1024);
        format!(
            "protected amdgpu_kernel void @\"{name}\"({} byref([{size} x i8]) align 16 {arguments:#}) \
             \"amdgpu-flat-work-group-size\"=\"1,{items}\" \"uniform-work-group-size\"=\"true\"",
            arguments.ty
        )
    }

    fn attributes(&self) -> String {
        let lanes = if self.wave == WaveSize::Wave64 { 64 } else { 32 };
        // LLVM 19 heeds the attribute for atomics, and later versions the metadata.
        // Outside the IEEE mode, a minimum treats all NaNs as NVIDIA's does.
        format!(
            "\"target-features\"=\"+wavefrontsize{lanes}\" \"amdgpu-unsafe-fp-atomics\"=\"true\" \
             \"amdgpu-ieee\"=\"false\""
        )
    }

    /// A function takes the highest registers that it need not save, and leaves half of those below unused. On NVIDIA's GPUs
    /// the threads of such a block share 65,536.
    fn register_bound(&self, max_threads: u32) -> &'static str {
        if max_threads > 65_536 / 192 { "\"amdgpu-num-vgpr\"=\"192\"" } else { "" }
    }

    fn uniform_parameter(&self) -> &'static str {
        // LLVM's callers would write the argument over the descriptor, and its callees read it from other registers.
        if self.features.has_scratch_descriptor { "" } else { "inreg" }
    }

    fn preloaded_words(&self) -> u32 {
        16
    }

    /// The pointer may be below its variable, and so negative. One that lies above the address cannot be, which LLVM knows.
    fn local_offset(&self, b: &Builder, pointer: Val, offset: i64) -> Val {
        const REACH: i64 = 4096;
        if !self.features.has_unsigned_scratch_base || !(0..1 << 20).contains(&offset) {
            return b.offset(pointer, offset);
        }
        let rise = (offset / REACH + 1) * REACH;
        b.offset(self.hide(b, b.offset(pointer, rise)), offset - rise)
    }

    fn pairs_products(&self) -> bool {
        self.features.has_dual_issue && self.wave == WaveSize::Wave32
    }

    /// On RDNA, LLVM takes the pairs apart again. They are formed there in waves of 64 so that they are tested.
    fn packs_products(&self) -> bool {
        self.wave == WaveSize::Wave64
    }

    fn thread_index(&self, b: &Builder, axis: u8) -> Val {
        b.call(I32, &format!("llvm.amdgcn.workitem.id.{}", AXES[usize::from(axis)]), &[])
    }

    fn block_index(&self, b: &Builder, axis: u8) -> Val {
        b.call(I32, &format!("llvm.amdgcn.workgroup.id.{}", AXES[usize::from(axis)]), &[])
    }

    fn lane(&self, b: &Builder) -> Val {
        b.and(self.wave_thread(b), 31)
    }

    /// The fields that name the shader engine, its array, and the compute unit or the pair of them.
    fn place(&self, b: &Builder) -> Val {
        const HW_ID: u32 = 4;
        const XCC_ID: u32 = 20;
        const HW_ID1: u32 = 23;
        let bits = |register: u32, first: u32, count: u32| {
            b.call(I32, "llvm.amdgcn.s.getreg", &[(register | first << 6 | (count - 1) << 11).of(I32)])
        };
        match self.features.place {
            PlaceRegisters::HwId1 => b.and(bits(HW_ID1, 10, 11), 0b111_0100_1111),
            PlaceRegisters::HwId => bits(HW_ID, 8, 8),
            PlaceRegisters::HwIdAndXccId => b.or(bits(HW_ID, 8, 8), b.shl(bits(XCC_ID, 0, 4), 8)),
        }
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
        let wave = self.seating().map_set(b, self.wave_ballot(b, condition));
        if self.has_two_warps() { b.unsigned(b.lshr(wave, b.unsigned(self.warp_start(b), I64)), I32) } else { wave }
    }

    fn wave_any(&self, b: &Builder, condition: Val) -> Val {
        b.ne(self.wave_ballot(b, condition), 0)
    }

    fn shuffle(&self, b: &Builder, value: Val, lane: Val) -> Val {
        let source = if self.has_two_warps() { b.or(lane, self.warp_start(b)) } else { lane };
        permute(b, value, self.seating().map(b, source))
    }

    fn shuffle_xor(&self, b: &Builder, value: Val, mask: u32) -> Val {
        const ROW_ROTATE: u32 = 0x120;
        const ROW_XMASK: u32 = 0x160;
        const ALL: u32 = 15;
        let mask = self.seating().map_constant(mask);
        if mask >= 32 {
            return permute(b, value, b.xor(self.wave.lane(b), mask));
        }
        let control = match (mask, self.features.has_xor_permutes) {
            (0..16, true) => ROW_XMASK + mask,
            (16, true) => {
                let [low, high] = [0x7654_3210u32, 0xFEDC_BA98].map(|same_places| same_places.of(I32));
                let operands = [I32.undefined(), value, low, high, true.of(I1), false.of(I1)];
                return keep_converged(b, b.intrinsic("amdgcn.permlanex16", &operands));
            }
            (0..4, false) => (0..4).map(|lane| (lane ^ mask) << (2 * lane)).sum(),
            (8, false) => ROW_ROTATE + 8,
            _ => return b.call(I32, "llvm.amdgcn.ds.swizzle", &[value, (mask << 10 | 31).of(I32)]),
        };
        b.intrinsic("amdgcn.update.dpp", &[0.of(I32), value, control.of(I32), ALL.of(I32), ALL.of(I32), true.of(I1)])
    }

    fn broadcast(&self, b: &Builder, value: Val, lane: u32) -> Val {
        if self.has_two_warps() {
            self.shuffle(b, value, lane.of(I32))
        } else {
            b.intrinsic("amdgcn.readlane", &[value, self.seating().map_constant(lane).of(I32)])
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

    fn hide_uniform(&self, b: &Builder, pointer: Val) -> Val {
        through_assembly(b, pointer, 's', "")
    }

    fn anchor(&self, b: &Builder) {
        b.line(format_args!("call void asm sideeffect \"\", \"\"() {ONLY_IN_PLACE}"));
    }

    fn end_block(&self, b: &Builder) {
        let never = b.value(I32, format_args!("call i32 asm sideeffect \"\", \"=s,0\"(i32 0) {ONLY_IN_PLACE}"));
        b.when(b.unlikely(b.ne(never, 0)), || self.anchor(b));
    }

    fn hold(&self, b: &Builder, value: Val) {
        b.line(format_args!("call void asm sideeffect \"\", \"v\"({value}) {ONLY_IN_PLACE}"));
    }

    fn mark_racing(&self, b: &Builder, may_race: bool) {
        b.line(format_args!("call void @llvm.amdgcn.s.setprio(i16 {})", u8::from(may_race)));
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

    /// A cast would wrap round to the far end of the window, and LLVM makes one of any offset from a cast.
    fn widen_address(&self, b: &Builder, pointer: Val) -> Val {
        const SOME_ADDRESS: u64 = 16;
        let window = b.bits(b.cast("addrspacecast", pointer.ty.with_bits(SOME_ADDRESS), self.pointer(Space::Generic)));
        b.add(b.sub(window, SOME_ADDRESS), b.signed(b.bits(pointer), I64))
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

    fn loses_atomics_on_host(&self) -> bool {
        !self.features.has_all_atomics_on_host
    }

    fn float_atomic_add(&self, scope: Scope) -> FloatAtomicAdd {
        if scope == Scope::System { FloatAtomicAdd::Absent } else { self.features.float_atomic_add }
    }

    fn rounded(&self, b: &Builder, operation: Arithmetic, rounding: Rounding, operands: &[Val]) -> Val {
        modes::compute(b, self.features, operation, &[Change::rounding(rounding)], operands)
    }

    fn with_subnormals(&self, b: &Builder, operation: Arithmetic, rounding: Rounding, operands: &[Val]) -> Val {
        let changes = [Change::KEEP_SUBNORMALS, Change::rounding(rounding)];
        modes::compute(
            b,
            self.features,
            operation,
            &changes[..if rounding == Rounding::Nearest { 1 } else { 2 }],
            operands,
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

    fn mma_unit(&self) -> Option<MmaUnit> {
        self.mma_unit
    }

    fn permute_bytes(&self, b: &Builder, low: Val, high: Val, selectors: Val) -> Val {
        b.call(I32, "llvm.amdgcn.perm", &[high, low, selectors])
    }

    /// The unsigned instruction is switched off, since LLVM forms it wrongly from other code.
    fn dot4(&self, b: &Builder, (x, x_signed): (Val, bool), (y, y_signed): (Val, bool), sum: Val) -> Option<Val> {
        let no_clamp = false.of(I1);
        Some(match (x_signed, y_signed) {
            _ if self.features.dot4 == Dot4::Absent => return None,
            _ if self.features.dot4 == Dot4::Mixed => {
                b.call(I32, "llvm.amdgcn.sudot4", &[x_signed.of(I1), x, y_signed.of(I1), y, sum, no_clamp])
            }
            (true, true) => b.call(I32, "llvm.amdgcn.sdot4", &[x, y, sum, no_clamp]),
            _ => return None,
        })
    }

    fn has_ray_instruction(&self) -> bool {
        self.features.has_ray_instruction
    }

    /// The descriptor spans all memory from address 0. Boxes grow by 2^-20, which covers the rounding of the reciprocals.
    fn intersect_node(&self, b: &Builder, node: Val, extent: Val, [origin, direction, inverse]: [Val; 3]) -> Val {
        const GROWTH: u128 = 16 << 55;
        const SORT_BOXES: u128 = 1 << 63;
        const LAST_NODE: u128 = ((1 << 42) - 1) << 64;
        const RETURN_BARYCENTRICS: u128 = 1 << 120;
        const TYPE_BVH: u128 = 8 << 124;
        let bits = GROWTH | SORT_BOXES | LAST_NODE | RETURN_BARYCENTRICS | TYPE_BVH;
        let descriptor = b.vector(&[0, 32, 64, 96].map(|low| ((bits >> low) as u32).of(I32)));
        let operands = [node, extent, origin, direction, inverse, descriptor];
        b.call(I32.times(4), "llvm.amdgcn.image.bvh.intersect.ray.i64.v3f32", &operands)
    }
}
