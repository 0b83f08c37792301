//! Proves that an access moves the same way in each round of a loop. It then looks at no place twice, and so waits for none.

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Function, Instruction, Mod, Op, Operand, RegisterId};

/// An address is followed back through this many instructions.
const MAX_STEPS: usize = 12;
/// A larger factor might soon wrap round.
const MAX_FACTOR: u64 = 1 << 16;

/// A block, and an index into its instructions.
pub type Site = (BlockId, usize);

/// What is known of one loop.
pub struct Rounds<'r> {
    pub function: &'r Function,
    /// The instructions of the loop that write each register.
    pub definitions: &'r FxHashMap<RegisterId, Vec<Site>>,
    pub is_in_every_round: &'r dyn Fn(BlockId) -> bool,
}

impl Rounds<'_> {
    pub fn moves_on(&self, access: Site) -> bool {
        self.counter_of(access).is_some_and(|cycle| {
            let mut steps = cycle.iter().map(|site| self.at(*site)).filter(|one| one.form.op != Op::Mov);
            let is_step = |one: &Instruction| {
                matches!(one.form.op, Op::Add | Op::Sub) && one.inputs[1].immediate().is_some_and(|step| step != 0)
            };
            cycle.iter().all(|(block, _)| (self.is_in_every_round)(*block))
                && steps.next().is_some_and(is_step)
                && steps.next().is_none()
        })
    }

    fn at(&self, (block, index): Site) -> &Instruction {
        &self.function.blocks[block].instructions[index]
    }

    /// The instructions that carry one value from round to round, if the address is a multiple of that plus a constant.
    fn counter_of(&self, access: Site) -> Option<Vec<Site>> {
        let (mut register, mut chain) = (self.at(access).inputs.first()?.register()?, Vec::new());
        for _ in 0..MAX_STEPS {
            let &[site] = &self.definitions.get(&register)?[..] else { return None };
            if let Some(start) = chain.iter().position(|seen| *seen == site) {
                return Some(chain.split_off(start));
            }
            // Otherwise the value might be left from an earlier round.
            let user = chain.last().unwrap_or(&access);
            if !(site.0 == user.0 && site.1 < user.1 || (self.is_in_every_round)(site.0)) {
                return None;
            }
            chain.push(site);
            register = self.scaled_input(self.at(site))?;
        }
        None
    }

    /// The only input that changes in the loop, if the result is a multiple of it plus a constant.
    fn scaled_input(&self, one: &Instruction) -> Option<RegisterId> {
        let changes = |input: &Operand| input.registers().any(|register| self.definitions.contains_key(&register));
        let mut changing = one.inputs.iter().enumerate().filter(|(_, input)| changes(input));
        let (index, input) = changing.next().filter(|_| changing.next().is_none())?;
        let is_whole =
            one.form.types.iter().all(|ty| matches!(ty.bits(), 32 | 64) && ty.lanes() == 1 && !ty.is_float())
                && one.outputs[0].parts.len() == 1
                && one.form.which(&[Mod::Sat, Mod::Hi]).is_none();
        let constant = one.inputs.get(1).and_then(Operand::immediate);
        let is_linear = match one.form.op {
            Op::Mov | Op::Cvt | Op::Cvta | Op::Add | Op::Sub => true,
            Op::Mad if index == 2 => true,
            Op::Mul | Op::Mad => constant.is_some_and(|factor| (1..=MAX_FACTOR).contains(&factor)),
            Op::Shl => constant.is_some_and(|count| count <= MAX_FACTOR.ilog2().into()),
            _ => false,
        };
        input.register().filter(|_| is_whole && is_linear)
    }
}
