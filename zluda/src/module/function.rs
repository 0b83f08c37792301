//! Functions: a kernel in one context, with its attributes.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use cache::Variant;
use once_cell::sync::OnceCell;

use super::program::Program;
use super::{Code, Module};
use crate::device::Device;
use crate::driver;
use crate::launch::{DEFAULT_SHARED_LIMIT, MAX_THREADS, StoredLaunch};
use crate::prelude::*;
use ffi::{Object, Table};

pub struct Function {
    pub handle: CUfunction,
    pub module: Arc<Module>,
    index: usize,
    settings: Settings,
    /// Whether the program has asked for it, after which NVIDIA's driver calls it loaded.
    is_requested: AtomicBool,
    /// What the oldest launch calls have set.
    pub stored_launch: Mutex<StoredLaunch>,
}

/// The attributes that a program can set, from `FIRST_SETTING` on.
pub struct Settings([AtomicI32; SETTING_COUNT]);

/// The settings of a library's kernels: by kernel index, then by device ordinal. Functions inherit them.
pub struct LibrarySettings(Box<[OnceCell<Box<[Settings]>>]>);

/// A kernel on a device, as both a `CUfunction` and a `CUkernel` give it.
#[derive(Clone, Copy)]
pub struct KernelView<'a> {
    pub(super) program: &'a Program,
    pub(super) index: usize,
    pub device: &'static Device,
    pub(super) settings: &'a Settings,
    pub(super) inherited: Option<&'a Settings>,
}

const FIRST_SETTING: u32 = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES.0;
const SETTING_COUNT: usize = (CU_FUNC_ATTRIBUTE_MAX.0 - FIRST_SETTING) as usize;
const UNSET: i32 = i32::MIN;

pub(super) static FUNCTIONS: Table<Function> = Table::new();

impl Object for Function {
    type Handle = CUfunction;
    type Error = Error;
}

impl Settings {
    fn new() -> Self {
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

    pub fn of(&self, index: usize, device: &Device) -> Result<&Settings> {
        let devices = &driver::get()?.devices;
        Ok(&self.0[index].get_or_init(|| devices.iter().map(|_| Settings::new()).collect())[device.ordinal as usize])
    }
}

impl Function {
    pub(super) fn new(handle: CUfunction, module: Arc<Module>, index: usize) -> Self {
        let is_requested = AtomicBool::new(false);
        Self { handle, module, index, settings: Settings::new(), is_requested, stored_launch: Mutex::default() }
    }

    /// The function of a handle, which may also be a `CUkernel`. That is taken in `context`, or the current one.
    #[inline]
    pub fn resolve(handle: CUfunction, context: Option<&Arc<crate::context::Context>>) -> Result<Arc<Self>> {
        FUNCTIONS.get(handle).or_else(|_| super::kernel_function(CUkernel(handle.0), context))
    }

    /// The same, but it only lends the function.
    #[inline(always)]
    pub fn with<R>(
        handle: CUfunction,
        context: &Arc<crate::context::Context>,
        work: impl FnOnce(&Arc<Self>) -> Result<R>,
    ) -> Result<R> {
        let borrowed = FUNCTIONS.borrow(handle);
        let function = match &borrowed {
            Ok(function) => &**function,
            Err(_) => &super::kernel_function(CUkernel(handle.0), Some(context))?,
        };
        work(function)
    }

    pub fn get(handle: CUfunction) -> Result<Arc<Self>> {
        Self::resolve(handle, None)
    }

    #[inline]
    pub fn view(&self) -> KernelView<'_> {
        let (module, index) = (&self.module, self.index);
        let device = module.context.device;
        let inherited = module.library_settings.as_ref().and_then(|all| all.0[index].get());
        let inherited = inherited.map(|by_device| &by_device[device.ordinal as usize]);
        KernelView { program: &module.program, index, device, settings: &self.settings, inherited }
    }

    pub(super) fn note_requested(&self) {
        self.is_requested.store(true, Ordering::Relaxed);
    }
}

