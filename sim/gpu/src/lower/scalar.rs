//! Lowers scalar instructions, which include all that end a block.

use isa::decode::operand::Operand;
use isa::decode::scalar::Scalar;
use isa::decode::vector::Vector;
use isa::lanes::Type;
use isa::meaning::alu::{Alu, Plain, ScalarCall};
use isa::meaning::scalar::{Behavior, Condition, Counter, Field, Indexing, MOVE, System, Tested};
use isa::meaning::vector::{Trait, VectorOpcode};
use isa::registers::{EXEC, M0, SINK, ScalarInput, Slots, TEMPORARY, VCC};

use super::{Exit, Lowering, OtherStep, Step, Target, fault, scalar_input, sites, unsupported};
use crate::FaultKind;

/// `llvm.debugtrap`, which does nothing without a debugger.
const DEBUG_TRAP: u8 = 3;

const WORKGROUP_BARRIER: i16 = -1;

/// The messages that need no action.
const INTERRUPT: u8 = 1;
const DEALLOCATE_VGPRS: u8 = 3;

impl Lowering {
    pub(super) fn scalar(&mut self, instruction: Scalar, word: u32) -> Option<Exit> {
        let first = instruction.input(0, self.wave);
        let branch_target = self.block.next_pc.wrapping_add_signed(4 * i64::from(first.constant as i32));
        match instruction.opcode.behavior {
            Behavior::Alu(alu) => self.alu(&instruction, alu),
            Behavior::Float(operation, select) => self.float(&instruction, operation, select),
            Behavior::Nothing | Behavior::Pause => {}
            Behavior::SetPriority => self.push(OtherStep::SetPriority(first.constant & 3 != 0)),
            Behavior::Wait(_) => self.wait(&instruction),
            Behavior::Indexing(indexing) => self.index(&instruction, indexing),
            Behavior::BarrierSignal | Behavior::BarrierWait if first.constant as i16 != WORKGROUP_BARRIER => {
                return Some(unsupported(instruction.opcode.name, "only the workgroup's one barrier is modelled"));
            }
            Behavior::BarrierSignal => self.push(OtherStep::BarrierSignal),
            Behavior::BarrierWait => return Some(Exit::BarrierWait),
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
                return matches!(system, System::SetRegister | System::SetMode(4)).then_some(Exit::NewMode);
            }
        }
        None
    }

    fn alu(&mut self, instruction: &Scalar, alu: Alu) {
        let wave = self.wave;
        let result = instruction.opcode.result.unwrap_or(Type::I32);
        let mut inputs = [0, 1].map(|position| instruction.input(position, wave));
        if alu.writes_exec() {
            inputs[1] = scalar_input(Operand::Sgpr(EXEC), result, wave);
        }
        let result_bits = 32 * result.registers(wave);
        let bits = result_bits.max(32 * instruction.type_of(0).registers(wave));
        self.run_alu(alu, ScalarCall { inputs, output: instruction.output(wave), bits, result_bits });
    }

    fn float(&mut self, instruction: &Scalar, operation: &'static VectorOpcode, select: u8) {
        let result = instruction.result.map(Operand::Sgpr);
        let mut vector = Vector::plain(operation, result, instruction.sources.clone());
        vector.sources.extend(result.filter(|_| operation.has(Trait::Accumulates)));
        vector.modifiers.select = select;
        self.one_lane(&vector);
    }

    /// Once its stores are complete, other workgroups see them, unless the machine also needs a write-back.
    fn wait(&mut self, instruction: &Scalar) {
        let Target { machine, checks_hazards } = self.target;
        let releases = |&(counter, count): &(Counter, u32)| match counter {
            Counter::Store => true,
            // CDNA counts stores with loads. Only the caches of the checks need to know, and such waits are many.
            Counter::Load => machine.is_cdna() && !machine.needs_write_back && checks_hazards && count < 63,
            _ => false,
        };
        if instruction.waits(machine).iter().any(releases) {
            self.push(OtherStep::Release);
        }
    }

    fn index(&mut self, instruction: &Scalar, indexing: Indexing) {
        let [index, operands] = [0, 1].map(|position| instruction.input(position, self.wave));
        let alu: Alu = match indexing {
            Indexing::Off => return self.indexing = None,
            Indexing::SetIndex => &Plain(|x| x.old & !0xff | x.a & 0xff),
            Indexing::On => {
                self.indexing = Some(operands.constant as u8 & 15);
                &Plain(|x| x.old & !0xf0ff | x.a & 0xff | (x.b & 15) << 12)
            }
        };
        let output = Slots { low: M0, high: SINK };
        self.run_alu(alu, ScalarCall { inputs: [index, operands], output, bits: 32, result_bits: 32 });
    }

    pub(super) fn move_scalar(&mut self, from: ScalarInput, output: Slots) {
        let inputs = [from, ScalarInput::constant(0)];
        self.run_alu(MOVE, ScalarCall { inputs, output, bits: 64, result_bits: 64 });
    }

    fn run_alu(&mut self, alu: Alu, call: ScalarCall) {
        self.block.steps.push(Step::Scalar { site: sites::OF_SCALARS.of(alu), alu, call });
    }

    fn branch(&self, condition: Condition, target: u64) -> Exit {
        let (tested, if_zero) = match condition {
            Condition::Always => return Exit::Branch { tested: ScalarInput::constant(0), if_zero: true, target },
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
