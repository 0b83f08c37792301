//! Memory faults of kernels. They bypass HIP 6: the HSA runtime under it aborts the process unless a handler takes them.

use std::ffi::c_void;

use crate::platform;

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

pub(crate) const HSA_AMD_GPU_MEMORY_FAULT_EVENT: u32 = 0;
pub(crate) const HSA_AMD_AGENT_INFO_BDFID: u32 = 0xA006;
pub(crate) const HSA_AMD_AGENT_INFO_DOMAIN: u32 = 0xA00F;
pub(crate) const HSA_STATUS_ERROR: u32 = 0x1000;

type Handler = unsafe extern "C" fn(*const HsaEvent, *mut c_void) -> u32;
type Register = unsafe extern "C" fn(Handler, *mut c_void) -> u32;
type AgentInfo = unsafe extern "C" fn(u64, u32, *mut u32) -> u32;

struct Subscriber {
    report: fn(MemoryFault),
    agent_info: AgentInfo,
}

/// Has `report` called for each fault, on a thread of the runtime. It must not panic or call HIP.
///
/// Call it after [`crate::load`]. It gives `false` if HIP does not run on an HSA runtime that reports faults.
pub fn on_memory_fault(report: fn(MemoryFault)) -> bool {
    let Some(hsa) = platform::resident_library("libhsa-runtime64.so.1") else { return false };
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
    let ask = |attribute| {
        let mut value = 0;
        // SAFETY: both attributes are 32 bits wide.
        let status = unsafe { (subscriber.agent_info)(event.agent, attribute, &mut value) };
        (status == 0).then_some(value)
    };
    let place = ask(HSA_AMD_AGENT_INFO_DOMAIN).zip(ask(HSA_AMD_AGENT_INFO_BDFID));
    let pci = place.map(|(domain, id)| [domain, id >> 8 & 0xff, id >> 3 & 0x1f]);
    (subscriber.report)(MemoryFault { address: event.virtual_address, pci });
    0
}
