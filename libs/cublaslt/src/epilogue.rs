//! What follows a product: bias, activation or its gradient, scale and maximum. Each result is rounded once.

use elementwise::{Expression, Precision, Reduction, View, for_each};

use crate::matmul::{is_8_bit_float, times_scale};
use crate::prelude::*;

constants! {
    u32: CUBLASLT_EPILOGUE_RELU = 2, CUBLASLT_EPILOGUE_RELU_AUX = 130, CUBLASLT_EPILOGUE_BIAS = 4,
    CUBLASLT_EPILOGUE_RELU_BIAS = 6, CUBLASLT_EPILOGUE_RELU_AUX_BIAS = 134, CUBLASLT_EPILOGUE_DRELU = 136,
    CUBLASLT_EPILOGUE_DRELU_BGRAD = 152, CUBLASLT_EPILOGUE_GELU = 32, CUBLASLT_EPILOGUE_GELU_AUX = 160,
    CUBLASLT_EPILOGUE_GELU_BIAS = 36, CUBLASLT_EPILOGUE_GELU_AUX_BIAS = 164, CUBLASLT_EPILOGUE_DGELU = 192,
    CUBLASLT_EPILOGUE_DGELU_BGRAD = 208, CUBLASLT_EPILOGUE_BGRADA = 256, CUBLASLT_EPILOGUE_BGRADB = 512,
}

/// The strides of an array of ReLU's bits are multiples of this.
const MASK_ALIGNMENT: i64 = 128;

#[derive(Clone, Copy, PartialEq)]
enum Activation {
    None,
    Relu,
    Gelu,
    SlopeOfRelu,
    SlopeOfGelu,
}

#[derive(Clone, Copy, PartialEq)]
enum Bias {
    None,
    Added,
    /// It receives the sum of each row of the result, of each row of A, or of each column of B.
    SumsOfD,
    SumsOfA,
    SumsOfB,
}

pub struct Epilogue {
    stream: Stream,
    operation: Operation,
    layouts: [Layout; 4],
    /// A, B and D.
    views: [View; 3],
    activation: Activation,
    /// What the backward pass needs: the input of GELU, or bytes with a bit for each input of ReLU.
    auxiliary: Option<View>,
    bias: Bias,
}

/// With whether there is an auxiliary array.
fn parts(epilogue: u32) -> Option<(Activation, bool, Bias)> {
    Some(match epilogue {
        CUBLASLT_EPILOGUE_DEFAULT => (Activation::None, false, Bias::None),
        CUBLASLT_EPILOGUE_BIAS => (Activation::None, false, Bias::Added),
        CUBLASLT_EPILOGUE_BGRADA => (Activation::None, false, Bias::SumsOfA),
        CUBLASLT_EPILOGUE_BGRADB => (Activation::None, false, Bias::SumsOfB),
        CUBLASLT_EPILOGUE_RELU => (Activation::Relu, false, Bias::None),
        CUBLASLT_EPILOGUE_RELU_AUX => (Activation::Relu, true, Bias::None),
        CUBLASLT_EPILOGUE_RELU_BIAS => (Activation::Relu, false, Bias::Added),
        CUBLASLT_EPILOGUE_RELU_AUX_BIAS => (Activation::Relu, true, Bias::Added),
        CUBLASLT_EPILOGUE_DRELU => (Activation::SlopeOfRelu, true, Bias::None),
        CUBLASLT_EPILOGUE_DRELU_BGRAD => (Activation::SlopeOfRelu, true, Bias::SumsOfD),
        CUBLASLT_EPILOGUE_GELU => (Activation::Gelu, false, Bias::None),
        CUBLASLT_EPILOGUE_GELU_AUX => (Activation::Gelu, true, Bias::None),
        CUBLASLT_EPILOGUE_GELU_BIAS => (Activation::Gelu, false, Bias::Added),
        CUBLASLT_EPILOGUE_GELU_AUX_BIAS => (Activation::Gelu, true, Bias::Added),
        CUBLASLT_EPILOGUE_DGELU => (Activation::SlopeOfGelu, true, Bias::None),
        CUBLASLT_EPILOGUE_DGELU_BGRAD => (Activation::SlopeOfGelu, true, Bias::SumsOfD),
        _ => return None,
    })
}

impl Epilogue {
    pub fn is_known(epilogue: u32) -> bool {
        parts(epilogue).is_some()
    }

    pub fn new(stream: Stream, operation: Operation, layouts: [Layout; 4], [a, b, d]: [Ptr; 3]) -> Result<Self> {
        let (activation, has_auxiliary, bias) = parts(operation.epilogue).ok_or(Kind::InvalidValue)?;
        require(bias == Bias::None || !operation.bias.is_null())?;
        let views = [layouts[0].view(a)?, layouts[1].view(b)?, layouts[3].view(d)?];
        let epilogue = Self { stream, operation, layouts, views, activation, auxiliary: None, bias };
        Ok(Self { auxiliary: has_auxiliary.then(|| epilogue.find_auxiliary()).transpose()?, ..epilogue })
    }

    fn find_auxiliary(&self) -> Result<View> {
        let Operation { auxiliary, auxiliary_type, auxiliary_ld: ld, auxiliary_stride: stride, .. } = self.operation;
        let layout =
            Layout { element: self.or_usual_type(auxiliary_type), ld, stride, ..self.layouts[3] }.validated()?;
        if matches!(self.activation, Activation::Gelu | Activation::SlopeOfGelu) {
            return layout.view(auxiliary);
        }
        require(ld % MASK_ALIGNMENT == 0 && stride % MASK_ALIGNMENT == 0)?;
        if layout.is_row_major() {
            return Err(Error::unsupported("ReLU's bits for a row-major result"));
        }
        Layout { element: CUDA_R_8U, ld: ld / 8, stride: stride / 8, ..layout }.view(auxiliary)
    }

