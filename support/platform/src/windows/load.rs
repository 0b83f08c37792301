//! What the machine has to spare, and what a helper takes of it.

use std::os::windows::io::AsRawHandle;
use std::process::Child;
use std::time::Duration;

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessTimes, IDLE_PRIORITY_CLASS, SetPriorityClass,
};

pub fn lower_priority() {
    // SAFETY: the handle is this process's own.
    unsafe { SetPriorityClass(GetCurrentProcess(), IDLE_PRIORITY_CLASS) };
}

pub fn cpu_time(child: &Child) -> Option<Duration> {
    let [mut start, mut end, mut system, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle is open, and the outputs are valid.
    let is_known = unsafe { GetProcessTimes(child.as_raw_handle(), &mut start, &mut end, &mut system, &mut user) } != 0;
    let ticks = |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    is_known.then(|| Duration::from_nanos(100 * (ticks(system) + ticks(user))))
}

pub fn available_memory() -> Option<u64> {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the output is valid, and gives its size.
    (unsafe { GlobalMemoryStatusEx(&mut status) } != 0).then_some(status.ullAvailPhys)
}
