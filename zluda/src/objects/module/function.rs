//! Functions: a kernel in one context.

use std::sync::atomic::{AtomicBool, Ordering};

use ffi::{Object, Owner, Table};

use super::instance::Module;
use super::kernel::{KernelView, Settings};
use crate::prelude::*;

pub struct Function {
    pub handle: CUfunction,
    pub module: Arc<Module>,
    pub index: usize,
    settings: Settings,
    /// Whether the program has asked for it, after which NVIDIA's driver calls it loaded.
    pub is_requested: AtomicBool,
    /// What the oldest launch calls have set.
    pub stored_launch: Mutex<StoredLaunch>,
}

/// What the launch calls of CUDA 2 store in a function.
#[derive(Clone)]
pub struct StoredLaunch {
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub parameters: Vec<u8>,
    pub size: usize,
}

impl Default for StoredLaunch {
    fn default() -> Self {
        Self { block: [1; 3], dynamic_shared: 0, parameters: Vec::new(), size: 0 }
    }
}

pub static FUNCTIONS: Table<Function> = Table::new();

impl Object for Function {
    type Handle = CUfunction;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.module.owner)
    }
}

impl Function {
    /// The function of a module's kernel, which is made at the first call.
    pub fn of(module: &Arc<Module>, index: usize) -> Result<Arc<Self>> {
        let mut functions = module.functions.lock();
        if let Some(&handle) = functions.get(&index) {
            return FUNCTIONS.get(handle);
        }
        let function = FUNCTIONS.insert(|handle| Self {
            handle,
            module: module.clone(),
            index,
            settings: Settings::new(),
            is_requested: AtomicBool::new(false),
            stored_launch: Mutex::default(),
        })?;
        functions.insert(index, function.handle);
        Ok(function)
    }

    #[inline]
    pub fn view(&self) -> KernelView<'_> {
        let (module, index) = (&self.module, self.index);
        let device = module.context.device;
        let inherited = module.library_settings.as_ref().and_then(|all| all.existing(index, device));
        KernelView { program: &module.program, index, device, settings: &self.settings, inherited }
    }

    pub fn note_requested(&self) {
        if !self.is_requested.swap(true, Ordering::Relaxed) {
            self.module.program.interest.note_named(self.index);
        }
    }
}
