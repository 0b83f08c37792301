//! The exports that do less than NVIDIA's.

shim::limits! {
    partial nvmlDeviceGetBrand:
        "The brand is always the unknown one.";
    partial nvmlDeviceGetClockInfo nvmlDeviceGetMaxClockInfo:
        "There is no video clock.";
}
