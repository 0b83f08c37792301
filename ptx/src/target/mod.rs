//! All that depends on the GPU. The emitter writes plain LLVM IR and asks a [`Target`] for the rest.

mod amdgpu;
mod assembly;
pub mod linkage;
mod matrix_unit;
mod mfma;
mod mma;
mod modes;
#[cfg(feature = "nvptx")]
mod nvptx;
mod seating;
mod wmma;

use crate::Options;
use crate::ir::{Rounding, Space};
use crate::llvm::{Builder, I32, IntoVal, Ty, Val};
use crate::processor::FloatAtomicAdd;
pub use matrix_unit::{MatrixUnit, Share, Spread};
pub use mma::MmaUnit;
pub use seating::Seating;

const AXES: [char; 3] = ['x', 'y', 'z'];

/// What a target must know of the kernel and all that it calls.
#[derive(Clone, Copy, Debug)]
pub struct KernelFacts {
    /// Whether the hardware is to flush `f32` subnormals.
    #[cfg_attr(not(feature = "nvptx"), expect(dead_code))]
    pub flushes: bool,
    /// Whether one warp of a wave may come to a matrix product while the other is elsewhere, and has work left.
    pub warps_may_multiply_apart: bool,
    /// Whether threads may be seated to suit `mma`. That needs blocks whose rows are whole warps.
    pub may_be_seated: bool,
    /// Whether blocks are whole waves, whose two warps come to every product together.
    pub multiplies_by_waves: bool,
}

/// The target for a kernel.
pub fn new(options: &Options, kernel: KernelFacts) -> Box<dyn Target> {
    #[cfg(feature = "nvptx")]
    if !options.target.is_amd() {
        return Box::new(nvptx::Nvptx::new(kernel.flushes));
    }
    let features = options.target.features().expect("every AMD target has a row");
    Box::new(amdgpu::AmdGpu::new(features, options.wave_size(), kernel))
}

/// The threads among which an access or a fence is ordered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Warp,
    Block,
    Device,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Mul,
    Fma,
}

impl Arithmetic {
    fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Mul => "mul",
            Self::Fma => "fma",
        }
    }
}

/// A function that the hardware approximates to about one unit in the last place of an `f32`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Approximation {
    Reciprocal,
    Sqrt,
    ReciprocalSqrt,
    Exp2,
    Log2,
    Sin,
    Cos,
}

/// Whatever its waves are, a target shows warps of 32 lanes.
pub trait Target {
    // ---- the module