impl<'a> KernelView<'a> {
    #[inline]
    pub fn info(self) -> &'a ptx::KernelInfo {
        &self.program.info().kernels[self.index]
    }

    #[inline]
    pub fn code(self) -> Result<&'a Arc<Code>> {
        self.variant(Variant::General)
    }

    #[inline]
    pub fn variant(self, variant: Variant) -> Result<&'a Arc<Code>> {
        self.program.code(self.index, self.device, variant)
    }

    #[inline]
    fn setting(self, attribute: CUfunction_attribute) -> Option<i32> {
        self.settings.get(attribute).or_else(|| self.inherited?.get(attribute))
    }

    /// `.reqntid` does not lower it.
    #[inline]
    pub fn max_threads(self, code: &Code) -> u32 {
        let declared =
            self.info().max_threads.map_or(MAX_THREADS, |size| size.into_iter().fold(1, u32::saturating_mul));
        declared.min(code.abi.mapping.max_threads())
    }

    #[inline]
    pub fn max_dynamic_shared(self, code: &Code) -> u32 {
        let chosen = self.setting(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
        chosen.map_or(DEFAULT_SHARED_LIMIT.saturating_sub(code.abi.static_shared_size), |size| size as u32)
    }

    pub(super) fn attribute(self, attribute: CUfunction_attribute) -> Result<i32> {
        let value = match attribute {
            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => self.max_threads(self.code()?),
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => self.code()?.abi.static_shared_size,
            CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => self.program.info().constant_size as u32,
            CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => self.code()?.resources.scratch,
            CU_FUNC_ATTRIBUTE_NUM_REGS => self.code()?.resources.vgprs.clamp(1, 255),
            // CUB picks its launch shapes by it, and the kernel is compiled for the shapes of its own PTX.
            CU_FUNC_ATTRIBUTE_PTX_VERSION => self.program.info().target,
            CU_FUNC_ATTRIBUTE_BINARY_VERSION => driver::get()?.capability.architecture(),
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => self.max_dynamic_shared(self.code()?),
            CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => {
                return Ok(self.setting(attribute).unwrap_or(CU_SHAREDMEM_CARVEOUT_DEFAULT));
            }
            other if other < CU_FUNC_ATTRIBUTE_MAX => return Ok(self.setting(other).unwrap_or(0)),
            _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
        };
        Ok(value as i32)
    }

    pub(super) fn set_attribute(self, attribute: CUfunction_attribute, value: i32) -> Result {
        let range = match attribute {
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                0..=self.device.shared_memory as i32 - self.code()?.abi.static_shared_size as i32
            }
            CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => {
                CU_SHAREDMEM_CARVEOUT_DEFAULT..=CU_SHAREDMEM_CARVEOUT_MAX_SHARED
            }
            CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE => 0..=2,
            // A cluster has one block.
            _ => 0..=1,
        };
        let slot = self.settings.slot(attribute).filter(|_| attribute != CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
        slot.filter(|_| range.contains(&value)).ok_or(CUDA_ERROR_INVALID_VALUE)?.store(value, Ordering::Relaxed);
        Ok(())
    }
}

pub(super) fn parameter_info(kernel: &ptx::KernelInfo, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
    let parameter = kernel.parameters.get(index).ok_or(CUDA_ERROR_INVALID_VALUE)?;
    size.offer(parameter.size as usize);
    offset.write(parameter.offset as usize)
}

pub fn cuFuncGetAttribute(out: Out<i32>, attribute: CUfunction_attribute, handle: CUfunction) -> Result {
    out.write(Function::get(handle)?.view().attribute(attribute)?)
}

pub fn cuFuncSetAttribute(handle: CUfunction, attribute: CUfunction_attribute, value: i32) -> Result {
    Function::get(handle)?.view().set_attribute(attribute, value)
}

/// The split between cache and shared memory is fixed.
pub fn cuFuncSetCacheConfig(handle: CUfunction, preference: CUfunc_cache) -> Result {
    Function::get(handle)?;
    require(preference.name().is_some())
}

pub fn cuFuncSetSharedMemConfig(handle: CUfunction, banks: CUsharedconfig) -> Result {
    Function::get(handle)?;
    require(banks.name().is_some())
}

pub fn cuFuncGetModule(out: Out<CUmodule>, handle: CUfunction) -> Result {
    out.write(Function::get(handle)?.module.handle)
}

pub fn cuFuncGetName(out: Out<*const c_char>, handle: CUfunction) -> Result {
    let function = Function::get(handle)?;
    out.write(function.module.program.kernel_name(function.index).as_ptr())
}

pub fn cuFuncGetParamInfo(handle: CUfunction, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
    parameter_info(Function::get(handle)?.view().info(), index, offset, size)
}

pub fn cuFuncLoad(handle: CUfunction) -> Result {
    let function = Function::get(handle)?;
    function.view().code()?;
    function.note_requested();
    Ok(())
}

pub fn cuFuncIsLoaded(out: Out<CUfunctionLoadingState>, handle: CUfunction) -> Result {
    let is_loaded = Function::get(handle)?.is_requested.load(Ordering::Relaxed);
    out.write(if is_loaded { CU_FUNCTION_LOADING_STATE_LOADED } else { CU_FUNCTION_LOADING_STATE_UNLOADED })
}
