//! Copies of one range of a 1D array.

use super::copy_linear::{End, device, host, range};
use super::transfer;
use crate::api::current;
use crate::prelude::*;

const ARRAY: End = (CU_MEMORYTYPE_ARRAY, 0);

fn to_array(array: CUarray, offset: usize, source: End, size: usize) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D { dstArray: array, dstXInBytes: offset, ..range(ARRAY, source, size) }
}

fn from_array(target: End, array: CUarray, offset: usize, size: usize) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D { srcArray: array, srcXInBytes: offset, ..range(target, ARRAY, size) }
}

pub fn cuMemcpyHtoA_v2(array: CUarray, offset: usize, source: In<c_void>, size: usize) -> Result {
    transfer::run(&to_array(array, offset, host(source), size))
}

pub fn cuMemcpyDtoA_v2(array: CUarray, offset: usize, source: CUdeviceptr, size: usize) -> Result {
    transfer::run(&to_array(array, offset, device(source), size))
}

pub fn cuMemcpyAtoH_v2(target: Out<c_void>, array: CUarray, offset: usize, size: usize) -> Result {
    transfer::run(&from_array(host(target), array, offset, size))
}

pub fn cuMemcpyAtoD_v2(target: CUdeviceptr, array: CUarray, offset: usize, size: usize) -> Result {
    transfer::run(&from_array(device(target), array, offset, size))
}

pub fn cuMemcpyAtoA_v2(target: CUarray, to: usize, source: CUarray, from: usize, size: usize) -> Result {
    transfer::run(&CUDA_MEMCPY3D { srcArray: source, srcXInBytes: from, ..to_array(target, to, ARRAY, size) })
}

pub fn cuMemcpyHtoAAsync_v2(
    array: CUarray,
    offset: usize,
    source: In<c_void>,
    size: usize,
    stream: CUstream,
) -> Result {
    transfer::submit(&to_array(array, offset, host(source), size), &current::stream(stream)?)
}

pub fn cuMemcpyAtoHAsync_v2(
    target: Out<c_void>,
    array: CUarray,
    offset: usize,
    size: usize,
    stream: CUstream,
) -> Result {
    transfer::submit(&from_array(host(target), array, offset, size), &current::stream(stream)?)
}
