//! Keeps LLVM's time linear in the length of a function.
//!
//! Several of its passes are quadratic in the length of a block. So long blocks are cut, and so are long chains of
//! arithmetic, since it would gather a whole chain in the block that uses the result.

use rustc_hash::FxHashMap;

use super::Emitter;
use crate::ir::{Function, Instruction, Op, RegisterId};
use crate::llvm::Val;

const LONGEST_BLOCK: usize = 512;
const LONGEST_CHAIN: u32 = 128;
/// The chains of a shorter function are left whole.
const LONG_FUNCTION: usize = 1024;

pub struct Pacing {
    /// For each register, the length of the chain that ends in it.
    chains: Option<FxHashMap<RegisterId, u32>>,
}

impl Pacing {
    pub fn of(function: &Function) -> Self {
        Self { chains: function.instructions().nth(LONG_FUNCTION).map(|_| FxHashMap::default()) }
    }

    /// `index` is the instruction's place in its block.
    pub fn follow(&mut self, e: &Emitter, one: &Instruction, index: usize) {
        if let Some(chains) = &mut self.chains {
            let longest = one.reads().filter_map(|register| chains.get(&register)).max();
            // The sums of a product may be in the hardware's layout, and not in their registers.
            let length = longest.filter(|_| !matches!(one.form.op, Op::Mma | Op::WmmaMma)).map_or(1, |it| it + 1);
            for register in one.writes() {
                let is_cut = length >= LONGEST_CHAIN && matches!(e.register_type(register).bits(), 32 | 64);
                if is_cut {
                    e.target.hold(e, e.register(register));
                }
                chains.insert(register, if is_cut { 0 } else { length });
            }
        }
        if index % LONGEST_BLOCK == LONGEST_BLOCK - 1 {
            e.target.end_block(e);
        }
    }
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
