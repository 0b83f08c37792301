//! The tests that load AMD's libraries. Each runs in a process of its own, since a broken ROCm crashes or hangs.

use std::ffi::CStr;
use std::io::{self, Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use config::paths::{self, Installation};
use config::{Device, SimGpu, Value, settings};
use cuda_types::{CUresult, Client};
use hip_common::{Attribute, LoadError};

use super::Finding;

const PATIENCE: Duration = Duration::from_secs(120);
const THREADS: u32 = 64;
const KERNEL: &CStr = c"
.version 7.0
.target sm_50
.address_size 64
.entry squares(.param .u64 out)
{
    .reg .b32 index, square;
    .reg .b64 address;
    ld.param.u64 address, [out];
    mov.u32 index, %tid.x;
    mul.lo.u32 square, index, index;
    mad.wide.u32 address, index, 4, address;
    st.global.u32 [address], square;
}";

#[derive(Clone, Copy)]
pub enum Probe {
    Hip,
    Compiler,
    Kernel,
}

impl Probe {
    /// The word for it in `zluda doctor --probe`.
    fn name(self) -> &'static str {
        match self {
            Probe::Hip => "hip",
            Probe::Compiler => "compiler",
            Probe::Kernel => "kernel",
        }
    }

    pub fn named(name: &str) -> Option<Probe> {
        [Probe::Hip, Probe::Compiler, Probe::Kernel].into_iter().find(|probe| probe.name() == name)
    }

    fn topic(self) -> &'static str {
        match self {
            Probe::Hip => "HIP",
            Probe::Compiler => "compiler",
            Probe::Kernel => "test kernel",
        }
    }

    /// For a failure that names none.
    fn remedy(self) -> &'static str {
        match self {
            Probe::Hip => "install a ROCm that knows this GPU, and unset HSA_OVERRIDE_GFX_VERSION if it is set",
            Probe::Compiler => "run `zluda setup`, reinstall ROCm's comgr, or name another in ZLUDA_COMGR",
            Probe::Kernel => "run this again with ZLUDA_LOG=debug, and please report it",
        }
    }

    pub(super) fn run(self, installation: &Installation, device: Device) -> Vec<Finding> {
        self.in_child(installation, device)
            .unwrap_or_else(|error| vec![Finding::bad(self.topic(), format!("{error:#}"), self.remedy())])
    }

    fn in_child(self, installation: &Installation, device: Device) -> anyhow::Result<Vec<Finding>> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder; check TMPDIR")?;
        let (mut answer, mut log) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = Command::new(installation.command());
        command.args(["doctor", "--probe", self.name()]);
        command.env(settings::DEVICE.name, device.name());
        // With an empty cache the compiler is tested too.
        command.env(settings::CACHE_DIR.name, scratch.path().join("cache"));
        let status = run_patiently(command.stdin(Stdio::null()).stdout(answer.try_clone()?).stderr(log.try_clone()?))?;

        let (answer, log) = (read_back(&mut answer)?, read_back(&mut log)?);
        if settings::LOG.get() >= log::LevelFilter::Debug {
            eprint!("{log}");
        }
        let last_words = log.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("no message");
        let status = status.with_context(|| format!("it did not answer in {PATIENCE:?}"))?;
        ensure!(status.success(), "it ended with {status}: {last_words}");
        let findings: Vec<Finding> = serde_json::from_str(answer.lines().last().unwrap_or_default())?;
        // The driver's log says more than its error code.
        let logged = log.lines().find_map(|line| line.strip_prefix("zluda: error: "));
        Ok(logged.map_or(findings, |message| vec![Finding::from_message(self.topic(), message, self.remedy())]))
    }

    /// The child's side.
    pub fn serve(self, installation: &Installation) -> anyhow::Result<()> {
        let findings = match self {
            Probe::Hip => hip(),
            Probe::Compiler => compiler(),
            Probe::Kernel => kernels(installation),
        };
        let findings = findings
            .unwrap_or_else(|error| vec![Finding::from_message(self.topic(), &error.to_string(), self.remedy())]);
        println!("\n{}", serde_json::to_string(&findings)?);
        Ok(())
    }
}

