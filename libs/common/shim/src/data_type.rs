//! The element types that all of NVIDIA's libraries name alike.

use std::ffi::c_void;

use crate::error::{Error, Result};
use crate::pointer::In;

enumerations! {
    cudaDataType {
        CUDA_R_32F = 0, CUDA_R_64F = 1, CUDA_R_16F = 2, CUDA_R_8I = 3, CUDA_C_32F = 4, CUDA_C_64F = 5, CUDA_C_16F = 6,
        CUDA_R_8U = 8, CUDA_R_32I = 10, CUDA_R_16BF = 14, CUDA_R_64I = 24, CUDA_R_8F_E4M3 = 28, CUDA_R_8F_E5M2 = 29,
    }
}

impl cudaDataType {
    /// The bytes of one element.
    pub fn size(self) -> Result<i64> {
        Ok(match self {
            CUDA_R_8I | CUDA_R_8U | CUDA_R_8F_E4M3 | CUDA_R_8F_E5M2 => 1,
            CUDA_R_16F | CUDA_R_16BF => 2,
            CUDA_R_32F | CUDA_R_32I | CUDA_C_16F => 4,
            CUDA_R_64F | CUDA_R_64I | CUDA_C_32F => 8,
            CUDA_C_64F => 16,
            other => return Err(other.refusal()),
        })
    }

    /// The type of each part of a complex number. A real type is its own.
    pub fn real(self) -> Self {
        match self {
            CUDA_C_16F => CUDA_R_16F,
            CUDA_C_32F => CUDA_R_32F,
            CUDA_C_64F => CUDA_R_64F,
            real => real,
        }
    }

    /// Picks among the four forms of a function, which BLAS calls S, D, C and Z.
    pub fn select<T>(self, [s, d, c, z]: [T; 4]) -> Result<T> {
        match self {
            CUDA_R_32F => Ok(s),
            CUDA_R_64F => Ok(d),
            CUDA_C_32F => Ok(c),
            CUDA_C_64F => Ok(z),
            other => Err(other.refusal()),
        }
    }

    /// A real number of this type.
    pub fn read(self, number: In<c_void>) -> Result<f64> {
        Ok(match self {
            CUDA_R_16F => number.cast::<half::f16>().read()?.into(),
            CUDA_R_16BF => number.cast::<half::bf16>().read()?.into(),
            CUDA_R_32F => number.cast::<f32>().read()?.into(),
            CUDA_R_64F => number.cast::<f64>().read()?,
            CUDA_R_8I => number.cast::<i8>().read()?.into(),
            CUDA_R_8U => number.cast::<u8>().read()?.into(),
            CUDA_R_64I => number.cast::<i64>().read()? as f64,
            CUDA_R_32I => number.cast::<i32>().read()?.into(),
            other => return Err(other.refusal()),
        })
    }

    /// The error for a function that cannot work on this type.
    pub fn refusal(self) -> Error {
        Error::unsupported(format_args!("the element type {self:?}"))
    }
}
