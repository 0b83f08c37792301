//! The backward passes. The first finds the gradient of each product, from which the second gets those of the weights.

use super::network::{CUDNN_GRU, CUDNN_LSTM, CUDNN_RNN_RELU, Part, Weights};
use super::pass::{Ends, Pass, at, joined, transposed};
use super::sequences::Sequences;
use super::space::Unit;
use crate::prelude::*;

/// The gradients that pass from one step to the one before. Each has one step.
struct Carried {
    state: View,
    cell: View,
}

impl Pass {
    /// The gradients of the last states and cells are given, and those of the first are wanted.
    pub fn backward(&self, dx: (&Sequences, Ptr), dy: (&Sequences, Ptr), [states, cells]: [Ends; 2]) -> Result {
        let (it, all) = (&self.network, self.steps * self.batch);
        let (mut d_output, rooms) =
            (self.room(self.steps, dy.0.shape[2])?, [self.room(1, it.state)?, self.room(1, it.hidden)?]);
        let carried = Carried { state: joined(&rooms[0]), cell: joined(&rooms[1]) };
        let kept = [(&carried.state, states, it.state), (&carried.cell, cells, it.hidden)];
        let kept = &kept[..if it.cell == CUDNN_LSTM { 2 } else { 1 }];
        self.used.gather(dy, &d_output)?;
        for (depth, layer) in self.space.layers.iter().enumerate().rev() {
            let shape = [self.steps, self.batch, it.width(depth as i64)];
            let d_input = self.room(self.steps, shape[2])?;
            for (direction, unit) in layer.units.iter().enumerate() {
                let (number, beta) = (depth * layer.units.len() + direction, direction as f64);
                // SAFETY: a layer's output has the states of its directions side by side.
                let given = unsafe { d_output.from(2, direction as i64 * it.state) }?;
                kept.iter().try_for_each(|(own, ends, width)| self.read_end(own, ends.last, number, *width))?;
                self.run_unit_backwards(unit, &self.weights[number], &given, &carried)?;
                kept.iter().try_for_each(|(own, ends, width)| self.write_end(own, ends.first, number, *width))?;
                if let Some(part) = self.weights[number].input {
                    self.multiply(
                        [all, part.columns, part.rows],
                        [&joined(&unit.d_input), &self.matrix(part)?, &joined(&d_input)],
                        beta,
                    )?;
                } else {
                    let (gates, flat) =
                        (unit.d_input.with_strides(&[it.gates() * it.hidden, it.hidden, 1]), [all, 1, it.hidden]);
                    let sum = gates.load().reduce(self.stream, &[all, it.gates(), it.hidden], &flat, Reduction::Sum)?;
                    Blend { alpha: 1.0, beta }.store(
                        self.stream,
                        &d_input.with_strides(&[it.hidden, 0, 1]),
                        &flat,
                        sum.load(),
                    )?;
                }
            }
            if let Some(dropout) = it.dropout.filter(|_| depth > 0) {
                d_input.assign(self.stream, &shape, dropout.apply(d_input.load(), layer.mask, &shape))?;
            }
            d_output = d_input;
        }
        self.used.scatter(&d_output, dx)
    }

    fn run_unit_backwards(&self, unit: &Unit, weights: &Weights, given: &View, carried: &Carried) -> Result {
        let (it, recurrent) = (&self.network, weights.recurrent.ok_or(Kind::Internal)?);
        let room = self.room(1, it.hidden)?;
        let d_hidden = joined(&room);
        for step in unit.order(self.steps).rev() {
            // A step that a sequence lacks passes the gradient on, and adds nothing.
            if let Some(projection) = weights.projection {
                self.for_step(step, it.state, |thread, index, is_used| {
                    let later = thread.load(&carried.state, &index);
                    thread.store(&unit.d_states, &index, (later + thread.load(given, &index)).if_else(is_used, 0.0));
                    thread.store(&carried.state, &index, later.if_else(!is_used, 0.0));
                })?;
                self.multiply(
                    [self.batch, it.hidden, it.state],
                    [&at(&unit.d_states, step)?, &self.matrix(projection)?, &d_hidden],
                    0.0,
                )?;
            }
            self.for_step(step, it.hidden, |thread, index, is_used| {
                if it.projects() {
                    self.cell_backwards(
                        unit,
                        (index, unit.around(step)),
                        is_used,
                        thread.load(&d_hidden, &index),
                        &carried.cell,
                    );
                    return;
                }
                let later = thread.load(&carried.state, &index);
                let direct = self.cell_backwards(
                    unit,
                    (index, unit.around(step)),
                    is_used,
                    later + thread.load(given, &index),
                    &carried.cell,
                );
                thread.store(&carried.state, &index, direct.if_else(is_used, later));
            })?;
            let matrices = [&at(&unit.d_recurrent, step)?, &self.matrix(recurrent)?, &carried.state];
            self.multiply([self.batch, it.state, recurrent.rows], matrices, 1.0)?;
        }
        Ok(())
    }

