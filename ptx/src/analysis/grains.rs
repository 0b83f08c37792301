//! Follows what is known of the origin of `f32` values, through the instructions of a function in their order.

use rustc_hash::FxHashMap;

use super::definition_counts;
use crate::ir::{Function, Instruction, Mod, Op, Operand, RegisterId, Type};

/// Every `f32` is a multiple of two to this power.
pub const FINEST: i32 = -149;

#[derive(Clone, Copy)]
pub struct Grain {
    /// The value is a multiple of two to this power, if it is finite.
    pub exponent: i32,
    /// Whether it was computed from the sums of a matrix product.
    pub is_from_matrix: bool,
}

const UNKNOWN: Grain = Grain { exponent: FINEST, is_from_matrix: false };

pub struct Grains {
    definitions: Vec<u32>,
    /// Of the registers with one definition, and of those that the present block has written.
    everywhere: FxHashMap<RegisterId, Grain>,
    here: FxHashMap<RegisterId, Grain>,
}

impl Grains {
    pub fn new(function: &Function) -> Self {
        Self { definitions: definition_counts(function), everywhere: FxHashMap::default(), here: FxHashMap::default() }
    }

    pub fn start_block(&mut self) {
        self.here.clear();
    }

    pub fn of(&self, operand: &Operand) -> Grain {
        if let Some(bits) = operand.immediate().filter(|_| operand.ty == Type::F32) {
            let (biased, significand) = ((bits >> 23 & 0xFF) as i32, bits as u32 | 1 << 23);
            return Grain { exponent: (biased - 150 + significand.trailing_zeros() as i32).max(FINEST), ..UNKNOWN };
        }
        let known = |register| self.here.get(&register).or_else(|| self.everywhere.get(&register)).copied();
        operand.register().and_then(known).unwrap_or(UNKNOWN)
    }

    /// Call it for each instruction.
    pub fn pass(&mut self, one: &Instruction) {
        let grain = self.result(one);
        for register in one.writes() {
            let known = if self.definitions[register] == 1 { &mut self.everywhere } else { &mut self.here };
            if grain.exponent > FINEST || grain.is_from_matrix {
                known.insert(register, grain);
            } else {
                known.remove(&register);
            }
        }
    }

    fn result(&self, one: &Instruction) -> Grain {
        use Op::*;
        let form = &*one.form;
        if !matches!(
            form.op,
            Mov | Cvt | Add | Sub | Mul | Mad | FloatAdd | FloatSub | FloatMul | Fma | FloatNeg | FloatAbs
        ) {
            return Grain { is_from_matrix: matches!(form.op, Mma | WmmaMma), ..UNKNOWN };
        }
        let input = |index: usize| self.of(&one.inputs[index]).exponent;
        // Rounding only drops low bits. The largest finite number, which some modes give on overflow, is a multiple of 2^104.
        let exponent = match (form.op, &form.types[..]) {
            _ if form.has(Mod::Sat) || one.outputs[0].register().is_none() => FINEST,
            (Cvt, [Type::F32, source]) if source.is_integer() => 0,
            (Cvt, [Type::F32, Type::F16]) => -24,
            (Mov, [Type::B32]) | (Mov | FloatNeg | FloatAbs, [Type::F32]) => input(0),
            (FloatAdd | FloatSub, [Type::F32]) => input(0).min(input(1)),
            (FloatMul, [Type::F32]) => input(0) + input(1),
            (Fma, [Type::F32]) => (input(0) + input(1)).min(input(2)),
            _ => FINEST,
        };
        let is_from_matrix = one.inputs.iter().any(|input| self.of(input).is_from_matrix);
        Grain { exponent: exponent.clamp(FINEST, 104), is_from_matrix }
    }
}
