//! A kernel's parameters, in the two forms in which programs give them.

use ptx::KernelInfo;

use crate::ops::launch::{Values, put};
use crate::prelude::*;

#[derive(Clone, Copy)]
pub enum Parameters {
    /// `kernelParams`: a pointer to each value.
    Pointers(In<*mut c_void>),
    /// `extra`: all values, laid out by the program.
    Buffer(In<u8>, usize),
}

impl Parameters {
    #[inline]
    pub fn new(pointers: Out<*mut c_void>, extra: Out<*mut c_void>) -> Result<Self> {
        if extra.is_null() {
            return Ok(Self::Pointers(pointers.read_only()));
        }
        require(pointers.is_null())?;
        let (mut buffer, mut size) = (In::NULL, 0);
        for index in (0..).step_by(2) {
            // SAFETY: it is within the program's argument.
            let value = || extra.at(index + 1).read().map(|value| unsafe { In::new(value) });
            match extra.at(index).read()? as usize {
                CU_LAUNCH_PARAM_END_AS_INT => break,
                CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT => buffer = value()?.cast(),
                CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT => size = value()?.cast().read()?,
                _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
            }
        }
        Ok(Self::Buffer(buffer, size))
    }
}

impl Values for Parameters {
    #[inline]
    fn write(self, kernel: &KernelInfo, argument: &mut [u8]) -> Result {
        match self {
            Self::Pointers(pointers) => {
                kernel.parameters.iter().enumerate().try_for_each(|(index, parameter)| {
                    // SAFETY: it is within the program's argument.
                    let value = unsafe { In::new(pointers.at(index).read()?.cast::<u8>()) };
                    put(argument, parameter.offset, value.bytes(parameter.size as usize)?);
                    Ok(())
                })
            }
            Self::Buffer(_, 0) => require(kernel.parameter_size == 0),
            Self::Buffer(buffer, size) => buffer.bytes(size)?.write(kernel, argument),
        }
    }
}
