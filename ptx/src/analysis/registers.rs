//! Where registers are written and read.

use crate::ir::{Function, Instruction, Operand, Terminator};

/// For each register, whether some block reads it before writing it. The others need no stack slot.
pub fn carried_registers(function: &Function) -> Vec<bool> {
    let mut is_carried = vec![false; function.registers.len()];
    let mut last_written_in = vec![None; function.registers.len()];
    for id in function.block_ids() {
        let block = &function.blocks[id];
        for instruction in &block.instructions {
            instruction.reads().for_each(|register| is_carried[register] |= last_written_in[register] != Some(id));
            instruction.writes().for_each(|register| last_written_in[register] = Some(id));
        }
        let returned =
            function.results.iter().filter(|_| block.terminator == Terminator::Return).flat_map(Operand::registers);
        returned
            .chain(block.terminator.condition())
            .for_each(|register| is_carried[register] |= last_written_in[register] != Some(id));
    }
    is_carried
}

/// For each register, whether anything reads it.
pub fn read_registers(function: &Function) -> Vec<bool> {
    read_counts(function).into_iter().map(|count| count > 0).collect()
}

/// For each register, how many places read it. Being a result is one.
pub fn read_counts(function: &Function) -> Vec<u32> {
    let mut counts = vec![0; function.registers.len()];
    let results = function.results.iter().flat_map(|result| result.registers());
    let conditions = function.blocks.iter().filter_map(|block| block.terminator.condition());
    for register in function.instructions().flat_map(|one| one.reads()).chain(results).chain(conditions) {
        counts[register] += 1;
    }
    counts
}

/// For each register, how many places give it a value. Being a parameter is one.
pub fn definition_counts(function: &Function) -> Vec<u32> {
    let mut counts = vec![0; function.registers.len()];
    let parameters = function.parameters.iter().flat_map(Operand::registers);
    parameters.chain(function.instructions().flat_map(Instruction::writes)).for_each(|register| counts[register] += 1);
    counts
}