    /// Keeps the gradients of the gates and the cell. Gives the part of the earlier state's that passes through no product.
    fn cell_backwards<'t>(
        &self,
        unit: &Unit,
        (index, around): ([Int<'t>; 3], [i64; 2]),
        is_used: Flag<'t>,
        d_state: Real<'t>,
        d_cells: &View,
    ) -> Real<'t> {
        let (thread, [step, sequence, element]) = (d_state.thread(), index);
        let [before, after] = around.map(|place| [thread.int(place), sequence, element]);
        let place = |gate: i64| [step, sequence, element + gate * self.network.hidden];
        let gate = |gate| thread.load(&unit.gates, &place(gate));
        let keep = |view: &View, gates: &[Real<'t>]| {
            (0..).zip(gates).for_each(|(gate, value)| thread.store(view, &place(gate), value.if_else(is_used, 0.0)));
        };
        let (of_sigmoid, of_tanh) = (|y: Real<'t>| y - y * y, |y: Real<'t>| thread.literal(1.0) - y * y);
        match self.network.cell {
            CUDNN_LSTM => {
                let ([input, forget, new, output], later) = ([0, 1, 2, 3].map(gate), thread.load(d_cells, &index));
                let [(old, of_old), (cell, of_cell)] =
                    [before, after].map(|place| self.network.clip.with_slope(thread.load(&unit.cells, &place)));
                let squashed = cell.tanh();
                let d_cell = later + d_state * output * of_tanh(squashed) * of_cell;
                let d_gates = [
                    d_cell * new * of_sigmoid(input),
                    d_cell * old * of_sigmoid(forget),
                    d_cell * input * of_tanh(new),
                ];
                keep(&unit.d_input, &[&d_gates[..], &[d_state * squashed * of_sigmoid(output)]].concat());
                thread.store(d_cells, &index, (d_cell * forget * of_old).if_else(is_used, later));
            }
            CUDNN_GRU => {
                let [reset, update, new, recurrent] = [0, 1, 2, 3].map(gate);
                let d_new = (d_state - d_state * update) * of_tanh(new);
                let d_reset = d_new * recurrent * of_sigmoid(reset);
                let d_update = d_state * (thread.load(&unit.states, &before) - new) * of_sigmoid(update);
                keep(&unit.d_input, &[d_reset, d_update, d_new]);
                keep(&unit.d_recurrent, &[d_reset, d_update, d_new * reset]);
                return d_state * update;
            }
            CUDNN_RNN_RELU => keep(&unit.d_input, &[d_state.if_else(gate(0).gt(0.0), 0.0)]),
            _ => keep(&unit.d_input, &[d_state * of_tanh(gate(0))]),
        }
        thread.literal(0.0)
    }

    /// The weight space becomes the gradients, plus `beta` times what it held.
    pub fn differentiate_weights(&self, beta: f64) -> Result {
        let all = self.steps * self.batch;
        let units = self.space.layers.iter().flat_map(|layer| layer.units.iter().map(move |unit| (layer, unit)));
        for ((layer, unit), weights) in units.zip(&self.weights) {
            let product = |part: Part, gradient: &View, input: &View| {
                self.multiply(
                    [part.rows, part.columns, all],
                    [&transposed(gradient), &joined(input), &self.matrix(part)?],
                    beta,
                )
            };
            weights.input.map_or(Ok(()), |part| product(part, &unit.d_input, &layer.input))?;
            weights
                .recurrent
                .map_or(Ok(()), |part| product(part, &unit.d_recurrent, &at(&unit.states, unit.around(0)[0])?))?;
            weights.projection.map_or(Ok(()), |part| product(part, &unit.d_states, &unit.hidden))?;
            for (bias, gradient) in weights.biases.iter().zip([&unit.d_input, &unit.d_recurrent]) {
                let Some(bias) = bias else { continue };
                let (shape, kept) = ([bias.rows, all], [bias.rows, 1]);
                let sums =
                    gradient.with_strides(&[1, bias.rows]).load().reduce(self.stream, &shape, &kept, Reduction::Sum)?;
                Blend { alpha: 1.0, beta }.store(self.stream, &bias.view(&self.weight_space)?, &kept, sums.load())?;
            }
        }
        Ok(())
    }
}
