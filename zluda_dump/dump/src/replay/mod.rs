//! Running recorded launches again, each from its own `pre` state, and comparing the results with `post`.

mod follower;
mod images;
mod memory;
mod scene;

use std::collections::{HashMap, HashSet};
use std::ffi::CString;
use std::path::PathBuf;
use std::ptr::null_mut;

use cuda_types::*;

pub use self::follower::Follower;
use self::memory::Reservations;
use self::scene::Scene;
use crate::compare::{Meaning, Options, Verdict};
use crate::driver::Driver;
use crate::format::{self, DriverKind, IndexEntry};
use crate::{Dump, Error, RecordedLaunch, get};

pub struct Replayer<'d> {
    driver: &'d Driver,
    options: Options,
    reservations: Reservations,
    /// By dump and number.
    modules: HashMap<(PathBuf, u32), CUmodule>,
    /// The dumps in which a kernel has used the device heap, whose pointers later kernels may follow.
    heap_users: HashSet<PathBuf>,
}

impl<'d> Replayer<'d> {
    /// Starts the driver on its first device. The buffers of `dumps` get their recorded addresses where those are
    /// free; all others are moved, and the pointers to them changed.
    pub fn new(driver: &'d Driver, dumps: &[Dump], options: Options) -> Result<Self, Error> {
        // SAFETY: the outputs are valid.
        unsafe {
            driver.cuInit(0)?;
            // NVIDIA's driver grants addresses only before there is a context.
            let reservations = Reservations::new(driver, dumps)?;
            driver.cuCtxSetCurrent(get!(driver, cuDevicePrimaryCtxRetain(0))?)?;
            Ok(Replayer { driver, options, reservations, modules: HashMap::new(), heap_users: HashSet::new() })
        }
    }

    /// Whether a kernel has faulted, after which the driver runs nothing more in this process.
    pub fn has_faulted(&self) -> bool {
        // SAFETY: it takes no argument.
        unsafe { self.driver.cuCtxSynchronize() }.is_err()
    }

    /// A launch without `post` is run only when it is opened alone, since it probably crashed its program.
    pub fn replay(&mut self, dump: &Dump, entry: &IndexEntry) -> Result<Verdict, Error> {
        let Some(launch) = dump.launch(entry)? else {
            return Ok(Verdict::not_recorded(entry));
        };
        let meaning = Meaning::of(&launch, &self.options)?;
        let missing_post = launch.missing_post();
        if let Some(reason) = self.obstacle(dump, &launch, &meaning) {
            return Ok(Verdict::Skipped(format!("not replayable: {reason}")));
        }
        if let (Some(reason), Some(_)) = (&missing_post, &dump.manifest) {
            return Ok(Verdict::Skipped(format!("not replayed: {reason}; name its folder to run it")));
        }
        let mut run = || {
            let module = self.module(dump, &launch)?;
            let scene = Scene::set(self.driver, &self.reservations, module, &launch, &meaning)?;
            scene.run()?;
            if let Some(reason) = &missing_post {
                return Ok(Verdict::Skipped(format!("it ran, but there is nothing to compare with: {reason}")));
            }
            let differences = scene.compare(self.options.tolerance)?;
            if !differences.is_empty() && meaning.usage.as_ref().is_some_and(|usage| usage.reads_clock) {
                return Ok(Verdict::Skipped(
                    "it gave other results, but depends on timing, as it reads a clock".into(),
                ));
            }
            let moved =
                "buffers were moved, which spoils a packed or tagged pointer, and an integer that looks like a pointer";
            let mut hints = meaning.hints();
            hints.extend(scene.has_moved_buffers.then(|| moved.into()));
            Ok(Verdict::of(differences, hints))
        };
        match run() {
            Err(error @ Error::Cuda { result, .. }) if result != CUDA_ERROR_OUT_OF_MEMORY => {
                Ok(Verdict::Failed(error.to_string()))
            }
            other => other,
        }
    }

