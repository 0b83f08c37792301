//! The loss of connectionist temporal classification and its gradient, by the forward-backward algorithm in logarithms.
//!
//! A *path* through a sample's labels has a blank, which is class 0, before each label and after the last. Its positions
//! are called states.

use crate::activation::Normaliser;
use crate::prelude::*;

const NEVER: f64 = f64::NEG_INFINITY;

/// Arrays of `i32` on the device.
pub struct Targets {
    /// Those of all samples, one after another.
    pub labels: View,
    pub label_counts: View,
    pub step_counts: View,
    pub most_labels: i64,
}

pub struct Loss {
    pub stream: Stream,
    /// Steps, samples and classes.
    pub shape: [i64; 3],
    pub targets: Targets,
    pub applies_softmax: bool,
    /// Whether a sample whose labels cannot fit its steps leaves its gradient as it is. Otherwise that becomes 0.
    pub skips_impossible: bool,
}

/// One sample, as a thread sees it.
struct Sample<'t> {
    first_label: Int<'t>,
    steps: Int<'t>,
    /// None if it has too many labels.
    states: Int<'t>,
}

fn log_sum<'t>(terms: &[Real<'t>]) -> Real<'t> {
    let thread = terms[0].thread();
    let largest = terms.iter().fold(thread.literal(f64::from(f32::MIN)), |largest, &term| largest.max(term));
    terms.iter().fold(thread.literal(0.0), |sum, &term| sum + (term - largest).exp()).ln() + largest
}

impl Loss {
    pub fn run(&self, input: &View, costs: &View, gradient: Option<&View>) -> Result {
        let (stream, [steps, samples, _]) = (self.stream, self.shape);
        let logs = Array::packed(stream, CUDA_R_32F, &self.shape)?;
        if self.applies_softmax {
            let normaliser = Normaliser::new(stream, &input.load(), &self.shape, &[steps, samples, 1])?;
            logs.assign(stream, &self.shape, normaliser.log_softmax(input.load()))?;
        } else {
            logs.assign(stream, &self.shape, input.load().map(|probability| probability.ln()))?;
        }
        let paths = self.sum_paths(&logs)?;
        let likelihoods = Array::packed(stream, CUDA_R_32F, &[samples])?;
        for_each(stream, &[samples], Precision::Single, |thread, index| {
            let (sample, [zero, one]) = (self.sample(thread, index[0]), [0, 1].map(|it| thread.int(it)));
            let from = |state| {
                let exists = sample.steps.gt(0) & sample.states.gt(state);
                thread.if_else(exists, || thread.load(&paths, &[one, index[0], zero, state]), NEVER)
            };
            let likelihood = log_sum(&[from(zero), from(one)]);
            thread.store(&likelihoods, index, likelihood);
            thread.store(costs, index, (-likelihood).if_else(likelihood.ne(NEVER), 0.0));
        })?;
        gradient.map_or(Ok(()), |gradient| self.differentiate(&logs, &paths, &likelihoods, gradient))
    }

    fn sample<'t>(&self, thread: &'t Thread, number: Int<'t>) -> Sample<'t> {
        let Targets { label_counts, step_counts, most_labels, .. } = &self.targets;
        let (first_label, labels) = (thread.int(0), thread.load_int(label_counts, &[number]));
        thread.repeat(thread.int(0), number, 1, |other| {
            first_label.set(first_label + thread.load_int(label_counts, &[other]))
        });
        let states = (labels * 2 + 1).if_else(labels.is_within(most_labels + 1), 0);
        Sample { first_label, steps: thread.load_int(step_counts, &[number]).min(self.shape[0]), states }
    }

    fn class<'t>(&self, thread: &'t Thread, sample: &Sample<'t>, state: Int<'t>) -> Int<'t> {
        let (class, (label, is_odd)) = (thread.int(0), state.divide(2));
        thread.when(is_odd.eq(1) & state.is_within(sample.states), || {
            class.set(
                thread.load_int(&self.targets.labels, &[sample.first_label + label]).max(0).min(self.shape[2] - 1),
            );
        });
        class
    }

    /// For each direction, sample, step and state: the likelihood of all paths up to there, or from there on.
    fn sum_paths(&self, logs: &View) -> Result<Array> {
        let [steps, samples, _] = self.shape;
        let paths = Array::packed(self.stream, CUDA_R_32F, &[2, samples, steps, 2 * self.targets.most_labels + 1])?;
        for_each(self.stream, &[2, samples, BLOCK], Precision::Single, |thread, index| {
            let (sample, is_forward) = (self.sample(thread, index[1]), index[0].eq(0));
            let ahead = thread.int(1).if_else(is_forward, -1);
            thread.repeat(thread.int(0), sample.steps, 1, |round| {
                let step = round.if_else(is_forward, sample.steps - round - 1);
                thread.repeat(index[2], sample.states, BLOCK, |count| {
                    let state = count.if_else(is_forward, sample.states - count - 1);
                    let class = self.class(thread, &sample, state);
                    let may_skip = class.ne(self.class(thread, &sample, state - ahead * 2));
                    let from = |back: i64, is_allowed| {
                        let earlier = [index[0], index[1], step - ahead, state - ahead * back];
                        thread.if_else(round.gt(0) & is_allowed, || thread.load(&paths, &earlier), NEVER)
                    };
                    let before =
                        log_sum(&[from(0, count.ge(0)), from(1, count.ge(1)), from(2, count.ge(2) & may_skip)]);
                    let before = before.if_else(round.gt(0) | count.ge(2), 0.0);
                    thread.store(
                        &paths,
                        &[index[0], index[1], step, state],
                        before + thread.load(logs, &[step, index[1], class]),
                    );
                });
                thread.barrier();
            });
        })?;
        Ok(paths)
    }

    /// Each class's probability, less the share of the paths that pass through it. Without softmax, a class that has a
    /// share gets the derivative by its probability, and any other still gets the probability, as in NVIDIA's.
    fn differentiate(&self, logs: &View, paths: &View, likelihoods: &View, gradient: &View) -> Result {
        for_each(self.stream, &self.shape, Precision::Single, |thread, index| {
            let is_possible = thread.load(likelihoods, &index[1..2]).ne(NEVER);
            let is_used = index[0].lt(thread.load_int(&self.targets.step_counts, &index[1..2]));
            let is_written = if self.skips_impossible { is_possible & is_used } else { is_used | !is_possible };
            thread.when(is_written, || {
                thread.store(gradient, index, thread.load(logs, index).exp().if_else(is_possible, 0.0));
            });
        })?;
        for_each(self.stream, &self.shape[..2], Precision::Single, |thread, index| {
            let ([step, number], likelihood) = ([index[0], index[1]], thread.load(likelihoods, &index[1..]));
            let sample = self.sample(thread, number);
            thread.repeat(thread.int(0), sample.states.if_else(step.lt(sample.steps), 0), 1, |state| {
                let place = [step, number, self.class(thread, &sample, state)];
                let [before, after] = [0, 1].map(|way| thread.load(paths, &[thread.int(way), number, step, state]));
                thread.when((before + after).gt(NEVER), || {
                    let (log, so_far) = (thread.load(logs, &place), thread.load(gradient, &place));
                    let share = before + after - log - likelihood;
                    let value =
                        if self.applies_softmax { so_far - share.exp() } else { so_far.min(0.0) - (share - log).exp() };
                    thread.store(gradient, &place, value);
                });
            });
        })
    }
}
