//! The operations of a graph that work element by element.

use crate::prelude::*;

enumerations! {
    cudnnPointwiseMode_t {
        CUDNN_POINTWISE_ADD = 0, CUDNN_POINTWISE_MUL = 1, CUDNN_POINTWISE_MIN = 2, CUDNN_POINTWISE_MAX = 3,
        CUDNN_POINTWISE_SQRT = 4, CUDNN_POINTWISE_ADD_SQUARE = 5, CUDNN_POINTWISE_DIV = 6, CUDNN_POINTWISE_MOD = 7,
        CUDNN_POINTWISE_POW = 8, CUDNN_POINTWISE_SUB = 9, CUDNN_POINTWISE_ABS = 10, CUDNN_POINTWISE_CEIL = 11,
        CUDNN_POINTWISE_COS = 12, CUDNN_POINTWISE_EXP = 13, CUDNN_POINTWISE_FLOOR = 14, CUDNN_POINTWISE_LOG = 15,
        CUDNN_POINTWISE_NEG = 16, CUDNN_POINTWISE_RSQRT = 17, CUDNN_POINTWISE_SIN = 18, CUDNN_POINTWISE_TAN = 19,
        CUDNN_POINTWISE_ERF = 20, CUDNN_POINTWISE_IDENTITY = 21, CUDNN_POINTWISE_RECIPROCAL = 22,
        CUDNN_POINTWISE_RELU_FWD = 100, CUDNN_POINTWISE_TANH_FWD = 101, CUDNN_POINTWISE_SIGMOID_FWD = 102,
        CUDNN_POINTWISE_ELU_FWD = 103, CUDNN_POINTWISE_GELU_FWD = 104, CUDNN_POINTWISE_SOFTPLUS_FWD = 105,
        CUDNN_POINTWISE_SWISH_FWD = 106, CUDNN_POINTWISE_GELU_APPROX_TANH_FWD = 107,
        CUDNN_POINTWISE_RELU_BWD = 200, CUDNN_POINTWISE_TANH_BWD = 201, CUDNN_POINTWISE_SIGMOID_BWD = 202,
        CUDNN_POINTWISE_ELU_BWD = 203, CUDNN_POINTWISE_GELU_BWD = 204, CUDNN_POINTWISE_SOFTPLUS_BWD = 205,
        CUDNN_POINTWISE_SWISH_BWD = 206, CUDNN_POINTWISE_GELU_APPROX_TANH_BWD = 207,
        CUDNN_POINTWISE_CMP_EQ = 300, CUDNN_POINTWISE_CMP_NEQ = 301, CUDNN_POINTWISE_CMP_GT = 302,
        CUDNN_POINTWISE_CMP_GE = 303, CUDNN_POINTWISE_CMP_LT = 304, CUDNN_POINTWISE_CMP_LE = 305,
        CUDNN_POINTWISE_LOGICAL_AND = 400, CUDNN_POINTWISE_LOGICAL_OR = 401, CUDNN_POINTWISE_LOGICAL_NOT = 402,
        CUDNN_POINTWISE_GEN_INDEX = 501, CUDNN_POINTWISE_BINARY_SELECT = 601,
    }
}

#[derive(Clone, Copy)]
pub struct Pointwise {
    pub mode: cudnnPointwiseMode_t,
    /// Of the first two operands.
    pub factors: [f64; 2],
    pub propagates_nan: bool,
    /// A ReLU's limits, and its slope below the lower one.
    pub limits: [f64; 2],
    pub slope: f64,
    pub elu_alpha: f64,
    pub softplus_beta: f64,
    pub swish_beta: f64,
    /// The one whose index is generated.
    pub axis: i64,
}

impl cudnnPointwiseMode_t {
    /// Its second operand is then the gradient of the function's result.
    pub fn is_gradient(self) -> bool {
        (CUDNN_POINTWISE_RELU_BWD..=CUDNN_POINTWISE_GELU_APPROX_TANH_BWD).contains(&self)
    }

    pub fn operands(self) -> usize {
        match self {
            CUDNN_POINTWISE_BINARY_SELECT => 3,
            CUDNN_POINTWISE_SQRT | CUDNN_POINTWISE_LOGICAL_NOT | CUDNN_POINTWISE_GEN_INDEX => 1,
            _ if (CUDNN_POINTWISE_ABS..CUDNN_POINTWISE_RELU_BWD).contains(&self) => 1,
            _ => 2,
        }
    }
}

impl Pointwise {
    /// Operands that the mode does not have are not read. The result has `rank` axes.
    pub fn apply(self, [x, b, condition]: [Expression; 3], rank: usize) -> Expression {
        let (x, b) = (x.times(self.factors[0]), b.times(self.factors[1]));
        match (self.mode, self.mode.operands()) {
            (CUDNN_POINTWISE_GEN_INDEX, _) => {
                Expression::offset((0..rank as i64).map(|axis| (axis == self.axis).into()).collect())
            }
            (_, 1) => x.map(move |x| self.unary(x)),
            (mode, _) if mode.is_gradient() => b * x.map(move |x| self.slope_at(x)),
            (_, 2) => Expression::of([x, b], move |[x, b]| self.binary(x, b)),
            _ => Expression::of([x, b, condition], |[x, b, condition]| x.if_else(condition.ne(0.0), b)),
        }
    }

