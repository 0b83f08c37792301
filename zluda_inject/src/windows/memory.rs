//! A process's memory, from outside or inside.

use std::io;
use std::os::windows::io::{AsRawHandle, BorrowedHandle};

use bytemuck::Pod;
use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::RtlNtStatusToDosError;
use windows_sys::Win32::System::Diagnostics::Debug::{ReadProcessMemory, WriteProcessMemory};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_FREE, MEM_RESERVE, MEMORY_BASIC_INFORMATION, PAGE_READWRITE, VirtualAllocEx, VirtualProtectEx,
    VirtualQueryEx,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, PROCESS_BASIC_INFORMATION};

use super::check;

/// Where the process environment block has the address of the program's image.
const IMAGE_BASE_IN_PEB: usize = 0x10;
/// Allocations start at multiples of this.
const GRANULE: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Memory<'a>(pub BorrowedHandle<'a>);

impl Memory<'_> {
    pub fn own() -> Memory<'static> {
        // SAFETY: this handle is always valid.
        Memory(unsafe { BorrowedHandle::borrow_raw(GetCurrentProcess()) })
    }

    pub fn image_base(self) -> io::Result<usize> {
        let mut facts = PROCESS_BASIC_INFORMATION::default();
        let (out, size) = ((&raw mut facts).cast(), size_of_val(&facts) as u32);
        // SAFETY: the structure is of that class and size.
        match unsafe { NtQueryInformationProcess(self.0.as_raw_handle(), ProcessBasicInformation, out, size, &mut 0) } {
            0.. => self.read(facts.PebBaseAddress as usize + IMAGE_BASE_IN_PEB),
            // SAFETY: it takes a plain number.
            status => Err(io::Error::from_raw_os_error(unsafe { RtlNtStatusToDosError(status) } as i32)),
        }
    }

    pub fn read<T: Pod>(self, address: usize) -> io::Result<T> {
        let mut value = T::zeroed();
        self.read_into(address, bytemuck::bytes_of_mut(&mut value)).map(|()| value)
    }

    pub fn read_into(self, address: usize, bytes: &mut [u8]) -> io::Result<()> {
        // SAFETY: the buffer has that size, and the system checks the address.
        check(unsafe {
            ReadProcessMemory(self.0.as_raw_handle(), address as _, bytes.as_mut_ptr().cast(), bytes.len(), &mut 0)
        })
    }

    /// Writes to pages that may be read-only, and leaves them so.
    ///
    /// # Safety
    /// If the process is ours, the memory is not Rust's and holds no code.
    pub unsafe fn write(self, address: usize, bytes: &[u8]) -> io::Result<()> {
        let (process, mut protection) = (self.0.as_raw_handle(), 0);
        // SAFETY: the caller's contract.
        unsafe {
            check(VirtualProtectEx(process, address as _, bytes.len(), PAGE_READWRITE, &mut protection))?;
            check(WriteProcessMemory(process, address as _, bytes.as_ptr().cast(), bytes.len(), &mut 0))?;
            check(VirtualProtectEx(process, address as _, bytes.len(), protection, &mut 0))
        }
    }

    /// Allocates where an image at `base` can point with its offsets of 32 bits.
    pub fn allocate_near(self, base: usize, size: usize) -> io::Result<usize> {
        let free = self.regions_near(base).filter(|region| region.State == MEM_FREE);
        let mut attempts = free.map(|region| {
            let start = (region.BaseAddress as usize).next_multiple_of(GRANULE);
            // SAFETY: the system refuses an address that is taken.
            unsafe {
                VirtualAllocEx(self.0.as_raw_handle(), start as _, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE)
                    as usize
            }
        });
        attempts.find(|&address| address != 0).ok_or_else(io::Error::last_os_error)
    }

    /// Where the allocations start that [`Memory::allocate_near`] may have made.
    pub fn allocations_near(self, base: usize) -> impl Iterator<Item = usize> {
        let is_like_ours = |region: &MEMORY_BASIC_INFORMATION| {
            region.State == MEM_COMMIT
                && region.Protect == PAGE_READWRITE
                && region.AllocationBase == region.BaseAddress
        };
        self.regions_near(base).filter(is_like_ours).map(|region| region.BaseAddress as usize)
    }

    fn regions_near(self, base: usize) -> impl Iterator<Item = MEMORY_BASIC_INFORMATION> {
        let region_at = move |address: usize| {
            let mut region = MEMORY_BASIC_INFORMATION::default();
            // SAFETY: the structure has that size.
            let filled =
                unsafe { VirtualQueryEx(self.0.as_raw_handle(), address as _, &mut region, size_of_val(&region)) };
            (filled != 0 && address - base < i32::MAX as usize).then_some(region)
        };
        std::iter::successors(region_at(base), move |last| region_at(last.BaseAddress as usize + last.RegionSize))
    }
}