    /// That of D, unless it has only 8 bits.
    pub fn or_usual_type(&self, element: cudaDataType) -> cudaDataType {
        let [a, _, c, d] = self.layouts.map(|layout| layout.element);
        match element {
            UNSET if d == CUDA_R_8I => self.operation.scalar_type,
            UNSET if is_8_bit_float(a) && d == CUDA_R_32F => CUDA_R_16BF,
            UNSET if is_8_bit_float(d) => c,
            UNSET => d,
            _ => element,
        }
    }

    /// It runs along one axis of D.
    fn bias_vector(&self, axis: usize) -> View {
        let mut strides = vec![self.operation.bias_stride, 0, 0];
        strides[axis] = 1;
        View { address: self.operation.bias, element: self.or_usual_type(self.operation.bias_type), strides }
    }

    /// `value` may read `sums`, which this may overwrite.
    pub fn run(&self, sums: &View, mut value: Expression) -> Result {
        let (it, shape) = (&self.operation, self.layouts[3].shape());
        let [a, b, d] = &self.views;
        if self.bias == Bias::Added {
            value = value + self.bias_vector(1).load();
        }
        let value = self.activate(sums, value)?;
        match self.bias {
            Bias::SumsOfD => self.store_sums(value.clone(), shape, 1)?,
            Bias::SumsOfA => self.store_sums(a.load(), self.layouts[0].shape(), 1)?,
            Bias::SumsOfB => self.store_sums(b.load(), self.layouts[1].shape(), 2)?,
            Bias::None | Bias::Added => {}
        }
        self.store(d, value, it.d_scale, it.d_maximum)
    }

    fn activate(&self, sums: &View, value: Expression) -> Result<Expression> {
        let it = &self.operation;
        Ok(match (self.activation, &self.auxiliary) {
            (Activation::Relu, Some(mask)) => self.write_mask(self.keep(sums, value)?, mask)?.relu(),
            (Activation::Relu, None) => value.relu(),
            (Activation::SlopeOfRelu, Some(mask)) => self.apply_mask(self.keep(sums, value)?, mask)?,
            (Activation::Gelu, input) => {
                if let Some(input) = input {
                    self.store(input, value.clone(), it.auxiliary_scale, it.auxiliary_maximum)?;
                }
                value.map(|x| x.gelu_by_tanh())
            }
            (Activation::SlopeOfGelu, Some(input)) => value * input.load().map(|x| x.slope_of_gelu_by_tanh()),
            _ => value,
        })
    }

    fn keep<'a>(&self, sums: &'a View, value: Expression) -> Result<&'a View> {
        sums.assign(self.stream, &self.layouts[3].shape(), value).map(|()| sums)
    }

    fn write_mask(&self, values: &View, mask: &View) -> Result<Expression> {
        let [count, rows, columns] = self.layouts[3].shape();
        for_each(self.stream, &[count, columns, (rows + 7) / 8], Precision::of(values.element), |thread, index| {
            let (matrix, column, byte) = (index[0], index[1], index[2]);
            let bits = (0..8).fold(thread.literal(0.0), |bits, bit| {
                let row = byte * 8 + bit;
                let value = thread.if_else(row.lt(rows), || thread.load(values, &[matrix, row, column]), -1.0);
                bits + thread.literal(f64::from(1 << bit)).if_else(value.ge(0.0), 0.0)
            });
            thread.store(mask, &[matrix, byte, column], bits);
        })?;
        Ok(values.load())
    }

    fn apply_mask(&self, values: &View, mask: &View) -> Result<Expression> {
        let [count, rows, columns] = self.layouts[3].shape();
        for_each(self.stream, &[count, columns, rows], Precision::of(values.element), |thread, index| {
            let (matrix, column, row) = (index[0], index[1], index[2]);
            let (byte, bit) = row.divide(8);
            let is_off = ((thread.load_int(mask, &[matrix, byte, column]) >> bit) & thread.int(1)).eq(0);
            thread.when(is_off, || thread.store(values, &[matrix, row, column], thread.literal(0.0)));
        })?;
        Ok(values.load())
    }

    fn store_sums(&self, value: Expression, shape: [i64; 3], axis: usize) -> Result {
        let mut kept = [shape[0], 1, 1];
        kept[axis] = shape[axis];
        let sums = value.reduce(self.stream, &shape, &kept, Reduction::Sum)?;
        self.bias_vector(axis).assign(self.stream, &kept, sums.load())
    }

    /// The maximum is that of the magnitudes before the scale, which only 8-bit floats have.
    fn store(&self, target: &View, value: Expression, scale: Ptr, maximum: Ptr) -> Result {
        let shape = self.layouts[3].shape();
        if !maximum.is_null() {
            let largest = value.clone().map(|x| x.abs()).reduce(self.stream, &shape, &[1; 3], Reduction::Max)?;
            View::scalar(maximum, CUDA_R_32F, 3).assign(self.stream, &[1; 3], largest.load())?;
        }
        let scale = if is_8_bit_float(target.element) { scale } else { Ptr::NULL };
        target.assign(self.stream, &shape, times_scale(value, scale, [0; 3]))
    }
}
