//! RDNA3's WMMA: `D = A * B + C` on 16 by 16 matrices that are spread over a wave.
//!
//! Lane `l` holds row `l % 16` of A and column `l % 16` of B. Each group of 16 lanes computes from
//! its own copy of the factors, so code that does not replicate them goes wrong here as well.

use isa::decode::operand::Operand;
use isa::decode::operand::scalar_input;
use isa::decode::vector::Vector;
use isa::float::arithmetic::round_sum;
use isa::float::{Bf16, F16, Float};
use isa::lanes::{Clamp, Type};
use isa::meaning::integer::Integer;
use isa::meaning::packed::integer_dot;
use isa::meaning::vector::{Element, Matrix};
use isa::registers::{Registers, Vgpr};

const SIDE: usize = 16;

/// It ignores EXEC.
pub fn multiply(registers: &mut Registers, instruction: &Vector, matrix: Matrix) {
    let accumulator = matrix.sum.constant_type();
    let groups = registers.size.lanes() / SIDE;
    let mut results = [[0; SIDE]; SIDE];
    for group in 0..groups {
        let operands = Operands { registers, instruction, accumulator, first_lane: group * SIDE };
        // Register `r` of the group's lanes holds row `r * groups + group` of C and D.
        let rows = results.iter_mut().enumerate().skip(group).step_by(groups);
        match matrix.factors[0] {
            Element::Integer { bits } => operands.integers(rows, bits),
            Element::Bf16 => operands.floats::<Bf16>(rows),
            _ => operands.floats::<F16>(rows),
        }
    }

    let first = instruction.result.and_then(Operand::vgpr).unwrap_or(0);
    let shift = half_shift(instruction, accumulator);
    let kept = if accumulator.is_short() { !(0xffff << shift) } else { 0 };
    for (row, values) in results.into_iter().enumerate() {
        let vgpr = first + (row / groups) as Vgpr;
        for (lane, value) in (row % groups * SIDE..).zip(values) {
            registers.set_lane(vgpr, lane, registers.lane(vgpr, lane) & kept | value << shift);
        }
    }
}

/// Where 16-bit elements of C and D lie in their registers.
fn half_shift(instruction: &Vector, accumulator: Type) -> u32 {
    if accumulator.is_short() && instruction.modifiers.select & 4 != 0 { 16 } else { 0 }
}

/// The sources, as one group of 16 lanes sees them.
struct Operands<'a> {
    registers: &'a Registers,
    instruction: &'a Vector,
    accumulator: Type,
    first_lane: usize,
}

impl Operands<'_> {
    /// One register of a row of A (source 0) or of a column of B (source 1).
    fn factor(&self, source: usize, index: usize, register: usize) -> u32 {
        let first = self.instruction.sources[source].vgpr().unwrap_or(0);
        self.registers.lane(first + register as Vgpr, self.first_lane + index)
    }

    fn addend(&self, row: usize, column: usize) -> u32 {
        let Self { registers, instruction, accumulator, .. } = *self;
        match instruction.sources[2] {
            Operand::Vgpr(first) => {
                let vgpr = first + (row * SIDE / registers.size.lanes()) as Vgpr;
                registers.lane(vgpr, self.first_lane + column) >> half_shift(instruction, accumulator)
            }
            constant => scalar_input(constant, accumulator, registers.size).constant as u32,
        }
    }

    /// The manual leaves the order and width of the sums open; here they are rounded once, from `f64`.
    fn floats<'r, F: Float>(&self, rows: impl Iterator<Item = (usize, &'r mut [u32; SIDE])>) {
        let modifiers = self.instruction.modifiers;
        let factor = |source: usize, index: usize, k: usize| {
            let value = F::with_bits((self.factor(source, index, k / 2) >> (16 * (k % 2))).into()).widen();
            if [modifiers.neg, modifiers.neg_high][k % 2] >> source & 1 != 0 { -value } else { value }
        };
        let b: [[f64; SIDE]; SIDE] = std::array::from_fn(|k| std::array::from_fn(|column| factor(1, column, k)));
        for (row, results) in rows {
            let mut sums: [f64; SIDE] = std::array::from_fn(|column| {
                let bits = self.addend(row, column).into();
                let c =
                    if self.accumulator.is_short() { F::with_bits(bits).widen() } else { f32::with_bits(bits).widen() };
                let c = if modifiers.neg_high & 4 != 0 { c.abs() } else { c };
                if modifiers.neg & 4 != 0 { -c } else { c }
            });
            for (k, b_row) in b.iter().enumerate() {
                let a = factor(0, row, k);
                sums.iter_mut().zip(b_row).for_each(|(sum, b)| *sum += a * b);
            }
            *results = sums.map(if self.accumulator.is_short() { rounded::<F> } else { rounded::<f32> });
        }
    }

    fn integers<'r>(&self, rows: impl Iterator<Item = (usize, &'r mut [u32; SIDE])>, bits: u32) {
        let modifiers = self.instruction.modifiers;
        for (row, results) in rows {
            *results = std::array::from_fn(|column| {
                let dot =
                    |at| integer_dot(self.factor(0, row, at), self.factor(1, column, at), bits, modifiers.neg.into());
                let sum = (0..SIDE * bits as usize / 32).map(dot).sum();
                (self.addend(row, column) as i32).plus(sum, Clamp(modifiers.clamp)) as u32
            });
        }
    }
}

fn rounded<F: Float>(sum: f64) -> u32 {
    round_sum::<F>(sum).bits() as u32
}
