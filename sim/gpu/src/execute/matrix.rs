//! MFMA and RDNA4's WMMA: `D = A * B + C` on matrices of which each element is in one lane. They ignore EXEC.
//!
//! A lane holds a piece of a row of A and of a column of B. The lanes go through the rows first, then through the
//! blocks, and then through the pieces.

use isa::bits::{join, low_bits, sign_extend};
use isa::decode::operand::{Operand, scalar_input};
use isa::decode::vector::Vector;
use isa::float::arithmetic::round_sum;
use isa::float::{Bf16, F16, Float, Mode};
use isa::meaning::packed::BOTH_SIGNED;
use isa::meaning::vector::{Element, Layout, Matrix};
use isa::registers::{LANES, Registers, Vgpr};

/// The most elements of a factor, and the most words of a result in one lane.
const MAX_ELEMENTS: usize = 1024;
const MAX_WORDS: usize = 32;

pub fn multiply(registers: &mut Registers, instruction: &Vector, matrix: Matrix) {
    let product = Product { registers, instruction, matrix };
    let [side, depth, blocks] = [matrix.side, matrix.depth, matrix.blocks].map(usize::from);
    let (lanes, bits) = (registers.size.lanes(), matrix.sum.bits() as usize);
    let items = side * side * blocks / lanes;
    let mut factors = [[0.0; MAX_ELEMENTS]; 2];
    (0..2).for_each(|source| product.read_factor(source, &mut factors[source]));

    let mut words = [[0u32; 2 * LANES]; MAX_WORDS];
    for item in 0..items {
        for first_lane in (0..lanes).step_by(side) {
            let (block, row) = product.place_of_result(first_lane / side, item);
            let a = &factors[0][(block * side + row) * depth..][..depth];
            for (lane, b) in (first_lane..first_lane + side).zip(factors[1][block * side * depth..].chunks(depth)) {
                let sum = product.sum(a, b, product.item(2, lane, item, matrix.sum));
                words[item * bits / 32][lane] |= (sum as u32) << (item * bits % 32);
                if bits == 64 {
                    words[2 * item + 1][lane] = (sum >> 32) as u32;
                }
            }
        }
    }
    let first = instruction.result.and_then(Operand::vgpr).unwrap_or(0);
    for (vgpr, values) in (first..).zip(&words[..items * bits / 32]) {
        (0..lanes).for_each(|lane| registers.set_lane(vgpr, lane, values[lane]));
    }
}

struct Product<'a> {
    registers: &'a Registers,
    instruction: &'a Vector,
    matrix: Matrix,
}

