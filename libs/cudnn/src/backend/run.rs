//! Runs a graph. A virtual tensor stays an expression for as long as it can, so a chain of pointwise operations becomes
//! part of the kernel that stores or reduces its result. Only what MIOpen or rocBLAS reads or writes gets memory.

use std::collections::BTreeMap;

use super::graph::{Graph, Normalisation, Operation, Place, Value, Work};
use crate::activation::Normaliser;
use crate::convolution::Problem;
use crate::prelude::*;
use crate::product::multiply_batches;
use crate::reduction::cudnnReduceTensorOp_t;
use crate::statistics::{Groups, Statistics, moved_towards};

struct Run<'a> {
    dnn: Dnn,
    addresses: &'a BTreeMap<i64, Ptr>,
    is_deterministic: bool,
    /// The virtual tensors so far.
    held: BTreeMap<i64, Held>,
    memory: Vec<Array>,
}

#[derive(Clone)]
enum Held {
    Formula(Expression),
    Stored(View),
}

impl Graph {
    pub fn run(&self, dnn: Dnn, addresses: &BTreeMap<i64, Ptr>, is_deterministic: bool) -> Result {
        let mut run = Run { dnn, addresses, is_deterministic, held: BTreeMap::new(), memory: Vec::new() };
        self.operations.iter().try_for_each(|operation| run.operate(operation))
    }
}

impl Held {
    fn load(self) -> Expression {
        match self {
            Self::Formula(formula) => formula,
            Self::Stored(view) => view.load(),
        }
    }
}

/// The type in which rocBLAS multiplies two tensors: that of the narrower.
fn factor_type(factors: [&Value; 2]) -> cudaDataType {
    let has = |data_type| factors.iter().any(|it| it.tensor.data_type == data_type);
    match () {
        _ if has(CUDNN_DATA_DOUBLE) || has(CUDNN_DATA_INT8) => CUDA_R_64F,
        _ if has(CUDNN_DATA_BFLOAT16) => CUDA_R_16BF,
        _ if has(CUDNN_DATA_HALF) || has(CUDNN_DATA_FP8_E4M3) || has(CUDNN_DATA_FP8_E5M2) => CUDA_R_16F,
        _ => CUDA_R_32F,
    }
}

