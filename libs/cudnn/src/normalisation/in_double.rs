//! Batch normalisation of doubles, which MIOpen lacks.

use super::{Layer, Pair};
use crate::prelude::*;
use crate::statistics::{Groups, Statistics, moved_towards};

impl Layer {
    fn groups(&self) -> Groups<'_> {
        Groups { stream: self.output.stream, shape: self.output.shape(), kept: &self.statistics.shape }
    }

    fn views(&self, [first, second]: Pair) -> Result<[View; 2]> {
        Ok([self.statistics.view(first)?, self.statistics.view(second)?])
    }

    fn of(&self, [mean, variance]: [Expression; 2]) -> Statistics {
        Statistics::new(Some(mean), variance, Expression::constant(self.epsilon))
    }

    /// The mean and the variance.
    fn measure(&self, memory: &mut Vec<Array>) -> Result<[Expression; 2]> {
        let mean = self.groups().mean(self.x.load(), memory)?;
        Ok([mean.clone(), self.groups().variance(self.x.load(), &Some(mean), memory)?])
    }

    fn store(&self, statistics: &Statistics, parameters: Pair) -> Result {
        let [scale, bias] = self.views(parameters)?;
        self.output.store(statistics.normalise(self.x.load()) * scale.load() + bias.load())
    }

    fn keep(&self, target: &View, blend: Blend, value: Expression) -> Result {
        blend.store(self.output.stream, target, &self.statistics.shape, value)
    }
}

pub fn infer(layer: &Layer, parameters: Pair, running: Pair) -> Result {
    layer.store(&layer.of(layer.views(running)?.map(|it| it.load())), parameters)
}

pub fn train(layer: &Layer, parameters: Pair, momentum: f64, running: Pair, saved: Pair) -> Result {
    let memory = &mut Vec::new();
    let [mean, variance] = layer.measure(memory)?;
    let statistics = layer.of([mean.clone(), variance.clone()]);
    layer.store(&statistics, parameters)?;
    for (old, new) in layer.views(running).iter().flatten().zip([mean.clone(), layer.groups().unbiased(variance)]) {
        layer.keep(old, Blend::OVERWRITE, moved_towards(old.load(), new, Expression::constant(momentum)))?;
    }
    let saved = layer.views(saved);
    saved
        .iter()
        .flatten()
        .zip([mean, statistics.inverse])
        .try_for_each(|(place, it)| layer.keep(place, Blend::OVERWRITE, it))
}

pub fn backward(layer: &Layer, dy: View, scale: Ptr, gradients: Pair, blend: Blend, saved: Pair) -> Result {
    let (groups, scale, gradients) = (layer.groups(), layer.statistics.view(scale)?, layer.views(gradients)?);
    let memory = &mut Vec::new();
    let statistics = match layer.views(saved) {
        Ok([mean, inverse]) => Statistics { mean: Some(mean.load()), inverse: inverse.load() },
        Err(_) => layer.of(layer.measure(memory)?),
    };
    for (target, term) in gradients.iter().zip([dy.load() * statistics.normalise(layer.x.load()), dy.load()]) {
        layer.keep(target, blend, groups.sum(term, memory)?)?;
    }
    layer.output.store(groups.gradient(layer.x.load(), &statistics, dy.load() * scale.load(), memory)?)
}
