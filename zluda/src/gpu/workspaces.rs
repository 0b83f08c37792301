//! Memory that all the kernels of a device share. Each piece is allocated and cleared when a launch first needs it.

use once_cell::sync::OnceCell;
use ptx::abi::{MULTIPROCESSOR_TABLE_SIZE, SharedOverflow};

use super::device::{Gpu, PerGpu};
use super::private::Private;
use crate::prelude::*;

static MULTIPROCESSOR_TABLES: PerGpu<OnceCell<Private>> = PerGpu::new();
static OVERFLOW_POOLS: PerGpu<OnceCell<Private>> = PerGpu::new();

impl Gpu {
    /// The address of the table in which kernels number the multiprocessors.
    pub fn multiprocessor_table(&'static self) -> Result<u64> {
        self.workspace(&MULTIPROCESSOR_TABLES, MULTIPROCESSOR_TABLE_SIZE)
    }

    /// How a block gets more shared memory than the hardware has.
    pub fn shared_overflow(&self) -> SharedOverflow {
        /// For the compiler's own variables, and for alignment.
        const SLACK: u32 = 4 << 10;
        SharedOverflow {
            border: self.shared_memory,
            slot_size: self.promised_shared_memory - self.shared_memory + SLACK,
        }
    }

    pub fn overflow_pool(&'static self) -> Result<u64> {
        self.workspace(&OVERFLOW_POOLS, self.shared_overflow().pool_size(self.multiprocessors))
    }

    fn workspace(&'static self, pieces: &PerGpu<OnceCell<Private>>, size: usize) -> Result<u64> {
        let cleared = || Private::new(self, size).and_then(|memory| memory.clear(size).map(|()| memory));
        Ok(pieces.of(self).get_or_try_init(cleared)?.address())
    }
}
