//! Kernels for the work around an operation: modifiers, flushes and half registers.

use std::sync::LazyLock;

use isa::bits::pack;
use isa::decode::vector::Rest;
use isa::float::arithmetic::{clamp, output_modifier};
use isa::float::{Env, F16, Float, Mode};
use isa::lanes::{Kernel, Output, Parameter, Source, Type, serial, vectorized};
use isa::meaning::halves;

pub static KERNELS: LazyLock<Kernels> = LazyLock::new(|| Kernels {
    mask_and_flip: vectorized(|x: u32, Parameter([keep, flip])| x & keep ^ flip).kernel,
    pack_halves: vectorized(|a: u32, b: u32, Parameter([from_a, from_b])| pack(a >> from_a, b >> from_b)).kernel,
    extract: vectorized(extract).kernel,
    insert: vectorized(insert).kernel,
    widen: halves::widen().kernel,
    formats: [FloatKernels::new::<F16>(), FloatKernels::new::<f32>(), FloatKernels::new::<f64>()],
});

pub struct Kernels {
    /// ANDs with the first parameter, then XORs with the second.
    pub mask_and_flip: &'static dyn Kernel,
    /// Packs 16 bits of each of two sources, from the positions that the parameters give.
    pub pack_halves: &'static dyn Kernel,
    /// Take and place the portions of SDWA. The first parameter has the position, and from bit 8 on the width.
    pub extract: &'static dyn Kernel,
    pub insert: &'static dyn Kernel,
    /// From `f16` to `f32`.
    pub widen: &'static dyn Kernel,
    formats: [FloatKernels; 3],
}

pub struct FloatKernels {
    pub flushes_inputs: fn(Mode) -> bool,
    pub flushes_results: fn(Mode) -> bool,
    pub flush: &'static dyn Kernel,
    /// The output modifier. The first parameter is its field.
    pub scale: &'static dyn Kernel,
    pub clamp: &'static dyn Kernel,
}

impl Kernels {
    /// `None` for the types that modes and output modifiers do not apply to.
    pub fn of(&self, format: Type) -> Option<&FloatKernels> {
        [Type::F16, Type::F32, Type::F64].iter().position(|&known| known == format).map(|at| &self.formats[at])
    }
}

impl FloatKernels {
    fn new<F: Float + Source + Output>() -> Self {
        let scale = |x: F, Parameter([field, _]), env: Env| output_modifier(x, [0, 1, 2, -1][field as usize], env);
        Self {
            flushes_inputs: Mode::flushes_inputs::<F>,
            flushes_results: Mode::flushes_results::<F>,
            flush: vectorized(F::flushed).kernel,
            scale: serial(scale).kernel,
            clamp: vectorized(clamp::<F>).kernel,
        }
    }
}

#[inline(always)]
fn extract(word: u32, Parameter([field, extends_sign]): Parameter) -> u32 {
    let (position, spare) = (field & 31, (32 - (field >> 8)) & 31);
    let top_aligned = word >> position << spare;
    if extends_sign != 0 { (top_aligned as i32 >> spare) as u32 } else { top_aligned >> spare }
}

#[inline(always)]
fn insert(value: u32, old: u32, Parameter([field, rest]): Parameter) -> u32 {
    let placed = extract(value, Parameter([field & !31, (rest == Rest::Sign as u32).into()])) << (field & 31);
    let mask = extract(u32::MAX, Parameter([field & !31, 0])) << (field & 31);
    placed | if rest == Rest::Kept as u32 { old & !mask } else { 0 }
}
