//! Functions that HIP must find, and that have no work to do here or cannot be done.

use crate::status::Status;

pub(super) fn refuse(what: &str) -> Status {
    log::error!("the software GPU does not have {what}");
    Status::ERROR
}

/// None of them reads an argument, and the C convention lets the caller pass any.
macro_rules! constant {
    ($($($name:ident),+ => $status:expr;)*) => {$($(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> Status {
            $status
        }
    )+)*};
}

constant! {
    // These only tune how the GPU reaches the host's memory.
    hsa_amd_coherency_set_type, hsa_memory_register, hsa_memory_deregister => Status::SUCCESS;
    // Times are always recorded.
    hsa_amd_profiling_set_profiler_enabled, hsa_amd_profiling_async_copy_enable => Status::SUCCESS;
    // These only steer scheduling and ROCr's log.
    hsa_amd_queue_set_priority, hsa_amd_enable_logging => Status::SUCCESS;
    // Scratch lasts only as long as its waves, so no limit on what a queue keeps can be passed.
    hsa_amd_agent_set_async_scratch_limit => Status::SUCCESS;

    hsa_amd_image_create => refuse("images in a graphics driver's layout");
    hsa_amd_ais_file_read, hsa_amd_ais_file_write => refuse("direct access to files");
    hsa_amd_portable_export_dmabuf => refuse("DMA buffers");
    hsa_amd_vmem_retain_alloc_handle => refuse("a way from an address to its physical memory");
    hsa_ext_image_import, hsa_ext_image_export => refuse("image copies outside of kernels");
}
