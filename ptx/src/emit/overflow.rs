//! Shared memory past the GPU's own, in a variant of a kernel that keeps it in global memory.
//!
//! Addresses stay those of one large shared memory. Each access turns its address into a generic one of the right place.

use super::Emitter;
use crate::abi::{Hidden, SharedOverflow};
use crate::ir::{Space, Special};
use crate::llvm::{Builder, I1, I32, I64, IntoVal, Ty, Val};
use crate::runtime;

impl Emitter<'_> {
    /// Runs at the start of every function. A kernel first takes a slot for its block.
    pub fn find_overflow(&mut self) {
        let Some(SharedOverflow { border, slot_size }) = self.module.options.shared_overflow else { return };
        if self.function.is_kernel {
            let pool = self.hidden(Hidden::OverflowPool, I64, 0);
            let first = self.add(pool, i64::from(SharedOverflow::FLAGS_SIZE) - i64::from(border));
            let slots = self.mul(self.special(Special::SmCount), SharedOverflow::SLOTS_PER_MULTIPROCESSOR);
            self.routine("claim_overflow", &[pool, first, slots, slot_size.of(I32)]);
        }
        let source = &self.module.linked.sources[self.function.position.unit];
        if !(source.is_runtime && source.unit.name == runtime::OVERFLOW) {
            self.overflow = Some((border, self.routine("overflow_start", &[])[0]));
        }
    }

    /// The pointer through which to access what the program's pointer points to.
    pub fn reach(&self, pointer: Val) -> Val {
        let Some((border, start)) = self.overflow else { return pointer };
        let generic = self.target.pointer(Space::Generic);
        let (is_shared, shared) = match pointer.ty {
            ty if ty == generic => {
                let narrow = self.target.narrow_address(self, self.bits(pointer), Space::Shared);
                (self.target.is_in(self, pointer, Space::Shared), narrow)
            }
            ty if ty == self.target.pointer(Space::Shared) => (true.of(I1), pointer),
            _ => return pointer,
        };
        let address = self.bits(shared);
        let moved = self.cast("inttoptr", self.add(start, self.unsigned(address, I64)), generic);
        self.select(self.and(is_shared, self.uge(address, border)), moved, self.cast("addrspacecast", pointer, generic))
    }

    /// Takes the place of the builder's.
    pub fn load(&self, ty: Ty, pointer: Val, align: u32) -> Val {
        Builder::load(self, ty, self.reach(pointer), align)
    }

    /// Takes the place of the builder's.
    pub fn store(&self, value: Val, pointer: Val, align: u32) {
        Builder::store(self, value, self.reach(pointer), align);
    }
}
