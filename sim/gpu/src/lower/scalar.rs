//! Lowers scalar instructions, which include all that end a block.

use isa::decode::operand::Operand;
use isa::decode::scalar::Scalar;
use isa::lanes::Type;
use isa::meaning::scalar::{Alu, Behavior, Condition, Field, MOVE, System, Tested};
use isa::registers::{EXEC, ScalarInput, Slots, TEMPORARY, VCC};

use super::{Exit, Lowering, OtherStep, ScalarStep, Step, fault, scalar_input};
use crate::FaultKind;

/// `llvm.debugtrap`, which does nothing without a debugger.
const DEBUG_TRAP: u8 = 3;

/// The messages that need no action.
const INTERRUPT: u8 = 1;
const DEALLOCATE_VGPRS: u8 = 3;

impl Lowering {
    pub(super) fn scalar(&mut self, instruction: Scalar, word: u32) -> Option<Exit> {
        let first = instruction.input(0, self.wave);
        let branch_target = self.block.next_pc.wrapping_add_signed(4 * i64::from(first.constant as i32));
        match instruction.opcode.behavior {
            Behavior::Alu(alu) => self.alu(&instruction, alu),
            Behavior::Nothing => {}
            Behavior::Fence => self.push(OtherStep::Fence),
            Behavior::Branch(condition) => return Some(self.branch(condition, branch_target)),
            Behavior::Link => return self.link(&instruction, branch_target),
            Behavior::End => return Some(Exit::End),
            Behavior::Barrier => return Some(Exit::Barrier),
            Behavior::Sleep => return Some(Exit::Sleep),
            Behavior::Trap if first.constant as u8 == DEBUG_TRAP => {}
            Behavior::Trap => return Some(fault(FaultKind::Trap { id: first.constant as u8 })),
            Behavior::CodeEnd => return Some(fault(FaultKind::IllegalInstruction { word })),
            // The host polls for what an interrupt announces.
            Behavior::System(System::Message) if matches!(first.constant as u8, INTERRUPT | DEALLOCATE_VGPRS) => {}
            Behavior::System(system) => {
                self.push(OtherStep::System { pc: self.block.last_pc, system, instruction });
                // What follows may need lowering for another denormal mode.
                return matches!(system, System::SetRegister | System::SetMode(4)).then_some(Exit::Next);
            }
        }
        None
    }

    fn alu(&mut self, instruction: &Scalar, alu: Alu) {
        let wave = self.wave;
        let result = instruction.opcode.result.unwrap_or(Type::I32);
        let mut inputs = [0, 1].map(|position| instruction.input(position, wave));
        if let Alu::SaveExec(_) | Alu::WriteExec(_) = alu {
            inputs[1] = scalar_input(Operand::Sgpr(EXEC), result, wave);
        }
        let result_bits = 32 * result.registers(wave);
        let bits = result_bits.max(32 * instruction.type_of(0).registers(wave));
        self.block.steps.push(Step::Scalar(ScalarStep {
            alu,
            inputs,
            output: instruction.output(wave),
            bits,
            result_bits,
        }));
    }

    pub(super) fn move_scalar(&mut self, from: ScalarInput, output: Slots) {
        let inputs = [from, ScalarInput::constant(0)];
        self.block.steps.push(Step::Scalar(ScalarStep { alu: MOVE, inputs, output, bits: 64, result_bits: 64 }));
    }

    fn branch(&self, condition: Condition, target: u64) -> Exit {
        let (tested, if_zero) = match condition {
            Condition::Always => return Exit::Jump(ScalarInput::constant(target)),
            Condition::Never => return Exit::Next,
            Condition::Zero(tested) => (tested, true),
            Condition::NotZero(tested) => (tested, false),
        };
        let operand = match tested {
            Tested::Scc => Operand::Scc,
            Tested::Vcc => Operand::Sgpr(VCC),
            Tested::Exec => Operand::Sgpr(EXEC),
        };
        Exit::Branch { tested: scalar_input(operand, Type::Mask, self.wave), if_zero, target }
    }

    fn link(&mut self, instruction: &Scalar, branch_target: u64) -> Option<Exit> {
        let target = instruction.opcode.sources.first().map(|field| match field {
            Field::Immediate(_) => ScalarInput::constant(branch_target),
            _ => {
                // The return address may replace the target.
                let copy = ScalarInput::slots(TEMPORARY, TEMPORARY + 1);
                self.move_scalar(instruction.input(0, self.wave), copy.slots);
                copy
            }
        });
        if instruction.result.is_some() {
            self.move_scalar(ScalarInput::constant(self.block.next_pc), instruction.output(self.wave));
        }
        target.map(Exit::Jump)
    }
}
