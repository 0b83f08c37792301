//! What takes the HSA runtime under HIP: memory faults, access to mappings, and the thread of its signal handlers.

use std::ffi::c_void;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

/// A kernel has touched memory that it may not.
#[derive(Clone, Copy, Debug)]
pub struct MemoryFault {
    pub address: u64,
    /// The domain, bus and device number of the GPU.
    pub pci: Option<[u32; 3]>,
}

/// The start of `hsa_amd_event_t`, as it is for a memory fault.
#[repr(C)]
pub(crate) struct HsaEvent {
    pub event_type: u32,
    pub agent: u64,
    pub virtual_address: u64,
}

#[repr(C)]
pub(crate) struct HsaAccess {
    pub permissions: u32,
    pub agent_handle: u64,
}

pub(crate) const HSA_AGENT_INFO_DEVICE: u32 = 17;
pub(crate) const HSA_DEVICE_TYPE_GPU: u32 = 1;
pub(crate) const HSA_AMD_GPU_MEMORY_FAULT_EVENT: u32 = 0;
pub(crate) const HSA_AMD_AGENT_INFO_BDFID: u32 = 0xA006;
pub(crate) const HSA_AMD_AGENT_INFO_DOMAIN: u32 = 0xA00F;
pub(crate) const HSA_STATUS_ERROR: u32 = 0x1000;
pub(crate) const HSA_SIGNAL_CONDITION_EQ: u32 = 0;

const HSA: &str = "libhsa-runtime64.so.1";

type Handler = unsafe extern "C" fn(*const HsaEvent, *mut c_void) -> u32;
type Register = unsafe extern "C" fn(Handler, *mut c_void) -> u32;
type AgentInfo = unsafe extern "C" fn(u64, u32, *mut u32) -> u32;

type AgentVisitor = unsafe extern "C" fn(u64, *mut c_void) -> u32;
type IterateAgents = unsafe extern "C" fn(AgentVisitor, *mut c_void) -> u32;
type SetAccess = unsafe extern "C" fn(u64, usize, *const HsaAccess, usize) -> u32;

type SignalHandler = unsafe extern "C" fn(i64, *mut c_void) -> bool;
type CreateSignal = unsafe extern "C" fn(i64, u32, *const u64, *mut u64) -> u32;
type WatchSignal = unsafe extern "C" fn(u64, u32, i64, SignalHandler, *mut c_void) -> u32;

struct Subscriber {
    report: fn(MemoryFault),
    agent_info: AgentInfo,
}

/// Has `report` called for each fault, on a thread of the runtime. It must not panic or call HIP.
///
/// Without a handler, the runtime aborts the process. Call it after [`crate::load`]. It gives `false` if HIP does not
/// run on an HSA runtime that reports faults.
pub fn on_memory_fault(report: fn(MemoryFault)) -> bool {
    let Some(hsa) = platform::resident_library(HSA) else { return false };
    // SAFETY: these are the signatures of `hsa_ext_amd.h` and `hsa.h`, and HIP keeps the library loaded.
    // The subscriber is never freed.
    unsafe {
        let register = hsa.get::<Register>("hsa_amd_register_system_event_handler");
        let (Ok(register), Ok(agent_info)) = (register, hsa.get("hsa_agent_get_info")) else {
            return false;
        };
        let subscriber = Box::new(Subscriber { report, agent_info: *agent_info });
        register(handle, Box::into_raw(subscriber).cast()) == 0
    }
}

unsafe extern "C" fn handle(event: *const HsaEvent, subscriber: *mut c_void) -> u32 {
    // SAFETY: the runtime passes a valid event, and the pointer that was registered.
    let (event, subscriber) = unsafe { (&*event, &*subscriber.cast::<Subscriber>()) };
    if event.event_type != HSA_AMD_GPU_MEMORY_FAULT_EVENT {
        return HSA_STATUS_ERROR;
    }
    (subscriber.report)(MemoryFault { address: event.virtual_address, pci: place(subscriber.agent_info, event.agent) });
    0
}

/// The domain, bus and device number of an agent that is a GPU.
fn place(agent_info: AgentInfo, agent: u64) -> Option<[u32; 3]> {
    let ask = |attribute| {
        let mut value = 0;
        // SAFETY: these attributes are 32 bits wide.
        let status = unsafe { agent_info(agent, attribute, &mut value) };
        (status == 0).then_some(value)
    };
    ask(HSA_AGENT_INFO_DEVICE).filter(|&kind| kind == HSA_DEVICE_TYPE_GPU)?;
    let (domain, id) = (ask(HSA_AMD_AGENT_INFO_DOMAIN)?, ask(HSA_AMD_AGENT_INFO_BDFID)?);
    Some([domain, id >> 8 & 0xff, id >> 3 & 0x1f])
}

/// Sets the access of the GPU at `pci` to one whole mapping. `None` if that has failed.
pub(crate) fn set_access(address: u64, size: usize, pci: [u32; 3], permissions: u32) -> Option<()> {
    unsafe extern "C" fn collect(agent: u64, agents: *mut c_void) -> u32 {
        // SAFETY: it is the list from below.
        unsafe { &mut *agents.cast::<Vec<u64>>() }.push(agent);
        0
    }
    let hsa = platform::resident_library(HSA)?;
    let mut agents = Vec::<u64>::new();
    // SAFETY: these are the signatures of `hsa.h` and `hsa_ext_amd.h`, and the runtime looks the range up.
    unsafe {
        let agent_info = *hsa.get::<AgentInfo>("hsa_agent_get_info").ok()?;
        hsa.get::<IterateAgents>("hsa_iterate_agents").ok()?(collect, (&raw mut agents).cast());
        let agent_handle = agents.into_iter().find(|&agent| place(agent_info, agent) == Some(pci))?;
        let set = hsa.get::<SetAccess>("hsa_amd_vmem_set_access").ok()?;
        (set(address, size, &HsaAccess { permissions, agent_handle }, 1) == 0).then_some(())
    }
}

/// Waits until the runtime's handler thread has dealt with all work that is complete by now. `None` if it has not.
pub(crate) fn wait_for_handlers(patience: Duration) -> Option<()> {
    unsafe extern "C" fn arrive(_: i64, sender: *mut c_void) -> bool {
        // SAFETY: it is the box from below, and a handler that returns false is called once.
        let _ = unsafe { Box::from_raw(sender.cast::<Sender<()>>()) }.send(());
        false
    }
    let hsa = platform::resident_library(HSA)?;
    let (sender, arrivals) = mpsc::channel::<()>();
    // SAFETY: these are the signatures of `hsa.h` and `hsa_ext_amd.h`. The signal is never destroyed.
    unsafe {
        let create = hsa.get::<CreateSignal>("hsa_signal_create").ok()?;
        let watch = hsa.get::<WatchSignal>("hsa_amd_signal_async_handler").ok()?;
        let mut signal = 0;
        (create(0, 0, std::ptr::null(), &mut signal) == 0).then_some(())?;
        // Within one pass over its signals the thread has no fixed order, so it is met twice.
        for _ in 0..2 {
            watch(signal, HSA_SIGNAL_CONDITION_EQ, 0, arrive, Box::into_raw(Box::new(sender.clone())).cast());
            arrivals.recv_timeout(patience).ok()?;
        }
    }
    Some(())
}
