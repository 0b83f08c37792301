//! The spatial transformer: an affine grid of points, and bilinear samples of images at those points.
//!
//! A grid holds x and y for each point. -1 and 1 are the middles of an image's outer pixels, and outside it all is 0.

use crate::prelude::*;

enumerations!(cudnnSamplerType_t { CUDNN_SAMPLER_BILINEAR = 0 });

#[derive(Clone, Copy)]
struct Transformer {
    data_type: cudnnDataType_t,
    images: i64,
    /// The grid's height and width.
    size: [i64; 2],
}

/// One of the four pixels around a point.
struct Corner<'t> {
    row_and_column: [Int<'t>; 2],
    is_inside: Flag<'t>,
    weight: Real<'t>,
    /// Of the weight, by the point's x and y.
    slopes: [Real<'t>; 2],
}

impl Transformer {
    fn view(&self, address: Ptr, shape: &[i64]) -> Result<View> {
        require(!address.is_null())?;
        Ok(View::packed(address, self.data_type.element()?, shape))
    }

    fn grid_shape(&self) -> [i64; 4] {
        [self.images, self.size[0], self.size[1], 2]
    }

    fn theta_shape(&self) -> [i64; 3] {
        [self.images, 2, 3]
    }

    fn precision(&self) -> Result<Precision> {
        self.data_type.element().map(Precision::of)
    }

    /// x, y and 1, before the transform.
    fn point<'t>(&self, thread: &'t Thread, row: Int<'t>, column: Int<'t>) -> [Real<'t>; 3] {
        let spread = |place: Int<'t>, size: i64| place.to_real() * (2.0 / (size - 1).max(1) as f64) - 1.0;
        [spread(column, self.size[1]), spread(row, self.size[0]), thread.literal(1.0)]
    }

    fn check(&self, input: &Tensor, output: &Tensor) -> Result {
        require(input.shape.len() == 4 && input.data_type == self.data_type && output.data_type == self.data_type)?;
        require(
            output.shape == [self.images, input.shape[1], self.size[0], self.size[1]] && input.shape[0] == self.images,
        )
    }
}

/// `point` is an image, and a row and a column of the grid.
fn corners<'t>(thread: &'t Thread, grid: &View, point: [Int<'t>; 3], input: &Tensor) -> [Corner<'t>; 4] {
    let [x, y] = [(0, input.shape[3]), (1, input.shape[2])].map(|(part, size)| {
        let scale = (size - 1) as f64 / 2.0;
        let place = (thread.load(grid, &[point[0], point[1], point[2], thread.int(part)]) + 1.0) * scale;
        let (first, past) = (place.floor().to_int(), place - place.floor());
        let side = |at: Int<'t>, weight, slope| (at, at.is_within(size), weight, thread.real(slope));
        [side(first, -past + 1.0, -scale), side(first + 1, past, scale)]
    });
    [(x[0], y[0]), (x[1], y[0]), (x[0], y[1]), (x[1], y[1])].map(|(x, y)| Corner {
        row_and_column: [y.0, x.0],
        is_inside: x.1 & y.1,
        weight: x.2 * y.2,
        slopes: [x.3 * y.2, x.2 * y.3],
    })
}

impl<'t> Corner<'t> {
    fn index(&self, image: Int<'t>, channel: Int<'t>) -> [Int<'t>; 4] {
        [image, channel, self.row_and_column[0], self.row_and_column[1]]
    }

