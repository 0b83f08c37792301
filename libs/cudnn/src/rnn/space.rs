//! What a forward pass leaves for the backward ones, laid out in the program's reserve space. Inference uses its work
//! space for the same. Every array has the axes step, sequence and element.

use super::network::{CUDNN_GRU, CUDNN_LSTM, Network};
use crate::prelude::*;

const ALIGNMENT: i64 = 256;

pub struct Space {
    pub layers: Vec<Layer>,
    pub size: usize,
}

pub struct Layer {
    /// After dropout.
    pub input: View,
    pub mask: Ptr,
    pub units: Vec<Unit>,
}

pub struct Unit {
    pub is_reversed: bool,
    /// First the product of the input, and then each gate's value. A GRU's fourth is the recurrent part of its third.
    pub gates: View,
    /// These two have one step more than the sequences, and lie between those in either direction.
    pub states: View,
    pub cells: View,
    /// The state before a projection.
    pub hidden: View,
    /// The gradients of the product of the input, of the recurrent one, and of the projection.
    pub d_input: View,
    pub d_recurrent: View,
    pub d_states: View,
}

impl Unit {
    /// The places in `states` and `cells` before a step and after it.
    pub fn around(&self, step: i64) -> [i64; 2] {
        if self.is_reversed { [step + 1, step] } else { [step, step + 1] }
    }

    /// The steps in the order of the forward pass.
    pub fn order(&self, steps: i64) -> impl DoubleEndedIterator<Item = i64> {
        (0..steps).map(move |count| if self.is_reversed { steps - 1 - count } else { count })
    }
}

impl Space {
    /// With a null address it only measures.
    pub fn new(it: &Network, [steps, batch]: [i64; 2], is_training: bool, start: Ptr) -> Result<Self> {
        let data = it.data_type.element()?;
        let (exact, mut end) = (Precision::of(data).element(), 0i64);
        let mut take = |element: cudaDataType, steps: i64, width: i64| -> Result<View> {
            // SAFETY: nothing is read or written there unless the program's space has the whole size.
            let address = unsafe { start.offset(end) };
            let view = View { address, element, strides: vec![batch.saturating_mul(width), width, 1] };
            let bytes = [steps, batch, width].into_iter().try_fold(element.size()?, i64::checked_mul);
            let next =
                bytes.and_then(|bytes| end.checked_add(bytes)?.checked_add(ALIGNMENT - 1)).ok_or(Kind::NotSupported)?;
            end = next / ALIGNMENT * ALIGNMENT;
            Ok(view)
        };
        let (rows, if_any) = (it.gates() * it.hidden, |exists: bool, width| if exists { width } else { 0 });
        let mut layers = Vec::new();
        for layer in 0..it.layers {
            let mut units = Vec::new();
            for direction in 0..it.directions() {
                let d_input = take(data, steps, if_any(is_training, rows))?;
                units.push(Unit {
                    is_reversed: direction == 1,
                    gates: take(exact, steps, rows + if_any(it.cell == CUDNN_GRU, it.hidden))?,
                    states: take(data, steps + 1, it.state)?,
                    cells: take(exact, steps + 1, if_any(it.cell == CUDNN_LSTM, it.hidden))?,
                    hidden: take(data, steps, if_any(it.projects(), it.hidden))?,
                    d_recurrent: if it.cell == CUDNN_GRU {
                        take(data, steps, if_any(is_training, rows))?
                    } else {
                        d_input.clone()
                    },
                    d_input,
                    d_states: take(data, steps, if_any(is_training && it.projects(), it.state))?,
                });
            }
            let mask =
                take(CUDA_R_8U, steps, if_any(is_training && it.dropout.is_some() && layer > 0, it.width(layer)))?;
            layers.push(Layer { input: take(data, steps, it.width(layer))?, mask: mask.address, units });
        }
        Ok(Self { layers, size: end as usize })
    }
}
