//! Keeps LLVM's time linear in the length of a function.
//!
//! Several of its passes are quadratic in the length of a block. So long blocks are cut, and so are long chains of
//! arithmetic, since it would gather a whole chain in the block that uses the result.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Emitter;
use crate::ir::{Function, Instruction, RegisterId};
use crate::llvm::Val;

const LONGEST_BLOCK: usize = 512;
const LONGEST_CHAIN: u32 = 128;
/// The chains of a shorter function are left whole.
const LONG_FUNCTION: usize = 3072;
/// A function with no more than this is left whole, since cuts cost registers. It counts instructions of arithmetic.
const LIGHT_FUNCTION: u32 = 4096;
/// What each other instruction counts as: LLVM compares them all with each other.
const WEIGHT_OF_OTHERS: u32 = 16;

pub struct Pacing {
    cuts_chains: bool,
    /// For each register, the length of the chain that ends in it.
    chains: FxHashMap<RegisterId, u32>,
    /// The results since the last cut that nothing has read yet.
    loose_ends: BTreeSet<RegisterId>,
}

impl Pacing {
    pub fn of(function: &Function) -> Option<Self> {
        let weights = function.instructions().map(|one| if one.form.op.is_arithmetic() { 1 } else { WEIGHT_OF_OTHERS });
        let cuts_chains = function.instructions().nth(LONG_FUNCTION).is_some();
        let pacing = Self { cuts_chains, chains: FxHashMap::default(), loose_ends: BTreeSet::new() };
        (weights.sum::<u32>() > LIGHT_FUNCTION).then_some(pacing)
    }

    /// `index` is the instruction's place in its block.
    pub fn follow(&mut self, e: &Emitter, one: &Instruction, index: usize) {
        if index == 0 {
            self.loose_ends.clear();
        }
        let length = one.reads().filter_map(|register| self.chains.get(&register)).max().map_or(1, |it| it + 1);
        one.reads().for_each(|register| _ = self.loose_ends.remove(&register));
        let can_hold = one.form.op.is_arithmetic();
        for register in one.writes() {
            let can_hold = can_hold && matches!(e.register_type(register).bits(), 32 | 64);
            self.chains.insert(register, length);
            if can_hold && self.cuts_chains && length >= LONGEST_CHAIN {
                self.hold(e, register);
            } else if can_hold && e.is_read[register] {
                self.loose_ends.insert(register);
            }
        }
        if index % LONGEST_BLOCK == LONGEST_BLOCK - 1 {
            // Else the arithmetic moves past the cut, and all that was loaded for it stays in registers.
            std::mem::take(&mut self.loose_ends).into_iter().for_each(|end| self.hold(e, end));
            e.target.end_block(e);
        }
    }

    /// A long chain goes on from a copy in a vector register: LLVM takes cubic time to decide whether one should be scalar.
    fn hold(&mut self, e: &Emitter, register: RegisterId) {
        let value = e.register(register);
        if self.chains.insert(register, 0) < Some(LONGEST_CHAIN) || value.ty.is_pointer() {
            return e.target.hold(e, value);
        }
        let words: Vec<_> = e.split(value, 32).into_iter().map(|word| e.target.pin(e, word)).collect();
        e.set_register(register, e.join(&words));
    }
}

/// LLVM knows that a kernel's arguments can always be read, and hoists every load of them out of loops and branches. Those that
/// the scalar registers cannot hold are then spilled, and live through the whole kernel. So it is not told of so many.
pub fn arguments(e: &Emitter) -> Val {
    const MOST_IN_REGISTERS: u32 = 512;
    if e.module.kernel.parameter_size > MOST_IN_REGISTERS { e.target.hide_uniform(e, e.arguments) } else { e.arguments }
}

/// At each square of an integer, LLVM looks through all the branches that lead there. Where they are many, it sees none.
pub fn second_factor_of_square(e: &Emitter, value: Val) -> Val {
    const MANY_BLOCKS: usize = 256;
    if e.function.blocks.len() < MANY_BLOCKS || value.ty.bits() < 32 {
        return value;
    }
    let words: Vec<_> = e.split(value, 32).into_iter().map(|word| e.target.hide(e, word)).collect();
    e.bitcast(e.vector(&words), value.ty)
}
