//! A launch as plain values, read from the program's pointers.

use std::ffi::CStr;
use std::sync::Arc;

use cuda_types::*;
use dump::format::{Argument, Shape};
use dump::get;

use crate::modules::Module;
use crate::tracker::Tracker;

const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;

#[derive(Clone)]
pub struct Kernel {
    /// Or a `CUkernel`.
    pub function: CUfunction,
    pub name: String,
    pub module: Option<Arc<Module>>,
    pub shape: Shape,
    /// `None` if their layout is unknown, or the program did not give them all.
    pub arguments: Option<Vec<Argument>>,
}

/// How the program passes a kernel's arguments.
#[derive(Clone, Copy)]
pub enum Passed<'a> {
    Pointers { each: *mut *mut c_void, extra: *mut *mut c_void },
    Block(&'a [u8]),
}

impl Passed<'_> {
    /// For the calls that have no `extra`.
    pub fn each(each: *mut *mut c_void) -> Self {
        Passed::Pointers { each, extra: std::ptr::null_mut() }
    }
}

/// A function's state for the oldest launch calls.
#[derive(Clone, Default)]
pub struct Staged {
    pub block: [u32; 3],
    pub shared_size: u32,
    pub parameters: Vec<u8>,
}

impl Tracker {
    /// # Safety
    /// `passed` is as a launch of the function requires.
    pub unsafe fn kernel(&self, function: CUfunction, shape: Shape, passed: Passed) -> Kernel {
        let driver = self.driver;
        let (name, module) = {
            let modules = self.modules.lock();
            (modules.name(function), modules.owner(function))
        };
        // Some libraries get their functions by no public call.
        // SAFETY: the outputs are valid, and a name is a C string of the driver's.
        let (name, module) = unsafe {
            let asked = || {
                get!(driver, cuFuncGetName(function))
                    .or_else(|_| get!(driver, cuKernelGetName(CUkernel(function.0))))
                    .ok()
            };
            let by_module = || self.modules.lock().owner(get!(driver, cuFuncGetModule(function)).ok()?);
            let by_library = || self.modules.lock().owner(get!(driver, cuKernelGetLibrary(CUkernel(function.0))).ok()?);
            let name: Option<String> = name.or_else(|| Some(CStr::from_ptr(asked()?).to_string_lossy().into()));
            // A captured graph holds the function of a kernel that was launched.
            let by_kernel = || {
                let mut kernels = self.modules.lock().named(name.as_ref()?).into_iter();
                kernels.find_map(|(kernel, module)| {
                    (get!(driver, cuKernelGetFunction(kernel)).ok() == Some(function)).then_some(module)
                })
            };
            let module = module.or_else(by_module).or_else(by_library).or_else(by_kernel);
            (name, module)
        };
        let layout = name.as_ref().and_then(|name| {
            let declared = module.as_ref().and_then(|module| module.contents().parameters.get(name).cloned());
            let guess = |(offset, size): (u32, u32)| ptx::Parameter {
                offset,
                size,
                align: 1 << (offset | size | 16).trailing_zeros(),
            };
            declared.or_else(|| Some(driver.parameters(function)?.into_iter().map(guess).collect()))
        });
        // SAFETY: the caller's contract.
        let arguments = layout.and_then(|layout| unsafe { read_arguments(&layout, passed) });
        Kernel { function, name: name.unwrap_or_default(), module, shape, arguments }
    }
}

/// Takes over the attributes that change what a kernel does.
pub fn apply_attribute(shape: &mut Shape, attribute: &CUlaunchAttribute) {
    // SAFETY: the members are plain numbers, and `id` says which was written.
    unsafe {
        match attribute.id {
            CU_LAUNCH_ATTRIBUTE_COOPERATIVE => shape.cooperative = attribute.value.cooperative != 0,
            CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION => {
                let size = attribute.value.clusterDim;
                shape.cluster_dim = Some([size.x, size.y, size.z]).filter(|size| !size.contains(&0));
            }
            _ => {}
        }
    }
}

/// # Safety
/// `passed` is as a launch with these parameters requires.
unsafe fn read_arguments(layout: &[ptx::Parameter], passed: Passed) -> Option<Vec<Argument>> {
    let read = |(index, parameter): (usize, &ptx::Parameter)| {
        let (offset, size) = (parameter.offset as usize, parameter.size as usize);
        // SAFETY: the caller's contract.
        let value = unsafe {
            match passed {
                Passed::Block(block) => block.get(offset..offset + size)?,
                Passed::Pointers { each, extra } if each.is_null() => block_in(extra)?.get(offset..offset + size)?,
                Passed::Pointers { each, .. } => bytes_at(each.add(index).read_unaligned(), size)?,
            }
        };
        Some(Argument {
            offset: parameter.offset,
            size: parameter.size,
            alignment: parameter.align,
            value: value.into(),
            pointers: Vec::new(),
        })
    };
    layout.iter().enumerate().map(read).collect()
}

/// # Safety
/// `extra` is null, or a launch's list of keys and values.
unsafe fn block_in<'a>(extra: *mut *mut c_void) -> Option<&'a [u8]> {
    // SAFETY: the caller's contract.
    unsafe {
        let word = |index| (!extra.is_null()).then(|| extra.add(index).read_unaligned());
        let keys = (0..).step_by(2).map_while(|index| {
            Some((word(index)?.addr(), index)).filter(|(key, _)| [BUFFER_POINTER, BUFFER_SIZE].contains(key))
        });
        let value = |wanted| word(keys.clone().find(|&(key, _)| key == wanted)?.1 + 1);
        bytes_at(value(BUFFER_POINTER)?, *value(BUFFER_SIZE)?.cast::<usize>().as_ref()?)
    }
}

/// # Safety
/// `start` is null, or valid for `size` bytes.
pub unsafe fn bytes_at<'a>(start: *const c_void, size: usize) -> Option<&'a [u8]> {
    // SAFETY: the caller's contract.
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), size) })
}