    fn obstacle(&mut self, dump: &Dump, launch: &RecordedLaunch, meaning: &Meaning) -> Option<&'static str> {
        let has = |name: &str| launch.dir.join(name).exists();
        if !has(&format::ptx_name(0)) && !self.uses_image(launch) {
            return Some(if has(format::IMAGE) { "its module has no PTX" } else { "its module was not recorded" });
        }
        let usage = meaning.usage.as_ref()?;
        let follows_pointers = usage
            .elements
            .keys()
            .any(|it| matches!(it, ptx::Origin::BehindParameter(_) | ptx::Origin::BehindVariables));
        if usage.uses_heap {
            self.heap_users.insert(dump.dir.clone());
            return Some("it uses the device heap");
        }
        if follows_pointers && self.heap_users.contains(&dump.dir) {
            return Some("it may follow pointers into the device heap");
        }
        // Ours are the same in every run.
        let involves_nvidia = [launch.record.driver, self.driver.kind].contains(&DriverKind::Nvidia);
        (usage.uses_function_addresses && involves_nvidia).then_some("it uses NVIDIA's function addresses")
    }

    /// NVIDIA's driver gets the very machine code that it ran before.
    fn uses_image(&self, launch: &RecordedLaunch) -> bool {
        [launch.record.driver, self.driver.kind] == [DriverKind::Nvidia; 2] && launch.dir.join(format::IMAGE).exists()
    }

    fn module(&mut self, dump: &Dump, launch: &RecordedLaunch) -> Result<CUmodule, Error> {
        let key = (dump.dir.clone(), launch.record.module);
        if let Some(&module) = self.modules.get(&key) {
            return Ok(module);
        }
        let path = launch.dir.join(format::IMAGE);
        let module = if let Some(units) = launch.ptx().ok().and_then(without_conditions) {
            self.link(units)?
        } else if self.uses_image(launch) {
            // The driver trusts the sizes in an image that is in memory, and checks those in a file.
            let path =
                CString::new(path.as_os_str().as_encoded_bytes()).map_err(|error| Error::damaged(&path, error))?;
            // SAFETY: the path is a C string.
            match unsafe { get!(self.driver, cuModuleLoad(path.as_ptr())) } {
                // Separately compiled code for another GPU was linked again from its units.
                Err(Error::Cuda { result: CUDA_ERROR_NO_BINARY_FOR_GPU, .. })
                    if launch.dir.join(format::ptx_name(0)).exists() =>
                {
                    self.link(launch.ptx()?)?
                }
                loaded => loaded?,
            }
        } else {
            self.link(launch.ptx()?)?
        };
        self.modules.insert(key, module);
        Ok(module)
    }

    fn link(&self, mut units: Vec<String>) -> Result<CUmodule, Error> {
        let driver = self.driver;
        units.iter_mut().for_each(|text| text.push('\0'));
        // SAFETY: each text is a C string of the size given, and the linker's image lives until its state is destroyed.
        unsafe {
            if let [text] = units.as_slice() {
                return get!(driver, cuModuleLoadData(text.as_ptr().cast()));
            }
            let (mut state, mut image, mut size) = (CUlinkState::NULL, null_mut(), 0);
            driver.cuLinkCreate_v2(0, null_mut(), null_mut(), &mut state)?;
            let add = |text: &mut String| {
                driver.cuLinkAddData_v2(
                    state,
                    CU_JIT_INPUT_PTX,
                    text.as_mut_ptr().cast(),
                    text.len(),
                    c"module.ptx".as_ptr(),
                    0,
                    null_mut(),
                    null_mut(),
                )
            };
            let linked =
                units.iter_mut().try_for_each(add).and_then(|()| driver.cuLinkComplete(state, &mut image, &mut size));
            let module = linked.and_then(|()| get!(driver, cuModuleLoadData(image)));
            driver.cuLinkDestroy(state).and(module)
        }
    }
}

/// The units of a module that sets a graph's conditions, changed so that it sets nothing: a replay has no graph.
fn without_conditions(units: Vec<String>) -> Option<Vec<String>> {
    const SETTER: &str = "cudaGraphSetConditional";
    const NOTHING: &str = ".version 7.0\n.target sm_52\n.address_size 64\n\
        .visible .func zluda_set_nothing(.param .b64 handle, .param .b32 value) { ret; }\n";
    let renamed = units.iter().map(|text| text.replace(SETTER, "zluda_set_nothing")).chain([NOTHING.into()]);
    units.iter().any(|text| text.contains(SETTER)).then(|| renamed.collect())
}

/// A name from a dump as a C string. One with a NUL names nothing, like the empty one.
fn c_name(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}
