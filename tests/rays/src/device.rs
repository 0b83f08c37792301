//! The software GPU through our driver, and the kernels of `kernels.ptx`.

use std::cell::RefCell;
use std::ffi::{CStr, CString};
use std::fmt::Debug;
use std::path::PathBuf;
use std::ptr::null_mut;

use anyhow::{Context, Result, anyhow, ensure};
use bytemuck::{Pod, Zeroable};
use cuda_types::{CUcontext, CUfunction, CUmodule, CUresult, CUstream, Client};
use tempfile::TempDir;

pub const BLOCK: usize = 64;
pub const MAX_CALLS: usize = 128;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Ray {
    pub origin: [f32; 3],
    pub direction: [f32; 3],
    pub tmin: f32,
    pub tmax: f32,
    pub time: f32,
    pub mask: u32,
    pub flags: u32,
    /// The verdicts of any-hit, in two bits for each remainder of the primitive's index by 16.
    pub policy: u32,
}

impl Ray {
    pub fn new(origin: [f32; 3], direction: [f32; 3]) -> Self {
        Self { origin, direction, tmin: 0.0, tmax: f32::INFINITY, time: 0.0, mask: 255, flags: 0, policy: 0x5555_5555 }
    }

    pub fn verdict(&self, primitive: u32) -> u32 {
        self.policy >> (2 * (primitive % 16)) & 3
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    pub t: f32,
    pub kind: u32,
    pub attributes: [f32; 2],
    pub primitive: u32,
    pub record: u32,
    pub exists: u32,
    unused: u32,
    pub instance_id: u32,
    pub instance: u32,
    pub record_offset: u32,
    pub calls: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Answer {
    pub hit: Hit,
    pub object_to_world: [f32; 12],
    pub world_to_object: [f32; 12],
    pub calls: [Call; MAX_CALLS],
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Call {
    pub instance: u32,
    pub primitive: u32,
    /// [`Call::ANY_HIT`], or what the intersection hook was told about any-hit.
    pub hook: u32,
    pub t: f32,
}

impl Call {
    pub const ANY_HIT: u32 = 2;
}

#[derive(Clone, Copy)]
pub struct Kernel {
    function: CUfunction,
    arguments: u64,
}

pub struct Device {
    cuda: Client<CUresult>,
    /// What the software GPU says of each launch.
    notes: TempDir,
    allocations: RefCell<Vec<u64>>,
}

fn done(result: Result<(), impl Debug>) -> Result<()> {
    result.map_err(|status| anyhow!("the driver gave {status:?}"))
}

impl Device {
    /// # Safety
    /// The process has no other thread, since this sets variables.
    pub unsafe fn open() -> Result<Self> {
        let dist = std::env::var_os("ZLUDA_DIST").context("ZLUDA_DIST is not set; `cargo xtask env` prints it")?;
        let (notes, mut context) = (TempDir::new()?, CUcontext::NULL);
        // SAFETY: the caller's contract. The library is our driver, is never unloaded, and gets a valid output.
        let cuda = unsafe {
            std::env::set_var("ZLUDA_DEVICE", "sim");
            std::env::set_var("ZLUDA_SIM_STATS", notes.path().join("stats"));
            std::env::set_var("ZLUDA_SIM_REPORTS", notes.path().join("reports"));
            let library = libloading::Library::new(PathBuf::from(dist).join("lib/libcuda.so.1"))?;
            let cuda = Client::<CUresult>::bind(Box::leak(Box::new(library)));
            done(cuda.cuInit(0))?;
            done(cuda.cuDevicePrimaryCtxRetain(&mut context, 0))?;
            done(cuda.cuCtxSetCurrent(context))?;
            cuda
        };
        Ok(Self { cuda, notes, allocations: RefCell::default() })
    }

    pub fn kernel(&self, options: accel::Options, name: &CStr) -> Result<Kernel> {
        let own = include_str!("kernels.ptx").replace("$ANSWER_SIZE", &size_of::<Answer>().to_string());
        let text = CString::new(accel::traversal(options) + &own.replace("$MAX_CALLS", &MAX_CALLS.to_string()))?;
        let (mut module, mut kernel) = (CUmodule::NULL, Kernel { function: CUfunction::NULL, arguments: 0 });
        // SAFETY: the texts end with a zero, and the outputs are valid or optional.
        unsafe {
            done(self.cuda.cuModuleLoadData(&mut module, text.as_ptr().cast()))?;
            done(self.cuda.cuModuleGetFunction(&mut kernel.function, module, name.as_ptr()))?;
            done(self.cuda.cuModuleGetGlobal_v2(&mut kernel.arguments, null_mut(), module, c"arguments".as_ptr()))?;
        }
        Ok(kernel)
    }

    /// The copy lasts until [`Device::free_all`].
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<u64> {
        let mut address = 0;
        // SAFETY: the output is valid.
        done(unsafe { self.cuda.cuMemAlloc_v2(&mut address, size_of_val(data).max(1)) })?;
        self.allocations.borrow_mut().push(address);
        self.write(address, data).map(|()| address)
    }

    fn write<T: Pod>(&self, address: u64, data: &[T]) -> Result<()> {
        // SAFETY: the source has that size.
        done(unsafe { self.cuda.cuMemcpyHtoD_v2(address, data.as_ptr().cast(), size_of_val(data)) })
    }

    pub fn free_all(&self) -> Result<()> {
        // SAFETY: it takes no pointer of the host's.
        self.allocations.take().into_iter().try_for_each(|address| done(unsafe { self.cuda.cuMemFree_v2(address) }))
    }

    /// `spheres` has the centre and the radius of each custom primitive, by its index. A report of the GPU's is an error.
    pub fn trace(&self, kernel: Kernel, structure: u64, spheres: &[[f32; 4]], rays: &[Ray]) -> Result<Vec<Answer>> {
        let mut padded = rays.to_vec();
        padded.resize(rays.len().next_multiple_of(BLOCK), Ray::zeroed());
        let mut answers = vec![Answer::zeroed(); padded.len()];
        let output = self.upload(&answers)?;
        self.write(kernel.arguments, &[structure, self.upload(&padded)?, output, self.upload(spheres)?])?;
        let (blocks, threads, none) = ((padded.len() / BLOCK) as u32, BLOCK as u32, null_mut());
        // SAFETY: the kernel has no parameters, and any bytes are valid answers.
        unsafe {
            done(self.cuda.cuLaunchKernel(
                kernel.function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                0,
                CUstream::NULL,
                none,
                none,
            ))?;
            done(self.cuda.cuMemcpyDtoH_v2(answers.as_mut_ptr().cast(), output, size_of_val(&answers[..])))?;
        }
        let path = self.notes.path().join("reports");
        let reports = std::fs::read_to_string(path).unwrap_or_default();
        ensure!(reports.is_empty(), "the GPU reports {}", reports.lines().next().unwrap_or_default());
        answers.truncate(rays.len());
        Ok(answers)
    }

    /// The instructions that the waves of the last [`Device::trace`] executed.
    pub fn instructions(&self) -> Result<u64> {
        let text = std::fs::read_to_string(self.notes.path().join("stats"))?;
        let last = text.lines().rfind(|line| line.contains("nearest") || line.contains("everything"));
        let launch: serde_json::Value = serde_json::from_str(last.context("no launch was counted")?)?;
        launch["wave_instructions"].as_u64().context("the launch has no count")
    }
}
