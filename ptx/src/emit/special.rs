//! Special registers.

use super::Emitter;
use crate::abi::Hidden;
use crate::ir::Special;
use crate::llvm::{I1, I32, I64, IntoVal, Val};
use crate::target::Seating;

impl Emitter<'_> {
    /// The value at its own width.
    pub fn special(&self, special: Special) -> Val {
        let along = |kind, axis: u8| self.hidden(kind, I32, 4 * u32::from(axis));
        let from_bit = |value, bit: u8| self.lshr(value, u32::from(bit));
        match special {
            Special::Tid(axis) => self.thread_index(axis),
            Special::Ntid(axis) => self.block_size(axis),
            Special::Ctaid(0) if self.module.options.splits_grid => {
                self.add(self.target.block_index(self, 0), along(Hidden::BlockOffset, 0))
            }
            Special::Ctaid(axis) => self.target.block_index(self, axis),
            Special::Nctaid(axis) => along(Hidden::GridSize, axis),
            Special::LaneId => self.lane(),
            Special::LaneMask { below, own, above } => {
                let bit = self.shl(1, self.lane());
                let parts = [(below, self.sub(bit, 1)), (own, bit), (above, self.shl(-2, self.lane()))];
                parts.into_iter().filter(|part| part.0).fold(0.of(I32), |mask, part| self.or(mask, part.1))
            }
            Special::WarpId => {
                let outward =
                    |inner, axis| self.add(self.mul(inner, self.block_size(axis)), self.special(Special::Tid(axis)));
                self.lshr([1, 0].into_iter().fold(self.special(Special::Tid(2)), outward), 5)
            }
            Special::SmId => {
                let (table, count) = (self.hidden(Hidden::MultiprocessorTable, I64, 0), self.special(Special::SmCount));
                self.routine("multiprocessor_number", &[self.target.place(self), table, count])[0]
            }
            Special::SmCount => self.hidden(Hidden::MultiprocessorCount, I32, 0),
            Special::GridId => self.hidden(Hidden::GridId, I64, 0),
            Special::Clock(bit) => from_bit(self.target.cycles(self), bit),
            Special::GlobalTimer(bit) => from_bit(self.target.nanoseconds(self), bit),
            Special::GridWorkspace(bit) => from_bit(self.hidden(Hidden::GridWorkspace, I64, 0), bit),
            Special::DynamicSharedSize => self.hidden(Hidden::DynamicSharedSize, I32, 0),
            Special::TotalSharedSize => {
                self.add(self.special(Special::DynamicSharedSize), self.module.program.static_shared_size)
            }
            Special::IsExplicitCluster => {
                let directives = &self.module.linked.functions[self.module.program.kernel().id].syntax.directives;
                directives
                    .iter()
                    .any(|directive| matches!(directive.name, "reqnctapercluster" | "explicitcluster"))
                    .of(I1)
            }
            Special::Family => self.hidden(Hidden::Family, I64, 0),
            Special::Services => self.hidden(Hidden::Services, I64, 0),
        }
    }

    fn thread_index(&self, axis: u8) -> Val {
        let (seating, unseated) = (self.target.seating(), |axis| self.target.thread_index(self, axis));
        if seating == Seating::IN_ORDER {
            return unseated(axis);
        }
        let mut indices = [self.or(self.and(unseated(0), !31), self.lane()), unseated(1), unseated(2)];
        if let Some(unit) = self.target.mma_unit().filter(|unit| unit.hardware.warps() == 2) {
            // The thread may belong to the warp before or after, which may be in another row.
            let mut carry = self.sub(self.lshr(unit.thread(self), 5), self.lshr(unit.lane(self), 5));
            for (own, step) in (0..=axis).zip([32, 1, 1]) {
                let (index, size) = (&mut indices[usize::from(own)], self.block_size(own));
                let moved = self.add(*index, self.mul(carry, step));
                carry = self.select(self.ult(moved, size), 0, carry);
                *index = self.sub(moved, self.mul(carry, size));
                self.call_void("llvm.assume", &[self.ult(*index, 1024)]);
            }
        }
        indices[usize::from(axis)]
    }

    pub fn lane(&self) -> Val {
        self.target.lane(self)
    }

    pub fn block_size(&self, axis: u8) -> Val {
        match self.module.kernel.required_threads {
            Some(size) => size[usize::from(axis)].of(I32),
            None => self.hidden(Hidden::BlockSize, I32, 4 * u32::from(axis)),
        }
    }
}
