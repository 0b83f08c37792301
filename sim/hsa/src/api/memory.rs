//! Allocation, copies, sharing and virtual memory.

use std::os::fd::{BorrowedFd, IntoRawFd};

use super::{In, Out, export, fill};
use crate::copy_engine::{Side, Transfer};
use crate::ids::Agent;
use crate::memory::{IpcHandle, Setting};
use crate::runtime::runtime;
use crate::signal::Signal;
use crate::status::{Result, Status};

/// `hsa_amd_memory_access_desc_t`
#[derive(Clone, Copy)]
#[repr(C)]
struct Grant {
    permission: u32,
    agent: u64,
}

fn signals(handles: &In<u64>, count: u32) -> Result<Vec<&'static Signal>> {
    handles.list(count)?.into_iter().map(|handle| runtime().signal(handle)).collect()
}

/// From an `hsa_pitched_ptr_t` and an offset into it.
fn side(pointer: &In<[u64; 3]>, offset: &In<[u32; 3]>) -> Result<Side> {
    let [start, row_pitch, slice_pitch] = pointer.read()?;
    let whole = Side { start, row_pitch, slice_pitch };
    Ok(Side { start: whole.at(offset.read()?.map(u64::from)), ..whole })
}

export! {
    fn hsa_amd_memory_pool_allocate(pool: u64, size: u64, _flags: u32, address: Out<u64>) {
        fill(address, || runtime().memory.allocate(runtime().pool(pool)?, size))
    }

    fn hsa_amd_memory_pool_free(address: u64) {
        if address == 0 { Ok(()) } else { runtime().memory.free(address) }
    }

    fn hsa_amd_agents_allow_access(count: u32, agents: In<u64>, _flags: usize, address: u64) {
        let agents = agents.list(count)?.into_iter().map(|agent| runtime().agent(agent)).collect::<Result<Vec<_>>>()?;
        runtime().memory.allow_access(address, &agents);
        Ok(())
    }

    fn hsa_amd_svm_attributes_set(address: u64, size: u64, settings: In<Setting>, count: usize) {
        runtime().memory.advise(address, size, &settings.list(count)?)
    }

    fn hsa_amd_svm_attributes_get(address: u64, size: u64, questions: Out<Setting>, count: usize) {
        let answers = questions.list(count)?.into_iter().map(|question| runtime().memory.advice(address, size, question));
        questions.write_all(answers.collect::<Result<Vec<_>>>()?)
    }

    // It waits and completes as a copy of nothing does.
    fn hsa_amd_svm_prefetch_async(address: u64, size: u64, agent: u64, dependency_count: u32, dependencies: In<u64>, completion: u64) {
        runtime().memory.advise(address, size, &[Setting { attribute: Setting::PREFETCH_LOCATION, value: agent }])?;
        hsa_amd_memory_async_copy(address, agent, address, agent, 0, dependency_count, dependencies, completion).into_result()
    }

    fn hsa_amd_memory_lock_to_pool(address: u64, size: u64, _agents: usize, _agent_count: i32, pool: u64, _flags: u32, device_address: Out<u64>) {
        fill(device_address, || runtime().memory.pin(address, size, runtime().pool(pool)?).map(|()| address))
    }

    fn hsa_amd_memory_unlock(address: u64) {
        runtime().memory.unpin(address)
    }

    // The caller puts the size of its `hsa_amd_pointer_info_t` in the first word. An unknown address is no error.
    fn hsa_amd_pointer_info(address: u64, info: Out<u8>, _allocator: usize, agent_count: Out<u32>, _agents: usize) {
        let size = info.cast::<u32>().read()?;
        let fields = runtime().memory.pointer_info(address).map_or([0; 7], |found| {
            let (kind, flags) = ((found.origin as u64) << 32, found.pool.flags().into());
            [kind, found.base, found.base, found.size, 0, found.pool.owner.handle(), flags]
        });
        let mut bytes: Vec<u8> = fields.iter().flat_map(|field| field.to_le_bytes()).collect();
        bytes[..4].copy_from_slice(&size.to_le_bytes());
        bytes.truncate(size as usize);
        // The list of agents is optional, and HIP does not ask for it.
        agent_count.offer(0);
        info.write_all(bytes)
    }

    fn hsa_memory_copy(to: Out<u8>, from: In<u8>, size: usize) {
        // Either may be device memory, or memory of the host that the GPUs do not know.
        let on_host = |address: u64| match runtime().memory.locate(address, |_| true) {
            Ok((host_address, available)) if available >= size as u64 => Ok(host_address),
            Err(address) if address != 0 => Ok(address),
            _ => Err(Status::INVALID_ARGUMENT),
        };
        // SAFETY: device memory is as large as was just found, and the caller promises that any other is.
        unsafe { std::ptr::copy(on_host(from.address())? as *const u8, on_host(to.address())? as *mut u8, size) };
        Ok(())
    }

    fn hsa_amd_memory_copy_engine_status(_to_agent: u64, _from_agent: u64, free_engines: Out<u32>) {
        fill(free_engines, || Ok(0b11))
    }

    fn hsa_amd_memory_async_copy(to: u64, to_agent: u64, from: u64, from_agent: u64, size: u64, dependency_count: u32, dependencies: In<u64>, completion: u64) {
        let agent = match runtime().agent(to_agent)? {
            Agent::Cpu => runtime().agent(from_agent)?,
            gpu => gpu,
        };
        let (to, from, dependencies) = (Side::linear(to), Side::linear(from), signals(&dependencies, dependency_count)?);
        let (memory, reporter, completion) = (&runtime().memory, &runtime().reporter, runtime().signal(completion)?);
        Transfer { memory, reporter, agent, to, from, extent: [size, 1, 1], dependencies, completion }.submit(&runtime().copies)
    }

    fn hsa_amd_memory_async_copy_on_engine(
        to: u64,
        to_agent: u64,
        from: u64,
        from_agent: u64,
        size: u64,
        dependency_count: u32,
        dependencies: In<u64>,
        completion: u64,
        _engine: u32,
        _force: bool,
    ) {
        hsa_amd_memory_async_copy(to, to_agent, from, from_agent, size, dependency_count, dependencies, completion).into_result()
    }

    fn hsa_amd_memory_async_copy_rect(
        to: In<[u64; 3]>,
        to_offset: In<[u32; 3]>,
        from: In<[u64; 3]>,
        from_offset: In<[u32; 3]>,
        extent: In<[u32; 3]>,
        agent: u64,
        _direction: u32,
        dependency_count: u32,
        dependencies: In<u64>,
        completion: u64,
    ) {
        let copy = Transfer {
            memory: &runtime().memory,
            reporter: &runtime().reporter,
            agent: runtime().agent(agent)?,
            to: side(&to, &to_offset)?,
            from: side(&from, &from_offset)?,
            extent: extent.read()?.map(u64::from),
            dependencies: signals(&dependencies, dependency_count)?,
            completion: runtime().signal(completion)?,
        };
        copy.submit(&runtime().copies)
    }

    fn hsa_amd_ipc_memory_create(address: u64, _size: u64, handle: Out<IpcHandle>) {
        fill(handle, || runtime().memory.export(address))
    }

    fn hsa_amd_ipc_memory_attach(handle: In<IpcHandle>, _size: u64, _agent_count: u32, _agents: usize, address: Out<u64>) {
        fill(address, || runtime().memory.import(handle.read()?))
    }

    fn hsa_amd_interop_map_buffer(
        _agent_count: u32, agents: In<u64>, descriptor: i32, _flags: u32, size: Out<u64>, address: Out<u64>,
        metadata_size: Out<u64>, metadata: Out<u64>,
    ) {
        size.check().and(address.check())?;
        let (start, length) = runtime().memory.import_graphics(runtime().agent(agents.read()?)?, descriptor)?;
        metadata_size.offer(0);
        metadata.offer(0);
        size.write(length).and(address.write(start))
    }

    fn hsa_amd_interop_unmap_buffer(address: u64) {
        runtime().memory.free(address)
    }

    fn hsa_amd_ipc_memory_detach(address: u64) {
        runtime().memory.free(address)
    }

    fn hsa_amd_vmem_address_reserve(address: Out<u64>, size: u64, hint: u64, _flags: u64) {
        fill(address, || runtime().memory.reserve(hint, size, 0))
    }

    fn hsa_amd_vmem_address_reserve_align(address: Out<u64>, size: u64, hint: u64, alignment: u64, flags: u64) {
        const NOT_FOR_THE_GPU: u64 = 1;
        fill(address, || {
            let address = runtime().memory.reserve(hint, size, alignment)?;
            if flags & NOT_FOR_THE_GPU != 0 {
                runtime().memory.commit(address, size)?;
            }
            Ok(address)
        })
    }

    fn hsa_amd_memory_get_preferred_copy_engine(_to_agent: u64, _from_agent: u64, engines: Out<u32>) {
        // No engine is better than another.
        engines.write(0)
    }

    fn hsa_amd_vmem_address_free(address: u64, size: u64) {
        runtime().memory.unreserve(address, size)
    }

    fn hsa_amd_vmem_handle_create(pool: u64, size: u64, _kind: u32, _flags: u64, handle: Out<u64>) {
        fill(handle, || runtime().memory.create_physical(runtime().pool(pool)?, size))
    }

    fn hsa_amd_vmem_handle_release(handle: u64) {
        runtime().memory.release_physical(handle)
    }

    fn hsa_amd_vmem_map(address: u64, size: u64, offset: u64, handle: u64, _flags: u64) {
        runtime().memory.map(address, size, offset, handle)
    }

    fn hsa_amd_vmem_unmap(address: u64, size: u64) {
        runtime().memory.unmap(address, size)
    }

    fn hsa_amd_vmem_set_access(address: u64, size: u64, grants: In<Grant>, count: usize) {
        let grants = grants.list(count)?.into_iter().map(|grant| Ok((runtime().agent(grant.agent)?, grant.permission)));
        runtime().memory.set_access(address, size, &grants.collect::<Result<Vec<_>>>()?)
    }

    fn hsa_amd_vmem_get_access(address: u64, permission: Out<u32>, agent: u64) {
        fill(permission, || runtime().memory.access(address, runtime().agent(agent)?))
    }

    fn hsa_amd_vmem_export_shareable_handle(descriptor: Out<i32>, handle: u64, _flags: u64) {
        fill(descriptor, || Ok(runtime().memory.export_physical(handle)?.into_raw_fd()))
    }

    fn hsa_amd_vmem_import_shareable_handle(descriptor: i32, handle: Out<u64>) {
        if descriptor < 0 {
            return Err(Status::INVALID_ARGUMENT);
        }
        // SAFETY: the descriptor is only duplicated, which fails if it is not open. It stays the caller's.
        let file = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned().map_err(|_| Status::INVALID_ARGUMENT)?;
        fill(handle, || runtime().memory.import_physical(file.into()))
    }
}
