//! What the driver says about each GPU, in a form that can pass from one process to another.
//!
//! NVML must agree with the driver, and yet leave it unstarted: programs ask NVML for the number of GPUs so that they
//! can still `fork`. So a child process asks the driver.

use std::ffi::CStr;
use std::fmt::Write;
use std::io::Read;
use std::process::{Command, Stdio};

use config::paths::Installation;
use cuda_types::*;

use crate::driver::{Context, cuda, query};
use crate::error::{Error, Kind, Result};

/// The hidden subcommand of `zluda` that calls [`print`].
pub const SUBCOMMAND: &str = "list-gpus";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub name: String,
    pub uuid: u128,
    /// Domain, bus and device.
    pub pci: [u32; 3],
    pub capability: [u32; 2],
    /// The highest clocks, in kHz.
    pub processor_clock: u32,
    pub memory_clock: u32,
    pub memory_bus_width: u32,
    pub total_memory: u64,
    pub free_memory: u64,
}

/// Every GPU of the machine in the order of the bus, whatever `CUDA_VISIBLE_DEVICES` says.
pub fn take() -> Result<Vec<Gpu>> {
    let failure = |cause: String| Error::new(Kind::Unavailable, format!("cannot list the GPUs: {cause}"));
    let tree =
        Installation::find().ok_or_else(|| failure("`zluda` is missing; keep the installed folder whole".into()))?;
    let mut command = Command::new(tree.command());
    command.arg(SUBCOMMAND).env("CUDA_DEVICE_ORDER", "PCI_BUS_ID").env_remove("CUDA_VISIBLE_DEVICES");
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = platform::spawn_helper(&mut command).map_err(|error| failure(error.to_string()))?;
    let mut text = String::new();
    let read = child.stdout.take().map(|mut output| output.read_to_string(&mut text));
    // The program may reap its children itself, so the output alone is judged.
    let _ = child.wait();
    let gpus: Option<Vec<_>> = read.and_then(|_| text.lines().map(Gpu::parse).collect());
    gpus.filter(|gpus| !gpus.is_empty()).ok_or_else(|| failure("the driver does not start; run `zluda doctor`".into()))
}

/// Prints a line for each GPU of this process's driver.
pub fn print() -> Result {
    Context::attach()?;
    // SAFETY: the pointer is the result's.
    let count = query(|count| unsafe { cuda()?.cuDeviceGetCount(count) })?;
    let lines: Result<String> = (0..count).map(|device| Ok(Gpu::of(Context::primary(device)?)?.line())).collect();
    print!("{}", lines?);
    Ok(())
}

impl Gpu {
    /// The GPU of a context, as it is now.
    pub fn of(context: Context) -> Result<Self> {
        let (device, mut name, mut uuid) = (context.device()?, [0u8; 256], [0; 16]);
        let (mut free, mut total) = (0, 0);
        // SAFETY: each pointer is that of a result of the right size.
        unsafe {
            cuda()?.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device)?;
            cuda()?.cuDeviceGetUuid_v2(uuid.as_mut_ptr().cast(), device)?;
            context.enter(|| cuda()?.cuMemGetInfo_v2(&mut free, &mut total))?;
        }
        // SAFETY: the pointer is the result's.
        let attribute = |which| query(|value| unsafe { cuda()?.cuDeviceGetAttribute(value, which, device) });
        let attribute = |which| attribute(which).map(|value| value as u32);
        Ok(Self {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
            uuid: u128::from_be_bytes(uuid),
            pci: [
                attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
                attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
                attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?,
            ],
            capability: [
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ],
            processor_clock: attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
            memory_clock: attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?,
            memory_bus_width: attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?,
            total_memory: total as u64,
            free_memory: free as u64,
        })
    }

    fn line(&self) -> String {
        let mut line = format!("{} {} {}", self.uuid, self.total_memory, self.free_memory);
        for number in
            [&self.pci[..], &self.capability, &[self.processor_clock, self.memory_clock, self.memory_bus_width]]
                .concat()
        {
            let _ = write!(line, " {number}");
        }
        format!("{line}\t{}\n", self.name)
    }

    fn parse(line: &str) -> Option<Self> {
        let (numbers, name) = line.split_once('\t')?;
        let mut words = numbers.split(' ');
        let (uuid, total, free) =
            (words.next()?.parse().ok()?, words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        let rest: Vec<u32> = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
        let [domain, bus, device, major, minor, processor_clock, memory_clock, memory_bus_width] =
            rest.try_into().ok()?;
        Some(Self {
            name: name.into(),
            uuid,
            pci: [domain, bus, device],
            capability: [major, minor],
            processor_clock,
            memory_clock,
            memory_bus_width,
            total_memory: total,
            free_memory: free,
        })
    }
}
