//! A launch as plain values, read from the program's pointers.

use std::ffi::CStr;
use std::sync::Arc;

use cuda_types::*;
use dump::format::{Argument, Shape};
use dump::get;
use ffi::{In, Out};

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

/// A launch's `kernelParams` or `extra`.
pub type Pointers = Out<*mut c_void>;

/// How the program passes a kernel's arguments.
#[derive(Clone, Copy)]
pub enum Passed<'a> {
    Pointers { each: Pointers, extra: Pointers },
    Block(&'a [u8]),
}

impl Passed<'_> {
    /// For the calls that have no `extra`.
    pub fn each(each: Pointers) -> Self {
        Passed::Pointers { each, extra: Pointers::NULL }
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
    pub fn kernel(&self, function: CUfunction, shape: Shape, passed: Passed) -> Kernel {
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
        let arguments = layout.and_then(|layout| read_arguments(&layout, passed));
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

fn read_arguments(layout: &[ptx::Parameter], passed: Passed) -> Option<Vec<Argument>> {
    let read = |(index, parameter): (usize, &ptx::Parameter)| {
        let (offset, size) = (parameter.offset as usize, parameter.size as usize);
        let value = match passed {
            Passed::Block(block) => block.get(offset..offset + size)?.to_vec(),
            Passed::Pointers { each, extra } if each.is_null() => {
                let (block, length) = block_in(extra)?;
                block.bytes(length).ok()?.get(offset..offset + size)?.to_vec()
            }
            Passed::Pointers { each, .. } => entry(each, index)?.bytes(size).ok()?.to_vec(),
        };
        Some(Argument {
            offset: parameter.offset,
            size: parameter.size,
            alignment: parameter.align,
            value,
            pointers: Vec::new(),
        })
    };
    layout.iter().enumerate().map(read).collect()
}

/// The block of parameters that a launch's list of keys and values names, and its size.
fn block_in(extra: Pointers) -> Option<(In<u8>, usize)> {
    let keys = (0..).step_by(2).map_while(|index| {
        Some((extra.at(index).optional()?.addr(), index)).filter(|(key, _)| [BUFFER_POINTER, BUFFER_SIZE].contains(key))
    });
    let value = |wanted| entry(extra, keys.clone().find(|&(key, _)| key == wanted)?.1 + 1);
    Some((value(BUFFER_POINTER)?, value(BUFFER_SIZE)?.cast().optional()?))
}

fn entry(list: Pointers, index: usize) -> Option<In<u8>> {
    // SAFETY: it is within the program's argument.
    list.at(index).optional().map(|pointer| unsafe { In::new(pointer.cast()) })
}
