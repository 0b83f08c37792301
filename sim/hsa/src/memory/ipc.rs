//! Buffers shared between processes. Exporting one moves its pages into a file, which others open through `/proc`.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use gpu::Rights;

use super::{Buffer, Mapping, Memory, PAGE, mapping};
use crate::ids::{Agent, Pool};
use crate::status::{Result, Status};

/// How long an export waits for a moment when no kernel runs.
const PATIENCE: Duration = Duration::from_secs(60);

/// `hsa_amd_ipc_memory_t`
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct IpcHandle {
    process: u32,
    descriptor: i32,
    /// Tells the file from a later one with the same descriptor.
    inode: u64,
    size: u64,
    pool: u64,
}

const _: () = assert!(size_of::<IpcHandle>() == 32);

impl Memory {
    pub fn export(&self, address: u64) -> Result<IpcHandle> {
        // A write between copying the pages and replacing them would be lost.
        let _alone = self.activity.try_write_for(PATIENCE).ok_or_else(|| {
            log::error!("the software GPU cannot export memory while kernels keep running; synchronise first");
            Status::OUT_OF_RESOURCES
        })?;
        let mut buffers = self.buffers.lock();
        let buffer = buffers.get_mut(&address).ok_or(Status::INVALID_ARGUMENT)?;
        let file = match buffer.file.take() {
            Some(file) => file,
            None => move_into_file(buffer)?,
        };
        let file = buffer.file.insert(file);
        let inode = file.metadata()?.ino();
        Ok(IpcHandle {
            process: std::process::id(),
            descriptor: file.as_raw_fd(),
            inode,
            size: buffer.size,
            pool: buffer.pool.handle(),
        })
    }

    /// [`Memory::free`] undoes it.
    pub fn import(&self, handle: IpcHandle) -> Result<u64> {
        let IpcHandle { process, descriptor, inode, size, pool } = handle;
        let path = format!("/proc/{process}/fd/{descriptor}");
        let is_exported =
            std::fs::metadata(&path).is_ok_and(|found| found.ino() == inode && found.len() >= size && size > 0);
        if !is_exported {
            return Err(Status::INVALID_ARGUMENT);
        }
        // The other process may have more devices than this one.
        let pool = Pool::from_handle(pool, self.device_count()).unwrap_or(Agent::Gpu(0).pools()[0]);
        self.adopt(File::options().read(true).write(true).open(path)?, size, pool)
    }

    /// The address and the size of a graphics driver's buffer. Any file that can be mapped stands for one.
    pub fn import_graphics(&self, agent: Agent, descriptor: i32) -> Result<(u64, u64)> {
        let file = File::options().read(true).write(true).open(format!("/proc/self/fd/{descriptor}"))?;
        let size = file.metadata()?.len();
        if size == 0 {
            return Err(Status::INVALID_ARGUMENT);
        }
        Ok((self.adopt(file, size, agent.pools()[0])?, size))
    }

    fn adopt(&self, file: File, size: u64, pool: Pool) -> Result<u64> {
        let backing = Mapping::new(size)?;
        backing.share(backing.range(), &file, 0)?;
        let block = self.device_block(size, backing, Rights::ALL)?;
        Ok(self.keep(Buffer { block, size, pool, charge: None, file: Some(file) }))
    }
}

fn move_into_file(buffer: &Buffer) -> std::io::Result<File> {
    let (address, size) = (buffer.block.backing.address(), buffer.size.next_multiple_of(PAGE));
    let mut file = mapping::anonymous_file()?;
    // SAFETY: these are the buffer's pages, and no kernel or copy is running.
    file.write_all(unsafe { std::slice::from_raw_parts(address as *const u8, size as usize) })?;
    buffer.block.backing.share(address..address + size, &file, 0)?;
    Ok(file)
}