    fn triple(&self) -> &'static str;
    /// [`Space::Param`] is the space of a kernel's arguments.
    fn pointer(&self, space: Space) -> Ty;
    /// What `alloca` gives, which can be cast to a pointer to local memory.
    fn frame_pointer(&self) -> Ty {
        self.pointer(Space::Local)
    }
    /// What follows `define` for a kernel whose one parameter, `arguments`, points to `size` bytes.
    fn kernel_signature(&self, name: &str, arguments: Val, size: u32, max_threads: u32) -> String;
    /// The attributes of every function.
    fn attributes(&self) -> String;
    /// One more, which bounds the registers of a program that keeps calls and is meant for blocks of `max_threads`.
    fn register_bound(&self, _max_threads: u32) -> &'static str {
        ""
    }
    /// The attribute of a parameter that all lanes agree on.
    fn uniform_parameter(&self) -> &'static str;

    /// How many 32-bit words of arguments a small kernel had best load at once, as it starts.
    fn preloaded_words(&self) -> u32 {
        0
    }
    /// A pointer to local memory plus a constant, in a form that takes no addition for each constant. LLVM cannot see
    /// through it.
    fn local_offset(&self, b: &Builder, pointer: Val, offset: i64) -> Val {
        b.offset(pointer, offset)
    }
    /// Whether two products can issue together, if their factors lie in different register banks.
    fn pairs_products(&self) -> bool {
        false
    }

    /// Whether one instruction does two `f32` multiply-adds, on pairs of registers.
    fn packs_products(&self) -> bool {
        false
    }

    // ---- threads

    /// That of the thread which would be in this lane if they sat in order.
    fn thread_index(&self, b: &Builder, axis: u8) -> Val;
    fn seating(&self) -> Seating {
        self.mma_unit().filter(|unit| unit.is_seated).map_or(Seating::IN_ORDER, MmaUnit::seating)
    }
    /// The block's index in this dispatch.
    fn block_index(&self, b: &Builder, axis: u8) -> Val;
    fn lane(&self, b: &Builder) -> Val;
    /// A number below 4,096 that tells the multiprocessors apart.
    fn place(&self, b: &Builder) -> Val;
    /// 64 bits that count at about the core's clock rate.
    fn cycles(&self, b: &Builder) -> Val;
    fn nanoseconds(&self, b: &Builder) -> Val;

    // ---- warps and barriers

    /// Names the lanes that must come to the warp's operations from here on. With `None` it is whichever are active.
    /// Lanes that run in step need not be told.
    fn set_members(&self, _members: Option<Val>) {}
    /// The warp's active lanes for which the condition holds.
    fn ballot(&self, b: &Builder, condition: Val) -> Val;
    /// Whether the condition holds in any active lane that runs in step with this one.
    fn wave_any(&self, b: &Builder, condition: Val) -> Val {
        b.ne(self.ballot(b, condition), 0)
    }
    /// The 32-bit value of a lane of the warp.
    fn shuffle(&self, b: &Builder, value: Val, lane: Val) -> Val;
    /// The value of the lane whose number is this one's xor `mask`.
    fn shuffle_xor(&self, b: &Builder, value: Val, mask: u32) -> Val;
    /// The value of one lane, which all lanes ask for.
    fn broadcast(&self, b: &Builder, value: Val, lane: u32) -> Val {
        self.shuffle(b, value, lane.of(I32))
    }
    /// Waits for the threads of the warp or the block that have not ended. It orders memory among them.
    fn barrier(&self, b: &Builder, scope: Scope);
    /// Lets other warps run for a moment.
    fn sleep(&self, b: &Builder);
    /// Ends this thread, and any that run in step with it.
    fn stop(&self, b: &Builder);
    /// A copy that LLVM cannot see through: of a 32-bit value, or of the vectors of a target that packs products.
    fn hide(&self, b: &Builder, value: Val) -> Val;
    /// The same for a pointer that all lanes share, on a target where that matters.
    fn hide_uniform(&self, _: &Builder, pointer: Val) -> Val {
        pointer
    }
    /// Nothing, in a way that LLVM can neither move nor duplicate.
    fn anchor(&self, _: &Builder) {}
    /// Starts a new block, which LLVM cannot join to the one before.
    fn end_block(&self, _: &Builder) {}
    /// Makes LLVM compute a value of 32 or 64 bits no later than here.
    fn hold(&self, _: &Builder, _value: Val) {}
    /// Tells the software GPU's sanitizer whether the accesses that follow are meant to race.
    fn mark_racing(&self, _: &Builder, _may_race: bool) {}
    /// A copy of a word, which LLVM can neither move nor duplicate.
    fn pin(&self, b: &Builder, value: Val) -> Val;

    // ---- memory

    /// Whether a generic pointer points to shared or to local memory.
    fn is_in(&self, b: &Builder, pointer: Val, space: Space) -> Val;
    /// A generic address as a pointer to shared or local memory. It may point elsewhere if the result is not used.
    fn narrow_address(&self, b: &Builder, address: Val, space: Space) -> Val;
    /// The generic address of such a pointer, as an integer. It is right a little below the first variable, too.
    fn widen_address(&self, b: &Builder, pointer: Val) -> Val {
        b.bits(b.cast("addrspacecast", pointer, self.pointer(Space::Generic)))
    }
    /// `1 << shift` as a 64-bit factor that LLVM will not make a shift of, if a wide multiply-add is the better way.
    fn index_factor(&self, _: &Builder, _shift: u32) -> Option<Val> {
        None
    }
    /// The `syncscope` clause.
    fn sync_scope(&self, scope: Scope) -> &'static str;
    /// What follows an `atomicrmw`, from the comma on.
    fn atomic_metadata(&self, scope: Scope) -> &'static str;
    /// Whether atomics other than the integer sum, the exchange and the compare-and-swap are lost in the host's memory.
    fn loses_atomics_on_host(&self) -> bool {
        false
    }
    /// The one instruction that `atomicrmw fadd` on global `f32` becomes.
    fn float_atomic_add(&self, scope: Scope) -> FloatAtomicAdd;

    // ---- arithmetic

    /// An operation on `f32` or `f64` scalars that rounds other than to nearest.
    fn rounded(&self, b: &Builder, operation: Arithmetic, rounding: Rounding, operands: &[Val]) -> Val;
    /// An operation on `f32` scalars that keeps subnormals, in a kernel that flushes them.
    fn with_subnormals(&self, b: &Builder, operation: Arithmetic, rounding: Rounding, operands: &[Val]) -> Val;
    /// It may flush subnormals. The two reciprocals also take `f64`, and then give at least 20 bits.
    fn approximate(&self, b: &Builder, function: Approximation, x: Val) -> Val;
    /// Whether the approximation of an `f32` is sure to flush a subnormal argument and a subnormal result.
    fn flushes(&self, _: Approximation) -> bool {
        false
    }
    /// Whether `minnum` and `maxnum` ignore a signalling NaN as they do a quiet one.
    fn ignores_signalling_nans(&self) -> bool {
        false
    }
    /// An `f32` or `f64` truncated to a 32-bit integer, saturating and with 0 for a NaN, if that is one instruction.
    fn truncate(&self, _: &Builder, _x: Val, _is_signed: bool) -> Option<Val> {
        None
    }
    /// The `f32` `sum` plus the dot product of two words of `f16`, if that is one instruction.
    fn dot2(&self, _: &Builder, _x: Val, _y: Val, _sum: Val) -> Option<Val> {
        None
    }
    /// For `wmma`. It spans one warp.
    fn matrix_unit(&self) -> Option<&dyn MatrixUnit> {
        None
    }
    fn mma_unit(&self) -> Option<MmaUnit> {
        None
    }
    /// Each byte of `selectors`, from 0 to 7, picks a byte of the two words.
    fn permute_bytes(&self, b: &Builder, low: Val, high: Val, selectors: Val) -> Val;
    /// `sum` plus the dot product of two words of bytes, each with whether it is signed, if that is one instruction.
    fn dot4(&self, b: &Builder, x: (Val, bool), y: (Val, bool), sum: Val) -> Option<Val>;

    // ---- rays

    fn has_ray_instruction(&self) -> bool {
        false
    }
    /// The four words of `__zluda_intersect_node`. `ray` is the origin, the direction and its reciprocals, as vectors.
    fn intersect_node(&self, _: &Builder, _node: Val, _extent: Val, _ray: [Val; 3]) -> Val {
        I32.times(4).undefined()
    }
}
