//! The kinds of scalar operations, by their effect on SCC and EXEC. Results are cut to the destination's width.

use crate::registers::{EXEC, Registers, SCC, SINK, ScalarInput, Slots};

pub type Alu = &'static dyn Operation;

pub trait Operation: Sync {
    fn run(&self, registers: &mut Registers, call: &ScalarCall);

    fn writes_exec(&self) -> bool {
        false
    }
}

/// Where an operation finds its operands.
#[derive(Clone, Copy)]
pub struct ScalarCall {
    pub inputs: [ScalarInput; 2],
    pub output: Slots,
    /// The width of the widest operand, and of the result.
    pub bits: u8,
    pub result_bits: u8,
}

/// The inputs of a scalar operation, zero-extended.
pub struct Inputs {
    pub a: u64,
    pub b: u64,
    /// What the destination holds.
    pub old: u64,
    pub scc: bool,
    /// The width of the widest operand: 32 or 64.
    pub bits: u32,
}

/// Leaves SCC alone.
pub struct Plain<F: Fn(&Inputs) -> u64>(pub F);
/// Sets SCC if the result is not zero.
pub struct NonZero<F: Fn(&Inputs) -> u64>(pub F);
/// Returns SCC beside the result.
pub struct Flagged<F: Fn(&Inputs) -> (u64, bool)>(pub F);
/// Returns SCC alone.
pub struct Test<F: Fn(&Inputs) -> bool>(pub F);
/// Takes EXEC as `b` and replaces it. The destination gets the old EXEC.
pub struct SaveExec<F: Fn(&Inputs) -> u64>(pub F);
/// The same, but the destination gets the new EXEC.
pub struct WriteExec<F: Fn(&Inputs) -> u64>(pub F);

impl ScalarCall {
    #[inline(always)]
    fn read(&self, registers: &Registers) -> Inputs {
        Inputs {
            a: registers.read(self.inputs[0]),
            b: registers.read(self.inputs[1]),
            old: self.cut(registers.read(ScalarInput { slots: self.output, constant: 0 })),
            scc: registers.scalar(SCC) != 0,
            bits: self.bits.into(),
        }
    }

    #[inline(always)]
    fn cut(&self, value: u64) -> u64 {
        if self.result_bits == 64 { value } else { value & 0xffff_ffff }
    }

    #[inline(always)]
    fn write(&self, registers: &mut Registers, result: u64, scc: bool) {
        registers.write(self.output, result);
        registers.set_scalar(SCC, scc.into());
    }

    /// Returns the new EXEC.
    #[inline(always)]
    fn replace_exec(&self, registers: &mut Registers, exec: u64) -> u64 {
        registers.write(Slots { low: EXEC, high: if self.result_bits == 64 { EXEC + 1 } else { SINK } }, exec);
        self.cut(exec)
    }
}

impl<F: Fn(&Inputs) -> u64 + Sync> Operation for Plain<F> {
    fn run(&self, registers: &mut Registers, call: &ScalarCall) {
        registers.write(call.output, self.0(&call.read(registers)));
    }
}

impl<F: Fn(&Inputs) -> u64 + Sync> Operation for NonZero<F> {
    fn run(&self, registers: &mut Registers, call: &ScalarCall) {
        let result = call.cut(self.0(&call.read(registers)));
        call.write(registers, result, result != 0);
    }
}

impl<F: Fn(&Inputs) -> (u64, bool) + Sync> Operation for Flagged<F> {
    fn run(&self, registers: &mut Registers, call: &ScalarCall) {
        let (result, scc) = self.0(&call.read(registers));
        call.write(registers, result, scc);
    }
}

impl<F: Fn(&Inputs) -> bool + Sync> Operation for Test<F> {
    fn run(&self, registers: &mut Registers, call: &ScalarCall) {
        registers.set_scalar(SCC, self.0(&call.read(registers)).into());
    }
}

impl<F: Fn(&Inputs) -> u64 + Sync> Operation for SaveExec<F> {
    fn run(&self, registers: &mut Registers, call: &ScalarCall) {
        let inputs = call.read(registers);
        let exec = call.replace_exec(registers, self.0(&inputs));
        call.write(registers, inputs.b, exec != 0);
    }

    fn writes_exec(&self) -> bool {
        true
    }
}

impl<F: Fn(&Inputs) -> u64 + Sync> Operation for WriteExec<F> {
    fn run(&self, registers: &mut Registers, call: &ScalarCall) {
        let exec = call.replace_exec(registers, self.0(&call.read(registers)));
        call.write(registers, exec, exec != 0);
    }

    fn writes_exec(&self) -> bool {
        true
    }
}