impl Product<'_> {
    /// The bits of one of the elements that a lane holds of a source.
    #[inline(always)]
    fn item(&self, source: usize, lane: usize, item: usize, element: Element) -> u64 {
        let (bits, position) = (element.bits(), item * element.bits() as usize);
        let value = match self.instruction.sources[source] {
            Operand::Vgpr(first) => {
                let word = |index: usize| self.registers.lane(first + index as Vgpr, lane);
                if bits == 64 {
                    join(word(2 * item), word(2 * item + 1))
                } else {
                    (word(position / 32) >> (position % 32)).into()
                }
            }
            constant => scalar_input(constant, element.constant_type(), self.registers.size).constant,
        };
        value & low_bits(bits)
    }

    /// Gives the rows of A, or the columns of B, of one block after the other.
    fn read_factor(&self, source: usize, values: &mut [f64]) {
        let (matrix, element) = (self.matrix, self.matrix.factors[source]);
        let (lines, depth) = (usize::from(matrix.side * matrix.blocks), usize::from(matrix.depth));
        // A piece fills at least a register, so the smallest product uses only half a wave of 64.
        let piece = (depth * lines / self.registers.size.lanes()).max(32 / element.bits().min(32) as usize);
        for (line, values) in values.chunks_mut(depth).take(lines).enumerate() {
            for (index, values) in values.chunks_mut(piece).enumerate() {
                let lane = self.lane_of_factor(source, line + lines * index);
                for (item, value) in values.iter_mut().enumerate() {
                    *value = self.factor(source, item, self.item(source, lane, item, element));
                }
            }
        }
    }

    /// The lane that stands in for another, as an MFMA's broadcasts say.
    fn lane_of_factor(&self, source: usize, lane: usize) -> usize {
        let broadcast = self.instruction.modifiers.broadcast;
        match (source, usize::from(broadcast.lanes)) {
            _ if self.matrix.sum == Element::F64 => lane,
            (0, _) => {
                let sharing = usize::from(self.matrix.side) << broadcast.size;
                let shared = lane / sharing * sharing + usize::from(broadcast.block) * usize::from(self.matrix.side);
                if broadcast.size == 0 { lane } else { (shared + lane % usize::from(self.matrix.side)) % 64 }
            }
            (_, 0) => lane,
            (_, half @ (1 | 2)) => lane % 32 + 32 * (half - 1),
            (_, 3) => (lane + 16) % 64,
            (_, quarter) => lane % 16 + 16 * (quarter - 4),
        }
    }

    #[inline(always)]
    fn factor(&self, source: usize, item: usize, bits: u64) -> f64 {
        let (modifiers, mode) = (self.instruction.modifiers, self.registers.mode);
        let short = |value: f64, least_normal: f64| {
            let value = if mode.has(Mode::FLUSHES_SHORT_FACTORS) && value.abs() < least_normal {
                0f64.copysign(value)
            } else {
                value
            };
            if [modifiers.neg, modifiers.neg_high][item % 2] >> source & 1 != 0 { -value } else { value }
        };
        match self.matrix.factors[source] {
            Element::F64 if modifiers.broadcast.lanes >> source & 1 != 0 => -f64::from_bits(bits),
            Element::F64 => f64::from_bits(bits),
            Element::F32 if mode.flushes_inputs::<f32>() => f32::with_bits(bits).flushed().widen(),
            Element::F32 => f32::with_bits(bits).widen(),
            Element::Xf32 => f32::with_bits(bits & !0x1fff).widen(),
            Element::F16 => short(F16::with_bits(bits).widen(), F16::with_bits(F16::MIN_NORMAL).widen()),
            Element::Bf16 => short(Bf16::with_bits(bits).widen(), f32::MIN_POSITIVE.into()),
            Element::Small(format) => format.widen(bits as u8, mode),
            Element::Integer { bits: width } => {
                let signs = if self.matrix.layout == Layout::Cdna { BOTH_SIGNED } else { modifiers.neg.into() };
                if signs >> source & 1 != 0 { sign_extend(bits, width) as f64 } else { bits as f64 }
            }
        }
    }

    /// The block and the row of an item of C and D, in a group of as many lanes as there are columns.
    fn place_of_result(&self, group: usize, item: usize) -> (usize, usize) {
        match (self.matrix.layout, self.matrix.sum, self.matrix.side) {
            (Layout::Cdna, Element::F64, 4) => (group % 4, group / 4),
            (Layout::Cdna, Element::F64, _) => (0, group + 4 * item),
            (Layout::Cdna, _, 4) => (group, item),
            (Layout::Cdna, _, 16) => (item / 4, 4 * group + item % 4),
            (Layout::Cdna, _, _) => (item / 16, 8 * (item / 4 % 4) + 4 * group + item % 4),
            _ => (0, 8 * (group % 2) + 4 * (group / 2) + item),
        }
    }

    /// Wide factors are added one after the other. For narrow ones the manuals leave the order and the width of the sums
    /// open; here they are rounded once, from `f64`.
    #[inline(always)]
    fn sum(&self, a: &[f64], b: &[f64], c: u64) -> u64 {
        let modifiers = self.instruction.modifiers;
        let pairs = a.iter().zip(b);
        let dot = |c: f64| {
            let c = if modifiers.neg_high & 4 != 0 { c.abs() } else { c };
            pairs.clone().fold(if modifiers.neg & 4 != 0 { -c } else { c }, |sum, (a, b)| sum + a * b)
        };
        match (self.matrix.sum, self.matrix.factors[0]) {
            (Element::F64, _) => {
                let c = if modifiers.broadcast.lanes & 4 != 0 { -f64::from_bits(c) } else { f64::from_bits(c) };
                round_sum::<f64>(pairs.fold(c, |sum, (a, b)| a.mul_add(*b, sum))).bits()
            }
            (_, Element::F32) => round_sum::<f32>(
                pairs.fold(f32::with_bits(c), |sum, (&a, &b)| (a as f32).mul_add(b as f32, sum)).widen(),
            )
            .bits(),
            (Element::Integer { .. }, _) => {
                let sum = pairs.fold(0.0, |sum, (a, b)| sum + a * b) as i64 + sign_extend(c, 32);
                u64::from((if modifiers.clamp { sum.clamp(i32::MIN.into(), i32::MAX.into()) } else { sum }) as u32)
            }
            (Element::F16, _) => round_sum::<F16>(dot(F16::with_bits(c).widen())).bits(),
            (Element::Bf16, _) => round_sum::<Bf16>(dot(Bf16::with_bits(c).widen())).bits(),
            _ if self.registers.mode.has(Mode::FLUSHES_SHORT_FACTORS) => {
                round_sum::<f32>(dot(f32::with_bits(c).flushed().widen())).flushed().bits()
            }
            _ => round_sum::<f32>(dot(f32::with_bits(c).widen())).bits(),
        }
    }
}