/// `None` if it had to be stopped.
fn run_patiently(command: &mut Command) -> io::Result<Option<ExitStatus>> {
    let (mut child, start) = (command.spawn()?, Instant::now());
    while child.try_wait()?.is_none() {
        if start.elapsed() > PATIENCE {
            return child.kill().map(|()| None);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    child.wait().map(Some)
}

fn read_back(file: &mut std::fs::File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn hip() -> anyhow::Result<Vec<Finding>> {
    let runtime = match hip_common::load() {
        Err(LoadError::NotFound { .. }) if settings::HIP_DIR.get().is_some() => {
            let remedy = "have it name the folder that holds libamdhip64, or unset it";
            return Ok(vec![Finding::bad("HIP", "ZLUDA_HIP_DIR names a folder without HIP", remedy)]);
        }
        Err(error @ LoadError::Broken { .. }) => {
            let text = error.to_string();
            return Ok(vec![Finding::bad("HIP", text.split(';').next().unwrap_or_default(), Probe::Hip.remedy())]);
        }
        other => other?,
    };
    let choice = settings::DEVICE.get();
    let path = paths::find_library(&paths::hip_dirs(choice), paths::hip_names(choice)).unwrap_or_default();
    let mut findings =
        vec![Finding::good("HIP", format!("{}.{}, {}", runtime.version.0, runtime.version.1, path.display()))];
    for device in &runtime.devices {
        let architecture = device.architecture()?;
        let text = format!("{}: {architecture}, {} MiB", device.name()?, device.total_memory()? >> 20);
        findings.push(match architecture.parse::<ptx::Target>() {
            Ok(target) if SimGpu::parse(target.processor().as_ref()).is_some() => Finding::good("GPU", text),
            Ok(_) => {
                Finding::good("GPU", format!("{text}; its code has been compiled, but never executed in our tests"))
            }
            Err(error) => Finding::doubtful("GPU", format!("{text}, which programs will not see"), error.to_string()),
        });
        if device.attribute(Attribute::HostNativeAtomicSupported) == Ok(0) {
            let text =
                format!("{} has no PCIe atomics, so its atomics on host or managed memory are lost", device.name()?);
            let remedy = "use a slot that is wired to the CPU; in a virtual machine, pass PCIe atomics through";
            findings.push(Finding::doubtful("GPU", text, remedy));
        }
    }
    Ok(findings)
}

fn compiler() -> anyhow::Result<Vec<Finding>> {
    let location = backend::Location::find(settings::DEVICE.get())?;
    let path = location.library();
    ensure!(path.is_file(), "{} does not exist; correct or unset ZLUDA_COMGR", path.display());
    let version = backend::Backend::load(&location)?.version()?;
    // The file's own name has the whole version.
    Ok(vec![Finding::good("compiler", format!("LLVM {version}, {}", platform::real_path(path)?.display()))])
}

fn kernels(installation: &Installation) -> anyhow::Result<Vec<Finding>> {
    let path = installation.driver();
    let library = platform::open_library(&path)
        .map_err(|error| anyhow!("cannot load the driver {}: {}", path.display(), platform::load_failure(&error)))?;
    // SAFETY: it is our driver, and is never unloaded.
    let driver = unsafe { Client::<CUresult>::bind(Box::leak(Box::new(library))) };
    let (failed, mut count) = (|result| anyhow!("the driver gave {result:?}"), 0);
    // SAFETY: the calls take no pointer but their result's.
    let started = unsafe { driver.cuInit(0).and_then(|()| driver.cuDeviceGetCount(&mut count)) };
    if let (Err(_), Ok(visible)) = (&started, std::env::var("CUDA_VISIBLE_DEVICES")) {
        anyhow::bail!("CUDA_VISIBLE_DEVICES={visible} leaves no device; unset it, or have it name a device from 0");
    }
    let on_device = |ordinal| {
        let start = Instant::now();
        let is_right =
            squares(&driver, ordinal).map_err(failed)?.into_iter().eq((0..THREADS).map(|index| index * index));
        ensure!(is_right, "it gave a wrong result on device {ordinal}");
        Ok(Finding::good("test kernel", format!("compiled and ran on device {ordinal} in {:.1?}", start.elapsed())))
    };
    started.map_err(failed)?;
    (0..count).map(on_device).collect()
}

fn squares(driver: &Client<CUresult>, device: i32) -> Result<[u32; THREADS as usize], CUresult> {
    let mut squares = [0; THREADS as usize];
    let (mut context, mut module, mut kernel, mut address, stream) = Default::default();
    let (size, no_extra) = (size_of_val(&squares), std::ptr::null_mut());
    // SAFETY: the kernel takes one address, and writes a word there for each thread.
    unsafe {
        driver.cuDevicePrimaryCtxRetain(&mut context, device)?;
        driver.cuCtxSetCurrent(context)?;
        driver.cuModuleLoadData(&mut module, KERNEL.as_ptr().cast())?;
        driver.cuModuleGetFunction(&mut kernel, module, c"squares".as_ptr())?;
        driver.cuMemAlloc_v2(&mut address, size)?;
        let mut parameters = [(&raw mut address).cast()];
        driver.cuLaunchKernel(kernel, 1, 1, 1, THREADS, 1, 1, 0, stream, parameters.as_mut_ptr(), no_extra)?;
        driver.cuMemcpyDtoH_v2(squares.as_mut_ptr().cast(), address, size)?;
    }
    Ok(squares)
}
