//! The exports that do less than NVIDIA's.

shim::limits! {
    partial nvmlDeviceGetBrand:
        "The brand is always the unknown one.";
    partial nvmlDeviceGetComputeRunningProcesses nvmlDeviceGetComputeRunningProcesses_v2
        nvmlDeviceGetComputeRunningProcesses_v3:
        "On Windows only the calling process is listed, with all the memory that is in use.";
    partial nvmlDeviceGetClockInfo nvmlDeviceGetMaxClockInfo:
        "There is no video clock.";
}
