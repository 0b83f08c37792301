//! The matrices that cooperative vectors are multiplied with. Both optimal layouts are rows without gaps.

use cuda_types::{CU_MEMORYTYPE_DEVICE, CUDA_MEMCPY2D};
use shim::driver::cuda;
use shim::prelude::*;

use crate::context::DeviceContext;
use crate::object::Held;
use crate::status::invalid;
use crate::types::DeviceAddress;

pub const F16: u32 = 0x2a01;
pub const F32: u32 = 0x2a03;
pub const U32: u32 = 0x2a08;
pub const S32: u32 = 0x2a09;
pub const ROW_MAJOR: u32 = 0x2a40;
pub const FOR_INFERENCE: u32 = 0x2a42;
pub const FOR_TRAINING: u32 = 0x2a43;
/// Programs put matrices end to end, and each must start at a multiple of this.
const ALIGNMENT: usize = 64;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Matrix {
    pub rows: u32,
    pub columns: u32,
    pub offset: u32,
    pub element: u32,
    pub layout: u32,
    pub stride: u32,
    pub size: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Network {
    layers: In<Matrix>,
    count: u32,
}

/// Some networks of one shape, `stride` bytes apart.
pub struct Networks {
    pub shape: In<Network>,
    pub address: DeviceAddress,
    pub stride: usize,
}

impl Matrix {
    /// The bytes of a row, and from one to the next.
    fn widths(&self) -> Result<(usize, usize)> {
        let width = match self.element {
            F16 => 2 * self.columns as usize,
            F32 | U32 | S32 => 4 * self.columns as usize,
            other => return Err(Error::unsupported(format_args!("the type of elements {other:#x}"))),
        };
        match (self.layout, self.stride as usize) {
            (ROW_MAJOR, 0) | (FOR_INFERENCE | FOR_TRAINING, _) => Ok((width, width)),
            (ROW_MAJOR, stride) if stride >= width => Ok((width, stride)),
            (ROW_MAJOR, stride) => Err(invalid(format_args!("rows of {width} bytes are only {stride} apart"))),
            (other, _) => Err(Error::unsupported(format_args!("the layout {other:#x} of a matrix"))),
        }
    }
}

pub fn size(context: Held<DeviceContext>, matrix: Matrix, out: Out<usize>) -> Result {
    DeviceContext::with(context, |_| {
        let size = matrix.widths()?.1.checked_mul(matrix.rows as usize).filter(|&size| size < u32::MAX as usize);
        out.write(size.ok_or_else(|| invalid("the matrix has 4 GiB or more"))?.next_multiple_of(ALIGNMENT))
    })
}

pub fn convert(context: Held<DeviceContext>, stream: CUstream, count: u32, from: Networks, to: Networks) -> Result {
    DeviceContext::with(context, |context| {
        let (stream, layers) = (context.cuda.stream(stream), |it: Network| it.layers.list(it.count));
        let (sources, targets) = (layers(from.shape.read()?)?, layers(to.shape.read()?)?);
        let form = |it: &Matrix| (it.rows, it.columns, it.element);
        if !sources.iter().map(form).eq(targets.iter().map(form)) {
            return Err(invalid("the two networks differ in their layers' sizes or types"));
        }
        let place = |all: &Networks, network: u32, layer: &Matrix| {
            all.address.wrapping_add((all.stride as u64).wrapping_mul(network.into())).wrapping_add(layer.offset.into())
        };
        for (network, (source, target)) in
            (0..count).flat_map(|it| std::iter::repeat(it).zip(sources.iter().zip(&targets)))
        {
            let ((width, source_pitch), (_, target_pitch)) = (source.widths()?, target.widths()?);
            let copy = CUDA_MEMCPY2D {
                srcMemoryType: CU_MEMORYTYPE_DEVICE,
                srcDevice: place(&from, network, source),
                srcPitch: source_pitch,
                dstMemoryType: CU_MEMORYTYPE_DEVICE,
                dstDevice: place(&to, network, target),
                dstPitch: target_pitch,
                WidthInBytes: width,
                Height: source.rows as usize,
                ..Default::default()
            };
            // SAFETY: the driver looks both addresses up.
            stream.context.enter(|| unsafe { cuda()?.cuMemcpy2DAsync_v2(&copy, stream.handle) })?;
        }
        Ok(())
    })
}
