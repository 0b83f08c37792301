//! The forward pass. A unit multiplies the inputs of all steps at once, and then takes the steps in turn. Past its end, a
//! sequence keeps its state.

use super::network::{CUDNN_GRU, CUDNN_LSTM, CUDNN_RNN_CLIP_NONE, CUDNN_RNN_RELU, Clip, Weights};
use super::pass::{Ends, Pass, at, joined, transposed};
use super::sequences::Sequences;
use super::space::Unit;
use crate::prelude::*;

impl Clip {
    /// A cell is stored whole, and clipped where it is used.
    pub fn apply(self, cell: Real) -> Real {
        let clipped = || cell.max(self.limits[0]).min(self.limits[1]);
        match (self.mode, self.nan) {
            (CUDNN_RNN_CLIP_NONE, _) => cell,
            (_, CUDNN_PROPAGATE_NAN) => cell.if_else(cell.is_nan(), clipped()),
            _ => clipped(),
        }
    }

    pub fn with_slope(self, cell: Real) -> (Real, Real) {
        let clipped = self.apply(cell);
        (clipped, (clipped.eq(cell) | cell.is_nan()).to_real())
    }
}

impl Pass {
    pub fn forward(
        &self,
        x: (&Sequences, Ptr),
        y: (&Sequences, Ptr),
        [states, cells]: [Ends; 2],
        is_training: bool,
    ) -> Result {
        let (it, shape) = (&self.network, y.0.shape);
        let output = Array::like(self.stream, self.weight_space.element, &shape, &[shape[1] * shape[2], shape[2], 1])?;
        self.used.gather(x, &self.space.layers[0].input)?;
        for (depth, layer) in self.space.layers.iter().enumerate() {
            if let Some(dropout) = it.dropout.filter(|_| is_training && depth > 0) {
                dropout.draw(self.stream, layer.mask, shape.iter().product())?;
                layer.input.assign(self.stream, &shape, dropout.apply(layer.input.load(), layer.mask, &shape))?;
            }
            let next = self.space.layers.get(depth + 1).map_or(&output.view, |next| &next.input);
            for (direction, unit) in layer.units.iter().enumerate() {
                let number = depth * layer.units.len() + direction;
                let [first, last] = if unit.is_reversed { [self.steps, 0] } else { [0, self.steps] };
                let kept = [(&unit.states, states, it.state), (&unit.cells, cells, it.hidden)];
                let kept = &kept[..if it.cell == CUDNN_LSTM { 2 } else { 1 }];
                kept.iter()
                    .try_for_each(|(own, ends, width)| self.read_end(&at(own, first)?, ends.first, number, *width))?;
                self.run_unit(unit, &self.weights[number], &layer.input)?;
                kept.iter()
                    .try_for_each(|(own, ends, width)| self.write_end(&at(own, last)?, ends.last, number, *width))?;
                for_each(self.stream, &[self.steps, self.batch, it.state], self.precision, |thread, index| {
                    let state = thread.load(&unit.states, &[index[0] + unit.around(0)[1], index[1], index[2]]);
                    let place = [index[0], index[1], index[2] + direction as i64 * it.state];
                    thread.store(next, &place, state.if_else(self.used.has(thread, index[0], index[1]), 0.0));
                })?;
            }
        }
        self.used.scatter(&output, y)
    }

