//! A kernel on a device, with its attributes.

use std::sync::atomic::{AtomicI32, Ordering};

use cache::Variant;
use once_cell::sync::OnceCell;

use super::program::{Code, Program};
use crate::base::limits::{DEFAULT_SHARED_LIMIT, MAX_THREADS};
use crate::gpu::{Gpu, driver};
use crate::prelude::*;

/// The attributes that a program can set, from `FIRST_SETTING` on.
pub struct Settings([AtomicI32; SETTING_COUNT]);

/// The settings of a library's kernels: by kernel index, then by device ordinal. Functions inherit them.
pub struct LibrarySettings(Box<[OnceCell<Box<[Settings]>>]>);

/// A kernel on a device, as both a `CUfunction` and a `CUkernel` give it.
#[derive(Clone, Copy)]
pub struct KernelView<'a> {
    pub program: &'a Program,
    pub index: usize,
    pub device: &'static Gpu,
    pub settings: &'a Settings,
    pub inherited: Option<&'a Settings>,
}

const FIRST_SETTING: u32 = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES.0;
const SETTING_COUNT: usize = (CU_FUNC_ATTRIBUTE_MAX.0 - FIRST_SETTING) as usize;
const UNSET: i32 = i32::MIN;

impl Settings {
    pub fn new() -> Self {
        Self([const { AtomicI32::new(UNSET) }; SETTING_COUNT])
    }

    fn slot(&self, attribute: CUfunction_attribute) -> Option<&AtomicI32> {
        self.0.get(attribute.0.checked_sub(FIRST_SETTING)? as usize)
    }

    #[inline]
    fn get(&self, attribute: CUfunction_attribute) -> Option<i32> {
        Some(self.slot(attribute)?.load(Ordering::Relaxed)).filter(|&value| value != UNSET)
    }
}

impl LibrarySettings {
    pub fn new(program: &Program) -> Self {
        Self(program.info().kernels.iter().map(|_| OnceCell::new()).collect())
    }

    /// A kernel's settings, if the program has ever asked for them.
    #[inline]
    pub fn existing(&self, index: usize, device: &Gpu) -> Option<&Settings> {
        Some(&self.0[index].get()?[device.ordinal as usize])
    }

    pub fn of(&self, index: usize, device: &Gpu) -> Result<&Settings> {
        let devices = &driver::get()?.devices;
        Ok(&self.0[index].get_or_init(|| devices.iter().map(|_| Settings::new()).collect())[device.ordinal as usize])
    }
}

impl<'a> KernelView<'a> {
    #[inline]
    pub fn info(self) -> &'a ptx::KernelInfo {
        &self.program.info().kernels[self.index]
    }

    #[inline(always)]
    pub fn code(self) -> Result<&'a Arc<Code>> {
        self.variant(&Variant::default())
    }

    /// Whether blocks of so many threads are beyond the general variant.
    #[inline(always)]
    pub fn needs_large_blocks(self, threads: u32) -> bool {
        threads > Variant::SMALL_BLOCK && Variant::starts_small(self.info())
    }

    /// The general variant, or the nearest that can run such blocks.
    #[inline(always)]
    pub fn code_for(self, threads: u32) -> Result<&'a Arc<Code>> {
        match self.needs_large_blocks(threads) {
            true => self.variant(&Variant { large_blocks: true, ..Variant::default() }),
            false => self.code(),
        }
    }

    #[inline(always)]
    pub fn variant(self, variant: &Variant) -> Result<&'a Arc<Code>> {
        self.program.code(self.index, self.device, variant)
    }

    pub fn outline(self) -> Result<ptx::Outline> {
        self.program.outline(self.index)
    }

    #[inline]
    fn setting(self, attribute: CUfunction_attribute) -> Option<i32> {
        self.settings.get(attribute).or_else(|| self.inherited?.get(attribute))
    }

    /// `.reqntid` does not lower it.
    #[inline]
    pub fn max_threads(self) -> u32 {
        let declared =
            self.info().max_threads.map_or(MAX_THREADS, |size| size.into_iter().fold(1, u32::saturating_mul));
        declared.min(MAX_THREADS)
    }

    #[inline]
    pub fn max_dynamic_shared(self, static_size: u32) -> u32 {
        let chosen = self.setting(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
        chosen.map_or(DEFAULT_SHARED_LIMIT.saturating_sub(static_size), |size| size as u32)
    }

    /// Only the registers and the local memory need the kernel's code.
    pub fn attribute(self, attribute: CUfunction_attribute) -> Result<i32> {
        let value = match attribute {
            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => self.outline().map(|_| self.max_threads())?,
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => self.outline()?.static_shared_size,
            CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => self.program.info().constant_size as u32,
            CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => self.code()?.resources.scratch,
            CU_FUNC_ATTRIBUTE_NUM_REGS => self.code()?.resources.vgprs.clamp(1, 255),
            // CUB picks its launch shapes by it, and the kernel is compiled for the shapes of its own PTX.
            CU_FUNC_ATTRIBUTE_PTX_VERSION => self.program.info().target,
            CU_FUNC_ATTRIBUTE_BINARY_VERSION => driver::get()?.capability.architecture(),
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                self.max_dynamic_shared(self.outline()?.static_shared_size)
            }
            CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => {
                return Ok(self.setting(attribute).unwrap_or(CU_SHAREDMEM_CARVEOUT_DEFAULT));
            }
            other if other < CU_FUNC_ATTRIBUTE_MAX => return Ok(self.setting(other).unwrap_or(0)),
            _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
        };
        Ok(value as i32)
    }

    pub fn set_attribute(self, attribute: CUfunction_attribute, value: i32) -> Result {
        let range = match attribute {
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                0..=self.device.promised_shared_memory as i32 - self.outline()?.static_shared_size as i32
            }
            CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => {
                CU_SHAREDMEM_CARVEOUT_DEFAULT..=CU_SHAREDMEM_CARVEOUT_MAX_SHARED
            }
            CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE => 0..=2,
            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH
            | CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT
            | CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH
                if value > 1 =>
            {
                let text = "a cluster of more than one block needs hardware that AMD's GPUs lack";
                return Err(Error::new(CUDA_ERROR_INVALID_VALUE, text));
            }
            _ => 0..=1,
        };
        let slot = self.settings.slot(attribute).filter(|_| attribute != CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
        slot.filter(|_| range.contains(&value)).ok_or(CUDA_ERROR_INVALID_VALUE)?.store(value, Ordering::Relaxed);
        Ok(())
    }
}