    fn unary(self, x: Real) -> Real {
        match self.mode {
            CUDNN_POINTWISE_SQRT => x.sqrt(),
            CUDNN_POINTWISE_ABS => x.abs(),
            CUDNN_POINTWISE_CEIL => -(-x).floor(),
            CUDNN_POINTWISE_COS => x.cos(),
            CUDNN_POINTWISE_EXP => x.exp(),
            CUDNN_POINTWISE_FLOOR => x.floor(),
            CUDNN_POINTWISE_LOG => x.ln(),
            CUDNN_POINTWISE_NEG => -x,
            CUDNN_POINTWISE_RSQRT => x.sqrt().reciprocal(),
            CUDNN_POINTWISE_SIN => x.sin(),
            CUDNN_POINTWISE_TAN => x.sin() / x.cos(),
            CUDNN_POINTWISE_ERF => x.erf(),
            CUDNN_POINTWISE_RECIPROCAL => x.reciprocal(),
            CUDNN_POINTWISE_LOGICAL_NOT => x.eq(0.0).to_real(),
            CUDNN_POINTWISE_RELU_FWD => {
                let [low, high] = self.limits;
                let below = if self.slope == 0.0 { x.thread().real(low) } else { (x - low) * self.slope + low };
                let y = x.min(high).if_else(x.gt(low), below);
                if self.propagates_nan { x.if_else(x.is_nan(), y) } else { y }
            }
            CUDNN_POINTWISE_TANH_FWD => x.tanh(),
            CUDNN_POINTWISE_SIGMOID_FWD => x.sigmoid(),
            CUDNN_POINTWISE_ELU_FWD => x.if_else(x.gt(0.0), (x.exp() - 1.0) * self.elu_alpha),
            CUDNN_POINTWISE_GELU_FWD => x.gelu(),
            CUDNN_POINTWISE_SOFTPLUS_FWD => {
                let scaled = x * self.softplus_beta;
                (scaled.max(0.0) + ((-scaled.abs()).exp() + 1.0).ln()) / self.softplus_beta
            }
            CUDNN_POINTWISE_SWISH_FWD => x * (x * self.swish_beta).sigmoid(),
            CUDNN_POINTWISE_GELU_APPROX_TANH_FWD => x.gelu_by_tanh(),
            _ => x,
        }
    }

    fn slope_at(self, x: Real) -> Real {
        let one = x.thread().literal(1.0);
        match self.mode {
            CUDNN_POINTWISE_RELU_BWD => x.lt(self.limits[1]).to_real().if_else(x.gt(self.limits[0]), self.slope),
            CUDNN_POINTWISE_TANH_BWD => one - x.tanh() * x.tanh(),
            CUDNN_POINTWISE_SIGMOID_BWD => x.sigmoid() * (-x).sigmoid(),
            CUDNN_POINTWISE_ELU_BWD => one.if_else(x.gt(0.0), x.exp() * self.elu_alpha),
            CUDNN_POINTWISE_GELU_BWD => x.slope_of_gelu(),
            CUDNN_POINTWISE_SOFTPLUS_BWD => (x * self.softplus_beta).sigmoid(),
            CUDNN_POINTWISE_SWISH_BWD => (x * self.swish_beta).slope_of_swish(),
            _ => x.slope_of_gelu_by_tanh(),
        }
    }

    fn binary<'t>(self, x: Real<'t>, b: Real<'t>) -> Real<'t> {
        let flag = match self.mode {
            CUDNN_POINTWISE_CMP_EQ => x.eq(b),
            CUDNN_POINTWISE_CMP_NEQ => x.ne(b),
            CUDNN_POINTWISE_CMP_GT => x.gt(b),
            CUDNN_POINTWISE_CMP_GE => x.ge(b),
            CUDNN_POINTWISE_CMP_LT => x.lt(b),
            CUDNN_POINTWISE_CMP_LE => x.le(b),
            CUDNN_POINTWISE_LOGICAL_AND => x.ne(0.0) & b.ne(0.0),
            CUDNN_POINTWISE_LOGICAL_OR => x.ne(0.0) | b.ne(0.0),
            _ => return self.arithmetic(x, b),
        };
        flag.to_real()
    }

    fn arithmetic<'t>(self, x: Real<'t>, b: Real<'t>) -> Real<'t> {
        match self.mode {
            CUDNN_POINTWISE_MUL => x * b,
            CUDNN_POINTWISE_MIN if self.propagates_nan => x.min_or_nan(b),
            CUDNN_POINTWISE_MIN => x.min(b),
            CUDNN_POINTWISE_MAX if self.propagates_nan => x.max_or_nan(b),
            CUDNN_POINTWISE_MAX => x.max(b),
            CUDNN_POINTWISE_ADD_SQUARE => x + b * b,
            CUDNN_POINTWISE_DIV => x / b,
            CUDNN_POINTWISE_MOD => x - b * (x / b).abs().floor().with_sign_of(x / b),
            CUDNN_POINTWISE_POW => {
                // A negative number has only whole powers.
                let size = (x.abs().if_else(b.floor().eq(b), x).ln() * b).exp().if_else(b.ne(0.0), 1.0);
                size.if_else((b * 0.5).floor().eq(b * 0.5), size.with_sign_of(x))
            }
            CUDNN_POINTWISE_SUB => x - b,
            _ => x + b,
        }
    }
}