    fn run_unit(&self, unit: &Unit, weights: &Weights, input: &View) -> Result {
        let (it, rows) = (&self.network, self.network.gates() * self.network.hidden);
        let all = self.steps * self.batch;
        if let Some(part) = weights.input {
            self.multiply(
                [all, rows, part.columns],
                [&joined(input), &transposed(&self.matrix(part)?), &joined(&unit.gates)],
                0.0,
            )?;
        } else {
            let gates = unit.gates.with_strides(&[unit.gates.strides[1], it.hidden, 1]);
            gates.assign(self.stream, &[all, it.gates(), it.hidden], input.with_strides(&[it.hidden, 0, 1]).load())?;
        }
        let [recurrent, projection] =
            [weights.recurrent, weights.projection].map(|part| part.map(|it| self.matrix(it)).transpose());
        let (recurrent, projection) = (transposed(&recurrent?.ok_or(Kind::Internal)?), projection?);
        let [input_bias, recurrent_bias] =
            weights.biases.map(|part| part.map(|it| it.view(&self.weight_space)).transpose());
        let (biases, product) = ([input_bias?, recurrent_bias?], self.room(1, rows)?);
        let product = joined(&product);
        for step in unit.order(self.steps) {
            let [before, after] = unit.around(step);
            self.multiply([self.batch, rows, it.state], [&at(&unit.states, before)?, &recurrent, &product], 0.0)?;
            let keep = |thread: &Thread, [_, sequence, element]: [Int; 3], is_used: Flag, state: Real| {
                let old = thread.load(&unit.states, &[thread.int(before), sequence, element]);
                thread.store(&unit.states, &[thread.int(after), sequence, element], old.if_else(!is_used, state));
            };
            self.for_step(step, it.hidden, |thread, index, is_used| {
                let state = self.cell(thread, unit, (&product, &biases), index, [before, after], is_used);
                match projection {
                    Some(_) => thread.store(&unit.hidden, &index, state.if_else(is_used, 0.0)),
                    None => keep(thread, index, is_used, state),
                }
            })?;
            if let Some(projection) = &projection {
                self.multiply(
                    [self.batch, it.state, it.hidden],
                    [&at(&unit.hidden, step)?, &transposed(projection), &product],
                    0.0,
                )?;
                self.for_step(step, it.state, |thread, index, is_used| {
                    keep(thread, index, is_used, thread.load(&product, &index))
                })?;
            }
        }
        Ok(())
    }

    /// Keeps the gates and the cell, and gives the new state.
    fn cell<'t>(
        &self,
        thread: &'t Thread,
        unit: &Unit,
        (product, biases): (&View, &[Option<View>; 2]),
        [step, sequence, element]: [Int<'t>; 3],
        around: [i64; 2],
        is_used: Flag<'t>,
    ) -> Real<'t> {
        let [before, after] = around.map(|place| [thread.int(place), sequence, element]);
        let place = |gate: i64| [step, sequence, element + gate * self.network.hidden];
        let part = |side: usize, gate: i64| {
            let place = place(gate);
            let product = thread.load([&unit.gates, product][side], &place);
            biases[side].iter().fold(product, |sum, bias| sum + thread.load(bias, &place[2..]))
        };
        let sum = |gate| part(0, gate) + part(1, gate);
        let keep =
            |gates: &[Real]| (0..).zip(gates).for_each(|(gate, value)| thread.store(&unit.gates, &place(gate), *value));
        match self.network.cell {
            CUDNN_LSTM => {
                let [input, forget, new, output] =
                    [sum(0).sigmoid(), sum(1).sigmoid(), sum(2).tanh(), sum(3).sigmoid()];
                let old = thread.load(&unit.cells, &before);
                let cell = forget * self.network.clip.apply(old) + input * new;
                keep(&[input, forget, new, output]);
                thread.store(&unit.cells, &after, cell.if_else(is_used, old));
                output * self.network.clip.apply(cell).tanh()
            }
            CUDNN_GRU => {
                let [reset, update, recurrent] = [sum(0).sigmoid(), sum(1).sigmoid(), part(1, 2)];
                let new = (part(0, 2) + reset * recurrent).tanh();
                keep(&[reset, update, new, recurrent]);
                new + update * (thread.load(&unit.states, &before) - new)
            }
            kind => {
                let state = if kind == CUDNN_RNN_RELU { sum(0).max_or_nan(thread.literal(0.0)) } else { sum(0).tanh() };
                keep(&[state]);
                state
            }
        }
    }
}
