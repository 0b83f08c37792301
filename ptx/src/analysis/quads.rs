//! Finds the integers that step evenly through the four threads of a quad, as the addresses of a matrix's line do.
//!
//! Only registers with one definition count, and only those that follow from the thread's number and the kernel's
//! arguments. So it does not matter when a thread computed one.

use super::definition_counts;
use crate::ir::{Function, Instruction, Mod, Op, Operand, OperandKind, Place, RegisterId, Special, Value};

/// Past this a step could overflow.
const MAX_STEP: u32 = 1 << 16;

/// In its low 32 bits, the value of a quad's thread `t` is that of the first plus `t * step`. With a step of 0, all bits agree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progression {
    pub step: u32,
    /// How many low bits of the first value are zeros.
    pub zeros: u32,
}

impl Progression {
    fn shared(zeros: u32) -> Self {
        Self { step: 0, zeros: zeros.min(32) }
    }

    fn plus(self, other: Self) -> Self {
        Self { step: self.step + other.step, zeros: self.zeros.min(other.zeros) }
    }

    /// How many low bits the steps change, if they leave the first value's bits alone.
    fn span(self) -> Option<u32> {
        Some(u32::BITS - (3 * self.step).leading_zeros()).filter(|span| *span <= self.zeros)
    }
}

pub struct Quads<'f> {
    function: &'f Function,
    registers: Vec<Option<Progression>>,
}

impl<'f> Quads<'f> {
    /// The block's rows must be whole warps.
    pub fn of(function: &'f Function) -> Self {
        let definitions = definition_counts(function);
        let mut quads = Self { function, registers: vec![None; function.registers.len()] };
        for one in function.instructions() {
            let is_word =
                |register: &RegisterId| definitions[*register] == 1 && function.registers[*register].bits() >= 32;
            if let [output] = &one.outputs[..]
                && let Some(register) = output.register().filter(is_word)
            {
                quads.registers[register] = quads.result(one).filter(|result| result.step < MAX_STEP);
            }
        }
        quads
    }

    /// Of a scalar or an address.
    pub fn operand(&self, operand: &Operand) -> Option<Progression> {
        let plain = match operand.parts[..] {
            [Value::Register(register)] => self.registers[register]?,
            [Value::Immediate(bits)] => Progression::shared(bits.trailing_zeros()),
            [Value::Special(Special::Tid(0) | Special::LaneId)] => Progression { step: 1, zeros: 2 },
            [Value::Special(Special::Tid(_) | Special::Ntid(_) | Special::Ctaid(_))] => Progression::shared(0),
            [Value::Variable(variable, offset)] => {
                let variable = self.function.variables[variable];
                let align = match variable.place {
                    Place::Shared(..) => variable.align.min(16),
                    Place::DynamicShared => 16,
                    _ => return None,
                };
                Progression::shared((i64::from(align) | offset).trailing_zeros())
            }
            _ => return None,
        };
        match operand.kind {
            OperandKind::Plain => Some(plain),
            OperandKind::Address(offset) => Some(plain.plus(Progression::shared(offset.trailing_zeros()))),
            _ => None,
        }
    }

    fn result(&self, one: &Instruction) -> Option<Progression> {
        let form = &*one.form;
        if form.op == Op::Ld {
            return self.function.parameter_offset(&one.inputs[0]).map(|_| Progression::shared(0));
        }
        let present = one.inputs.iter().filter(|input| input.is_present());
        let inputs: Vec<_> = present.map(|input| self.operand(input)).collect::<Option<_>>()?;
        let is_shared = form.op.is_arithmetic() && inputs.iter().all(|input| input.step == 0);
        let is_plain = form.types.iter().all(|ty| !ty.is_float() && ty.lanes() == 1 && ty.bits() >= 32)
            && form.which(&[Mod::Sat, Mod::Hi]).is_none();
        is_plain.then(|| arithmetic(one, &inputs)).flatten().or(is_shared.then_some(Progression::shared(0)))
    }
}

fn arithmetic(one: &Instruction, inputs: &[Progression]) -> Option<Progression> {
    let constant = || Some(one.inputs[1].immediate()? as u32);
    let times = |factor: u32| {
        let step = inputs[0].step.checked_mul(factor).filter(|step| *step < MAX_STEP)?;
        // With a wide factor, the upper half could vary where the step is 0.
        (factor != 0).then_some(Progression { step, zeros: (inputs[0].zeros + factor.trailing_zeros()).min(32) })
    };
    let is_word = || one.form.ty().bits() == 32;
    match (one.form.op, inputs) {
        (Op::Mov | Op::Cvt, &[a]) => Some(a),
        (Op::Add, &[a, b]) => Some(a.plus(b)),
        (Op::Sub, &[a, b]) if b.step == 0 => Some(a.plus(b)),
        (Op::Mul, _) => times(constant()?),
        (Op::Mad, &[a, b, c]) if a.step + b.step == 0 => Some(Progression::shared(a.zeros + b.zeros).plus(c)),
        (Op::Mad, &[_, _, c]) => Some(times(constant()?)?.plus(c)),
        (Op::Shl, _) => times(1u32.checked_shl(constant()?)?),
        (Op::Shr, &[a, _]) if is_word() => {
            (a.span()? <= constant()?).then_some(Progression::shared(a.zeros.saturating_sub(constant()?)))
        }
        (Op::And, &[a, _]) if is_word() => {
            let (mask, stepped) = (constant()?, (1 << a.span()?) - 1);
            let zeros = a.zeros.max((mask & !stepped).trailing_zeros());
            let step = if mask & stepped == stepped { a.step } else { 0 };
            (step == a.step || mask & stepped == 0).then_some(Progression { step, zeros })
        }
        (Op::Or | Op::Xor, &[a, b]) if is_word() && a.step.min(b.step) == 0 => a.plus(b).span().map(|_| a.plus(b)),
        _ => None,
    }
}
