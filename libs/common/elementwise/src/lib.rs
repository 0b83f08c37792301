//! Arithmetic on strided arrays, element by element: the scaling, blending, bias and change of layout that NVIDIA's
//! libraries offer around their real work, and ROCm's do not.
//!
//! Each form of expression becomes a kernel in PTX, which the driver compiles and caches like any program's.

#[cfg(test)]
mod filetests;
mod kernel;

use std::collections::BTreeMap;
use std::ffi::CString;
use std::ops::{Add, Mul};

use cuda_types::CUkernel;
use parking_lot::Mutex;
use shim::prelude::*;

use crate::kernel::Kernel;

const BLOCK: u32 = 256;

/// An array on the device. A stride is in elements, and is 0 along an axis over which the array repeats.
#[derive(Clone, Debug)]
pub struct View {
    pub address: Ptr,
    pub element: cudaDataType,
    pub strides: Vec<i64>,
}

/// What to compute for each element. It is computed in double precision if that is what the target holds.
#[derive(Clone, Debug)]
pub enum Expression {
    Constant(f64),
    Load(View),
    Unary(Unary, Box<Expression>),
    Binary(Binary, Box<Expression>, Box<Expression>),
}

#[derive(Clone, Copy, Debug)]
pub enum Unary {
    Sqrt,
    /// With the approximation by tanh.
    Gelu,
}

#[derive(Clone, Copy, Debug)]
pub enum Binary {
    Add,
    Mul,
    /// These two give the operand that is a number, if only one is.
    Min,
    Max,
    /// These two give NaN if either operand is.
    MinOrNan,
    MaxOrNan,
}

impl View {
    /// One value on the device, for every element of an array with `rank` axes.
    pub fn scalar(address: Ptr, element: cudaDataType, rank: usize) -> Self {
        Self { address, element, strides: vec![0; rank] }
    }

    /// New memory for an array of this shape that has these strides, none of them negative.
    pub fn scratch_like(&self, stream: Stream, shape: &[i64], element: cudaDataType) -> Result<(Self, Scratch)> {
        let last: i64 = shape.iter().zip(&self.strides).map(|(size, stride)| (size - 1).max(0) * stride).sum();
        let memory = stream.scratch(((last + 1) * element.size()?) as usize)?;
        Ok((Self { address: memory.address, element, strides: self.strides.clone() }, memory))
    }

    pub fn load(&self) -> Expression {
        Expression::Load(self.clone())
    }

    /// With a factor of 0 the array is not read, so it may hold NaN or be null.
    pub fn times(&self, factor: f64) -> Expression {
        self.load().times(factor)
    }

    /// Computes `expression` for every index within `shape`, and stores it here. It may read this very view.
    pub fn assign(&self, stream: Stream, shape: &[i64], expression: Expression) -> Result {
        let count = shape.iter().try_fold(1u64, |count, &size| count.checked_mul(size.try_into().ok()?));
        let count = count.ok_or(Kind::InvalidValue)?;
        if count == 0 {
            return Ok(());
        }
        let kernel = self.kernel(shape, count, &expression)?;
        let blocks = count.div_ceil(BLOCK.into()).try_into().map_err(|_| Kind::InvalidValue)?;
        // SAFETY: the kernel touches only the views' elements, whose addresses carry the program's promise.
        unsafe { stream.launch(load(kernel.text)?, blocks, BLOCK, &kernel.parameters) }
    }

    fn kernel(&self, shape: &[i64], count: u64, expression: &Expression) -> Result<Kernel> {
        let mut views = vec![self];
        expression.collect_views(&mut views);
        Kernel::new(count, &axes(shape, &views), self, expression)
    }
}

impl Expression {
    /// With a factor of 0 nothing is read.
    pub fn times(self, factor: f64) -> Self {
        match factor {
            0.0 => Self::Constant(0.0),
            1.0 => self,
            _ => self * Self::Constant(factor),
        }
    }

    pub fn apply(self, function: Unary) -> Self {
        Self::Unary(function, Box::new(self))
    }

    pub fn combine(self, function: Binary, other: Self) -> Self {
        Self::Binary(function, Box::new(self), Box::new(other))
    }

    pub fn relu(self) -> Self {
        self.combine(Binary::Max, Self::Constant(0.0))
    }

    fn collect_views<'a>(&'a self, views: &mut Vec<&'a View>) {
        match self {
            Self::Constant(_) => {}
            Self::Load(view) => views.push(view),
            Self::Unary(_, operand) => operand.collect_views(views),
            Self::Binary(_, left, right) => [left, right].into_iter().for_each(|operand| operand.collect_views(views)),
        }
    }
}

impl Add for Expression {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(Binary::Add, other)
    }
}

impl Mul for Expression {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.combine(Binary::Mul, other)
    }
}

/// An axis of the kernel's, which may stand for several of the arrays'.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Axis {
    size: i64,
    /// The arrays' axis whose strides it has.
    strides_of: usize,
}

/// Innermost first in the first view, so that neighbouring threads write neighbouring elements. Axes that continue
/// each other in every view are joined, which saves a division each.
fn axes(shape: &[i64], views: &[&View]) -> Vec<Axis> {
    let mut order: Vec<_> = (0..shape.len()).filter(|&axis| shape[axis] > 1).collect();
    order.sort_by_key(|&axis| views[0].strides[axis].unsigned_abs());
    let mut axes: Vec<Axis> = Vec::new();
    for axis in order {
        let continues =
            |inner: &Axis| views.iter().all(|it| it.strides[axis] == it.strides[inner.strides_of] * inner.size);
        match axes.last_mut() {
            Some(inner) if continues(inner) => inner.size *= shape[axis],
            _ => axes.push(Axis { size: shape[axis], strides_of: axis }),
        }
    }
    axes
}

fn load(text: String) -> Result<CUkernel> {
    static KERNELS: Mutex<BTreeMap<String, CUkernel>> = Mutex::new(BTreeMap::new());
    let mut kernels = KERNELS.lock();
    if let Some(&kernel) = kernels.get(&text) {
        return Ok(kernel);
    }
    let code = CString::new(text.as_str()).map_err(|_| Kind::Internal)?;
    let kernel = shim::driver::load_kernel(&code, kernel::NAME)?;
    kernels.insert(text, kernel);
    Ok(kernel)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(shape: &[i64], strides: &[&[i64]]) -> Vec<i64> {
        let view = |strides: &&[i64]| View { address: Ptr::NULL, element: CUDA_R_32F, strides: strides.to_vec() };
        let views: Vec<_> = strides.iter().map(view).collect();
        axes(shape, &views.iter().collect::<Vec<_>>()).iter().map(|axis| axis.size).collect()
    }

    #[test]
    fn axes_are_joined_only_where_every_view_allows() {
        let (shape, packed) = (&[2, 3, 1, 5], &[15, 5, 5, 1][..]);
        assert_eq!(sizes(shape, &[packed, packed]), [30]);
        assert_eq!(sizes(shape, &[packed, &[0, 1, 0, 0]]), [5, 3, 2]);
        assert_eq!(sizes(shape, &[packed, &[0, 5, 5, 1]]), [15, 2]);
        assert_eq!(sizes(shape, &[&[15, 1, 15, 3], packed]), [3, 5, 2]);
    }
}
