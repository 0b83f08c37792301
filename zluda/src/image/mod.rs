//! Arrays, textures and surfaces.

use crate::prelude::*;
use crate::transfer::ArrayMemory;

/// The memory of an array, for copies.
pub fn array_memory(_array: CUarray) -> Result<ArrayMemory> {
    Err(CUDA_ERROR_INVALID_HANDLE.into())
}
