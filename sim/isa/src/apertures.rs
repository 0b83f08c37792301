//! Where LDS and scratch appear among flat addresses.

/// The flat address of byte 0 of a workgroup's LDS. The aperture spans 4 GiB.
pub const LDS_APERTURE: u64 = 0x1_0000_0000_0000;

/// The flat address of byte 0 of a work-item's scratch. The aperture spans 4 GiB.
pub const SCRATCH_APERTURE: u64 = 0x2_0000_0000_0000;

/// Where the buffer descriptor of a wave's scratch points, on the processors that have one. No host has this address.
pub const SCRATCH_BUFFER: u64 = 0xffff_0000_0000;
