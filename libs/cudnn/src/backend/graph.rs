//! A graph of operations on tensors, as a program has described it.

use std::collections::BTreeSet;

use super::pointwise::Pointwise;
use crate::convolution::Problem;
use crate::prelude::*;
use crate::reduction::cudnnReduceTensorOp_t;

/// More than any framework's. Building an expression recurses through a chain of them.
const MOST_OPERATIONS: usize = 1000;

/// Each operation comes after those whose results it reads.
pub struct Graph {
    pub operations: Vec<Operation>,
}

#[derive(Clone)]
pub struct Value {
    pub id: i64,
    pub tensor: Tensor,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Device,
    /// One number.
    Host,
    /// It only passes from one operation to others.
    Virtual,
}

/// An operand that the program has left out is `None`.
pub struct Operation {
    pub kind: Work,
    pub inputs: Vec<Option<Value>>,
    pub outputs: Vec<Option<Value>>,
}

/// The comments give the inputs, and then the outputs.
pub enum Work {
    /// The two tensors that the pass reads, in the order of its roles; the third.
    Convolution(Box<Problem>, Blend),
    /// X, a second operand and a condition; the result.
    Pointwise(Pointwise),
    /// A and B; C.
    Product,
    Reduction(cudnnReduceTensorOp_t),
    /// The output is the input's memory, with other strides.
    Reshape,
    /// X, the scale, the bias, epsilon, the momentum, and the running mean and variance; Y, the mean, the inverse of the
    /// deviation, and the new running mean and variance.
    Normalisation(Normalisation),
    /// X, the scale, the bias, the mean and the inverse of the deviation; Y.
    KnownNormalisation,
    /// X, the gradient of Y, the scale, the mean and the inverse of the deviation; the gradients of X, the scale and the bias.
    NormalisationGradient,
    /// Q, K, V and the scale; the output, and the logarithm of softmax's divisor.
    Attention,
}

pub struct Normalisation {
    /// The shape of the statistics.
    pub kept: Vec<i64>,
    pub has_mean: bool,
}

impl Operation {
    /// An input that every operation of its kind has.
    pub fn input(&self, index: usize) -> Result<&Value> {
        Ok(self.inputs[index].as_ref().ok_or(Kind::InvalidValue)?)
    }

    pub fn output(&self) -> Result<&Value> {
        Ok(self.outputs[0].as_ref().ok_or(Kind::InvalidValue)?)
    }

    fn results(&self) -> impl Iterator<Item = i64> {
        self.outputs.iter().flatten().map(|value| value.id)
    }
}

impl Graph {
    /// It refuses a circle, and a virtual tensor that nothing computes.
    pub fn new(mut waiting: Vec<Operation>) -> Result<Self> {
        if waiting.len() > MOST_OPERATIONS {
            return Err(Error::unsupported(format_args!("a graph of more than {MOST_OPERATIONS} operations")));
        }
        let computed: BTreeSet<_> = waiting.iter().flat_map(Operation::results).collect();
        let (mut operations, mut done) = (Vec::new(), BTreeSet::new());
        while !waiting.is_empty() {
            let is_ready = |it: &Operation| {
                let is_given = |input: &Value| {
                    input.place != Place::Virtual
                        && (!computed.contains(&input.id) || it.results().any(|id| id == input.id))
                };
                it.inputs.iter().flatten().all(|input| done.contains(&input.id) || is_given(input))
            };
            let next = waiting.iter().position(is_ready).ok_or(Kind::InvalidValue)?;
            done.extend(operations.push_mut(waiting.remove(next)).results());
        }
        Ok(Self { operations })
    }

    /// Whether a faster engine than the deterministic one can run it.
    pub fn has_convolution(&self) -> bool {
        self.operations.iter().any(|it| matches!(it.kind, Work::Convolution(..)))
    }
}
