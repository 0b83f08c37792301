//! A launch from recorded values.

use cuda_types::*;

use super::Driver;
use crate::Error;
use crate::format::{Argument, Shape};

impl Driver {
    /// # Safety
    /// The arguments have the sizes of the function's parameters.
    pub unsafe fn launch(
        &self,
        function: CUfunction,
        shape: &Shape,
        arguments: &[Argument],
        stream: CUstream,
    ) -> Result<(), Error> {
        let mut pointers: Vec<*mut c_void> =
            arguments.iter().map(|argument| argument.value.as_ptr().cast_mut().cast()).collect();
        let (pointers, no_extra) = (pointers.as_mut_ptr(), std::ptr::null_mut());
        let ([gx, gy, gz], [bx, by, bz], shared) = (shape.grid(), shape.block(), shape.shared_mem_bytes);
        // SAFETY: the caller's contract. The driver only reads the values.
        unsafe {
            let Some(cluster) = shape.cluster_dim else {
                return match shape.cooperative {
                    true => self.cuLaunchCooperativeKernel(function, gx, gy, gz, bx, by, bz, shared, stream, pointers),
                    false => self.cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, pointers, no_extra),
                };
            };
            let mut attributes = [CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CU_LAUNCH_ATTRIBUTE_COOPERATIVE]
                .map(|id| CUlaunchAttribute { id, ..Default::default() });
            let dimensions = &mut attributes[0].value.clusterDim;
            [dimensions.x, dimensions.y, dimensions.z] = cluster;
            attributes[1].value.cooperative = shape.cooperative.into();
            let config = CUlaunchConfig {
                gridDimX: gx,
                gridDimY: gy,
                gridDimZ: gz,
                blockDimX: bx,
                blockDimY: by,
                blockDimZ: bz,
                sharedMemBytes: shared,
                hStream: stream,
                attrs: attributes.as_mut_ptr(),
                numAttrs: attributes.len() as u32,
            };
            self.cuLaunchKernelEx(&config, function, pointers, no_extra)
        }
    }

    /// The offset and size of each parameter of a function or a kernel. Drivers before CUDA 12.4 do not tell.
    pub fn parameters(&self, function: CUfunction) -> Option<Vec<(u32, u32)>> {
        let ask = |index| {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the outputs are valid. A handle of the other kind is refused as invalid.
            let result = unsafe {
                match self.cuFuncGetParamInfo(function, index, &mut offset, &mut size) {
                    Err(Error::Cuda { result: CUDA_ERROR_INVALID_HANDLE, .. }) => {
                        self.cuKernelGetParamInfo(CUkernel(function.0), index, &mut offset, &mut size)
                    }
                    result => result,
                }
            };
            result.map(|()| (offset as u32, size as u32))
        };
        let mut found = Vec::new();
        loop {
            match ask(found.len()) {
                Ok(parameter) => found.push(parameter),
                Err(Error::Cuda { result: CUDA_ERROR_INVALID_VALUE, .. }) => return Some(found),
                Err(_) => return None,
            }
        }
    }
}