impl Run<'_> {
    fn operate(&mut self, it: &Operation) -> Result {
        let (x, y) = (it.input(0)?, it.output()?);
        let result = match &it.kind {
            Work::Convolution(problem, blend) => return self.convolve(problem, *blend, it),
            Work::Pointwise(pointwise) => {
                let operand = |index| self.optional(it.inputs.get(index).unwrap_or(&None), &y.tensor.shape, 0.0);
                Held::Formula(pointwise.apply([operand(0)?, operand(1)?, operand(2)?], y.tensor.shape.len()))
            }
            Work::Product => {
                let (b, element) = (it.input(1)?, factor_type([x, it.input(1)?]));
                let factors =
                    [(&self.stored(x, element)?, &x.tensor.shape[..]), (&self.stored(b, element)?, &b.tensor.shape)];
                let product = multiply_batches(self.dnn.stream, factors, &y.tensor.shape)?;
                Held::Stored(self.keep(product))
            }
            Work::Reduction(operator) => self.reduce(*operator, x, &y.tensor.shape)?,
            Work::Reshape => {
                require(
                    x.tensor.count() == y.tensor.count()
                        && y.tensor.bytes()? <= x.tensor.bytes()?
                        && x.tensor.data_type == y.tensor.data_type,
                )?;
                Held::Stored(y.tensor.view(self.as_described(x)?)?)
            }
            Work::Normalisation(normalisation) => self.normalise(normalisation, it)?,
            Work::KnownNormalisation => {
                let (shape, [mean, inverse]) = (&x.tensor.shape, [it.input(3)?, it.input(4)?]);
                let statistics =
                    Statistics { mean: Some(self.read(mean, shape)?), inverse: self.read(inverse, shape)? };
                self.scale_and_shift(&statistics, it)?
            }
            Work::NormalisationGradient => self.differentiate_normalisation(it)?,
            Work::Attention => self.attend(it)?,
        };
        self.write(y, result)
    }

    fn address(&self, value: &Value) -> Ptr {
        self.addresses.get(&value.id).copied().unwrap_or(Ptr::NULL)
    }

    fn keep(&mut self, array: Array) -> View {
        self.memory.push_mut(array).view.clone()
    }

    fn find(&self, value: &Value) -> Result<Held> {
        Ok(match value.place {
            Place::Virtual => self.held.get(&value.id).cloned().ok_or(Kind::InvalidValue)?,
            Place::Device => Held::Stored(value.tensor.view(self.address(value))?),
            Place::Host => {
                // SAFETY: the tensor's descriptor places it on the host.
                let number = value.tensor.data_type.element()?.read(unsafe { self.address(value).on_host() })?;
                Held::Formula(Expression::constant(number))
            }
        })
    }

    /// Repeated over a shape, each of whose axes it has whole or once.
    fn read(&self, value: &Value, shape: &[i64]) -> Result<Expression> {
        let own = &value.tensor.shape;
        require(
            value.place == Place::Host
                || own.len() == shape.len() && own.iter().zip(shape).all(|(own, size)| own == size || *own == 1),
        )?;
        self.find(value).map(Held::load)
    }

    fn optional(&self, value: &Option<Value>, shape: &[i64], default: f64) -> Result<Expression> {
        value.as_ref().map_or(Ok(Expression::constant(default)), |value| self.read(value, shape))
    }

    /// In memory of this type, with any strides.
    fn stored(&mut self, value: &Value, element: cudaDataType) -> Result<View> {
        match self.find(value)? {
            Held::Stored(view) if view.element == element => Ok(view),
            other => {
                let copy = self.keep(Array::packed(self.dnn.stream, element, &value.tensor.shape)?);
                copy.assign(self.dnn.stream, &value.tensor.shape, other.load()).map(|()| copy)
            }
        }
    }

    /// Memory with the type and the strides of the tensor's descriptor.
    fn room(&mut self, value: &Value) -> Result<View> {
        let (Tensor { data_type, shape, strides }, stream) = (&value.tensor, self.dnn.stream);
        match value.place {
            Place::Device => value.tensor.view(self.address(value)),
            _ => value.tensor.view(self.keep(Array::like(stream, data_type.element()?, shape, strides)?).address),
        }
    }

    /// The address of the tensor in such memory.
    fn as_described(&mut self, value: &Value) -> Result<Ptr> {
        let room = self.room(value)?;
        if value.place != Place::Device {
            room.assign(self.dnn.stream, &value.tensor.shape, self.find(value)?.load())?;
        }
        Ok(room.address)
    }

    fn write(&mut self, value: &Value, result: Held) -> Result {
        if value.place == Place::Device {
            return self.room(value)?.assign(self.dnn.stream, &value.tensor.shape, result.load());
        }
        self.held.insert(value.id, result);
        Ok(())
    }

    /// For an output that must have this shape, if the program wants it.
    fn offer(&mut self, value: &Option<Value>, shape: &[i64], result: Expression) -> Result {
        value.iter().try_for_each(|value| {
            require(value.tensor.shape == shape).and_then(|()| self.write(value, Held::Formula(result.clone())))
        })
    }

    fn convolve(&mut self, problem: &Problem, blend: Blend, it: &Operation) -> Result {
        let (mut problem, y) = (problem.clone(), it.output()?);
        let target = self.room(y)?;
        let given = [self.as_described(it.input(0)?)?, self.as_described(it.input(1)?)?, target.address];
        let mut addresses = given;
        problem.pass.roles().into_iter().zip(given).for_each(|(role, address)| addresses[role] = address);
        problem.is_deterministic = self.is_deterministic;
        problem.run(
            self.dnn,
            addresses,
            if y.place == Place::Virtual { Blend { beta: 0.0, ..blend } } else { blend },
        )?;
        self.held.insert(y.id, Held::Stored(target));
        Ok(())
    }

    /// An axis may also be reduced in groups of neighbours, as for heads of attention that share their keys.
    fn reduce(&mut self, operator: cudnnReduceTensorOp_t, x: &Value, kept: &[i64]) -> Result<Held> {
        let (stream, shape) = (self.dnn.stream, &x.tensor.shape[..]);
        require(shape.len() == kept.len() && shape.iter().zip(kept).all(|(size, kept)| size % kept == 0))?;
        if shape.iter().zip(kept).all(|(size, kept)| size == kept || *kept == 1) {
            let (result, memory) =
                operator.reduce(stream, self.read(x, shape)?, [shape, kept], CUDNN_NOT_PROPAGATE_NAN)?;
            self.keep(memory);
            return Ok(Held::Formula(result));
        }
        let view = self.stored(x, Precision::of(x.tensor.data_type.element()?).element())?;
        let in_pairs = |pair: &dyn Fn(usize, i64) -> [i64; 2]| {
            (0..kept.len()).flat_map(|axis| pair(axis, shape[axis] / kept[axis])).collect::<Vec<_>>()
        };
        let (split, groups) = (in_pairs(&|axis, group| [kept[axis], group]), in_pairs(&|axis, _| [kept[axis], 1]));
        let terms = view.with_strides(&in_pairs(&|axis, group| [view.strides[axis] * group, view.strides[axis]]));
        let (result, _memory) = operator.reduce(stream, terms.load(), [&split, &groups], CUDNN_NOT_PROPAGATE_NAN)?;
        let target = self.keep(Array::packed(stream, view.element, kept)?);
        View::packed(target.address, target.element, &groups)
            .assign(stream, &groups, result)
            .map(|()| Held::Stored(target))
    }

    fn scale_and_shift(&self, statistics: &Statistics, it: &Operation) -> Result<Held> {
        let shape = &it.output()?.tensor.shape;
        let normal = statistics.normalise(self.read(it.input(0)?, shape)?);
        Ok(Held::Formula(
            normal * self.optional(&it.inputs[1], shape, 1.0)? + self.optional(&it.inputs[2], shape, 0.0)?,
        ))
    }

    fn normalise(&mut self, Normalisation { kept, has_mean }: &Normalisation, it: &Operation) -> Result<Held> {
        let shape = &it.output()?.tensor.shape;
        let (groups, x) = (Groups { stream: self.dnn.stream, shape, kept }, self.read(it.input(0)?, shape)?);
        let mean = has_mean.then(|| groups.mean(x.clone(), &mut self.memory)).transpose()?;
        let variance = groups.variance(x, &mean, &mut self.memory)?;
        let statistics = Statistics::new(mean.clone(), variance.clone(), self.read(it.input(3)?, kept)?);
        let mean = mean.unwrap_or(Expression::constant(0.0));
        self.offer(&it.outputs[1], kept, mean.clone()).and(self.offer(
            &it.outputs[2],
            kept,
            statistics.inverse.clone(),
        ))?;
        for (index, new) in [mean, groups.unbiased(variance)].into_iter().enumerate() {
            let (old, momentum) =
                (self.optional(&it.inputs[5 + index], kept, 0.0)?, self.optional(&it.inputs[4], kept, 1.0)?);
            self.offer(&it.outputs[3 + index], kept, moved_towards(old, new, momentum))?;
        }
        self.scale_and_shift(&statistics, it)
    }

    fn differentiate_normalisation(&mut self, it: &Operation) -> Result<Held> {
        let (stream, shape, inverse) = (self.dnn.stream, &it.output()?.tensor.shape, it.input(4)?);
        let (x, dy) = (self.read(it.input(0)?, shape)?, self.read(it.input(1)?, shape)?);
        let mean = it.inputs[3].as_ref().map(|mean| self.read(mean, shape)).transpose()?;
        let statistics = Statistics { mean, inverse: self.read(inverse, shape)? };
        for (output, term) in it.outputs[1..].iter().zip([dy.clone() * statistics.normalise(x.clone()), dy.clone()]) {
            let Some(output) = output else { continue };
            let sum = Groups { stream, shape, kept: &output.tensor.shape }.sum(term, &mut self.memory)?;
            self.write(output, Held::Formula(sum))?;
        }
        let given = dy * self.optional(&it.inputs[2], shape, 1.0)?;
        Groups { stream, shape, kept: &inverse.tensor.shape }
            .gradient(x, &statistics, given, &mut self.memory)
            .map(Held::Formula)
    }

    /// It keeps all scores in memory.
    fn attend(&mut self, it: &Operation) -> Result<Held> {
        let (stream, [q, k, v]) = (self.dnn.stream, [it.input(0)?, it.input(1)?, it.input(2)?]);
        let (&[batch, heads, queries, _], &[_, _, keys, _]) = (&q.tensor.shape[..], &k.tensor.shape[..]) else {
            return Err(Kind::InvalidValue.into());
        };
        let (element, shape, rows) = (factor_type([q, k]), [batch, heads, queries, keys], [batch, heads, queries, 1]);
        let (mut transposed, mut its_shape) = (self.stored(k, element)?, k.tensor.shape.clone());
        transposed.strides.swap(2, 3);
        its_shape.swap(2, 3);
        let products = multiply_batches(
            stream,
            [(&self.stored(q, element)?, &q.tensor.shape), (&transposed, &its_shape)],
            &shape,
        )?;
        let scores = products.load() * self.optional(&it.inputs[3], &shape, 1.0)?;
        let (normaliser, weights) =
            (Normaliser::new(stream, &scores, &shape, &rows)?, Array::packed(stream, element, &shape)?);
        weights.assign(stream, &shape, normaliser.softmax(scores))?;
        let total = self.keep(Array::packed(stream, CUDA_R_32F, &rows)?);
        total.assign(stream, &rows, normaliser.total()).and(self.offer(&it.outputs[1], &rows, total.load()))?;
        let output = multiply_batches(
            stream,
            [(&weights, &shape), (&self.stored(v, element)?, &v.tensor.shape)],
            &it.output()?.tensor.shape,
        )?;
        Ok(Held::Stored(self.keep(output)))
    }
}
