//! Mesa's own calls for interop, which tell a context's card and export a buffer's memory.

use std::ffi::c_void;
use std::fs::File;
use std::os::fd::FromRawFd;

use super::Gl;

const VERSION: u32 = 1;
const AMD: u32 = 0x1002;
const ARRAY_BUFFER: u32 = 0x8892;

#[derive(Default)]
#[repr(C)]
struct DeviceInfo {
    version: u32,
    pci: [u32; 3],
    function: u32,
    vendor: u32,
    device: u32,
}

#[derive(Default)]
#[repr(C)]
struct ExportIn {
    version: u32,
    target: u32,
    object: u32,
    level: u32,
    /// 0 is for reading and writing.
    access: u32,
    driver_data_size: u32,
    driver_data: usize,
}

#[derive(Default)]
#[repr(C)]
struct ExportOut {
    version: u32,
    descriptor: i32,
    internal_format: u32,
    offset: usize,
    size: usize,
    rest: [u32; 5],
}

/// A DMA buffer, and where an OpenGL buffer starts in it.
pub struct Exported {
    pub file: File,
    pub offset: usize,
}

impl Gl {
    /// # Safety
    /// `F` is the type of a pointer to that function.
    unsafe fn of_mesa<F: Copy>(&self, name: &str) -> Option<(F, *mut c_void)> {
        // SAFETY: the caller's contract.
        let function = unsafe { self.binding.function(&format!("{}GLInterop{name}MESA", self.binding.system.prefix)) }?;
        Some((function, self.binding.current("Display")?))
    }

    /// The domain, bus and device of the context's card, if Mesa drives it and it is AMD's.
    pub fn card(&self) -> Option<[u32; 3]> {
        type Query = unsafe extern "C" fn(*mut c_void, *mut c_void, &mut DeviceInfo) -> i32;
        let mut info = DeviceInfo { version: VERSION, ..DeviceInfo::default() };
        // SAFETY: that is its signature. A loader may give a stub for a name that it does not know, which writes nothing.
        unsafe {
            let (query, display) = self.of_mesa::<Query>("QueryDeviceInfo")?;
            query(display, self.binding.context, &mut info);
        }
        (info.vendor == AMD).then_some(info.pci)
    }

    pub fn export_buffer(&self, buffer: u32) -> Option<Exported> {
        type Export = unsafe extern "C" fn(*mut c_void, *mut c_void, &mut ExportIn, &mut ExportOut) -> i32;
        let mut wanted = ExportIn { version: VERSION, target: ARRAY_BUFFER, object: buffer, ..ExportIn::default() };
        let mut out = ExportOut { version: VERSION, descriptor: -1, ..ExportOut::default() };
        // SAFETY: that is its signature, and the descriptor is then ours to close.
        unsafe {
            let (export, display) = self.of_mesa::<Export>("ExportObject")?;
            let is_done = export(display, self.binding.context, &mut wanted, &mut out) == 0 && out.descriptor >= 0;
            is_done.then(|| Exported { file: File::from_raw_fd(out.descriptor), offset: out.offset })
        }
    }
}
