//! `C = alpha op(A) + beta op(B)`, with any order and real type on each side.

use elementwise::{Expression, View};

use crate::prelude::*;

impl Transform {
    /// A matrix times its scalar. With a scalar of 0 on the host, the matrix need not be there.
    fn term(&self, scalar: Ptr, address: Ptr, layout: Result<Layout>, shape: [i64; 3]) -> Result<Expression> {
        let matrix = || {
            let layout = layout?;
            require(layout.shape()[1..] == shape[1..] && [1, shape[0]].contains(&layout.count.into()))?;
            layout.view(address)
        };
        if self.pointer_mode.known()? == CUBLAS_POINTER_MODE_DEVICE {
            require(!scalar.is_null())?;
            return Ok(matrix()?.load() * View::scalar(scalar, self.scalar_type, shape.len()).load());
        }
        // SAFETY: the only other mode is the host's.
        let factor = self.scalar_type.read(unsafe { scalar.on_host() })?;
        Ok(if factor == 0.0 { Expression::constant(0.0) } else { matrix()?.times(factor) })
    }
}

exports! {
    fn cublasLtMatrixTransform(
        handle: Ptr, transform: Descriptor<Transform>, alpha: Ptr, a: Ptr, a_layout: Descriptor<Layout>, beta: Ptr,
        b: Ptr, b_layout: Descriptor<Layout>, c: Ptr, c_layout: Descriptor<Layout>, stream: CUstream,
    ) {
        let (stream, transform, target) = (stream_for(handle, stream)?, transform.read()?, Layout::checked(c_layout)?);
        let after = |layout, operation| Layout::checked(layout)?.after(operation);
        let mut sum = transform.term(alpha, a, after(a_layout, transform.transa), target.shape())?;
        if !b.is_null() {
            sum = sum + transform.term(beta, b, after(b_layout, transform.transb), target.shape())?;
        }
        target.view(c)?.assign(stream, &target.shape(), sum)
    }
}