    fn weighted(&self, weight: Real<'t>, x: &View, image: Int<'t>, channel: Int<'t>) -> Real<'t> {
        let thread = weight.thread();
        thread.if_else(self.is_inside, || thread.load(x, &self.index(image, channel)) * weight, 0.0)
    }
}

life_cycle!(Transformer: cudnnCreateSpatialTransformerDescriptor, cudnnDestroySpatialTransformerDescriptor);

exports! {
    fn cudnnSetSpatialTransformerNdDescriptor(
        transformer: Descriptor<Transformer>, sampler: cudnnSamplerType_t, data_type: cudnnDataType_t, rank: i32,
        sizes: In<i32>,
    ) {
        sampler.known()?;
        let [images, _, height, width] = Tensor::packed(data_type, CUDNN_TENSOR_NCHW, read_axes(sizes, rank)?)?.shape[..] else {
            return Err(Kind::NotSupported.into());
        };
        transformer.set(Transformer { data_type, images, size: [height, width] })
    }

    fn cudnnSpatialTfGridGeneratorForward(handle: Handle<Dnn>, transformer: Descriptor<Transformer>, theta: Ptr, grid: Ptr) {
        let (stream, it) = (handle.get()?.stream, transformer.get()?);
        let (theta, grid) = (it.view(theta, &it.theta_shape())?, it.view(grid, &it.grid_shape())?);
        for_each(stream, &it.grid_shape(), it.precision()?, |thread, index| {
            let point = it.point(thread, index[1], index[2]);
            let term = |part: usize| thread.load(&theta, &[index[0], index[3], thread.int(part as i64)]) * point[part];
            thread.store(&grid, index, term(0) + term(1) + term(2));
        })
    }

    fn cudnnSpatialTfGridGeneratorBackward(
        handle: Handle<Dnn>, transformer: Descriptor<Transformer>, d_grid: Ptr, d_theta: Ptr,
    ) {
        let (stream, it) = (handle.get()?.stream, transformer.get()?);
        let (d_theta, d_grid) = (it.view(d_theta, &it.theta_shape())?, it.view(d_grid, &it.grid_shape())?);
        let sums = sum_each(stream, it.precision()?, &it.theta_shape(), &it.size, &|thread, entry, place| {
            let [x, y, one] = it.point(thread, place[0], place[1]);
            let factor = x.if_else(entry[2].eq(0), y.if_else(entry[2].eq(1), one));
            thread.load(&d_grid, &[entry[0], place[0], place[1], entry[1]]) * factor
        })?;
        d_theta.assign(stream, &it.theta_shape(), sums.load())
    }

    fn cudnnSpatialTfSamplerForward(
        handle: Handle<Dnn>, transformer: Descriptor<Transformer>, alpha: Scalar, x_tensor: Descriptor<Tensor>, x: Ptr,
        grid: Ptr, beta: Scalar, y_tensor: Descriptor<Tensor>, y: Ptr,
    ) {
        let (it, input, output) = (transformer.get()?, x_tensor.get()?, Output::new(handle, (y_tensor, y), alpha, beta)?);
        it.check(&input, &output.tensor)?;
        let (x, grid) = (input.view(x)?, it.view(grid, &it.grid_shape())?);
        output.store_each(|thread, index| {
            let corners = corners(thread, &grid, [index[0], index[2], index[3]], &input);
            let [a, b, c, d] = corners.map(|corner| corner.weighted(corner.weight, &x, index[0], index[1]));
            a + b + c + d
        })
    }

    fn cudnnSpatialTfSamplerBackward(
        handle: Handle<Dnn>, transformer: Descriptor<Transformer>, alpha: Scalar, x_tensor: Descriptor<Tensor>, x: Ptr,
        beta: Scalar, dx_tensor: Descriptor<Tensor>, dx: Ptr, grid_alpha: Scalar, dy_tensor: Descriptor<Tensor>, dy: Ptr,
        grid: Ptr, grid_beta: Scalar, d_grid: Ptr,
    ) {
        let (it, input, output) = (transformer.get()?, x_tensor.get()?, dy_tensor.get()?);
        let (dx, grid_blend) = (Output::new(handle, (dx_tensor, dx), alpha, beta)?, Blend::read(grid_alpha, grid_beta, &input)?);
        it.check(&input, &output).and(require(dx.shape() == input.shape))?;
        let (stream, precision, shape) = (dx.stream, it.precision()?, it.grid_shape());
        let (x, dy, grid, d_grid) = (input.view(x)?, output.view(dy)?, it.view(grid, &shape)?, it.view(d_grid, &shape)?);
        let sums = Array::packed(stream, precision.element(), &input.shape)?;
        sums.assign(stream, &input.shape, Expression::constant(0.0))?;
        for_each(stream, &output.shape, precision, |thread, index| {
            let gradient = thread.load(&dy, index);
            for corner in corners(thread, &grid, [index[0], index[2], index[3]], &input) {
                let pixel = corner.index(index[0], index[1]);
                thread.when(corner.is_inside, || thread.add_atomically(&sums, &pixel, gradient * corner.weight));
            }
        })?;
        let slopes = sum_each(stream, precision, &shape, &input.shape[1..2], &|thread, point, channel| {
            let [a, b, c, d] = corners(thread, &grid, [point[0], point[1], point[2]], &input).map(|corner| {
                corner.weighted(corner.slopes[0].if_else(point[3].eq(0), corner.slopes[1]), &x, point[0], channel[0])
            });
            (a + b + c + d) * thread.load(&dy, &[point[0], channel[0], point[1], point[2]])
        })?;
        dx.store(sums.load()).and(grid_blend.store(stream, &d_grid, &shape, slopes.load()))
    }
}
