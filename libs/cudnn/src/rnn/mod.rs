//! Recurrent networks: plain ones, LSTMs and GRUs. The products are rocBLAS's, and the cells our own kernels.
//!
//! The sequences' lengths are those of their descriptor, so their copy on the device is not read.

mod backward;
mod forward;
mod network;
mod pass;
mod sequences;
mod space;

use self::network::{CUDNN_LSTM, Network};
use self::pass::{Ends, Pass};
use self::sequences::Sequences;
use self::space::Space;
use crate::prelude::*;

enumerations! {
    cudnnForwardMode_t { CUDNN_FWD_MODE_INFERENCE = 0, CUDNN_FWD_MODE_TRAINING = 1 }
    cudnnWgradMode_t { CUDNN_WGRAD_MODE_ADD = 0, CUDNN_WGRAD_MODE_SET = 1 }
}

/// The states and the cells. Only an LSTM has the latter.
fn checked_ends(
    pass: &Pass,
    states: (Descriptor<Tensor>, Ends),
    cells: (Descriptor<Tensor>, Ends),
) -> Result<[Ends; 2]> {
    pass.check_ends(states.0, pass.network.state, states.1)?;
    if pass.network.cell == CUDNN_LSTM {
        pass.check_ends(cells.0, pass.network.hidden, cells.1)?;
    }
    Ok([states.1, cells.1])
}

exports! {
    fn cudnnGetRNNTempSpaceSizes(
        handle: Handle<Dnn>, network: Descriptor<Network>, mode: cudnnForwardMode_t, x: Descriptor<Sequences>,
        work: Out<usize>, reserve: Out<usize>,
    ) {
        let ([steps, batch, _], is_training) = (x.get()?.shape, mode.known()? == CUDNN_FWD_MODE_TRAINING);
        let network = handle.get().and(network.get())?;
        let size = |is_training| Space::new(&network, [steps, batch], is_training, Ptr::NULL).map(|space| space.size);
        // A program may size one work space for training, and infer with it too.
        work.offer(size(false)?);
        reserve.offer(if is_training { size(true)? } else { 0 });
        Ok(())
    }

    fn cudnnRNNForward(
        handle: Handle<Dnn>, network: Descriptor<Network>, mode: cudnnForwardMode_t, _lengths: Ptr,
        inputs: Descriptor<Sequences>, x: Ptr, outputs: Descriptor<Sequences>, y: Ptr, states: Descriptor<Tensor>,
        hx: Ptr, hy: Ptr, cells: Descriptor<Tensor>, cx: Ptr, cy: Ptr, weight_size: usize, weights: Ptr,
        work_size: usize, work: Ptr, reserve_size: usize, reserve: Ptr,
    ) {
        let (inputs, outputs, is_training) = (inputs.get()?, outputs.get()?, mode.known()? == CUDNN_FWD_MODE_TRAINING);
        let (stream, network) = (handle.get()?.stream, network.get()?);
        let space = if is_training { (reserve, reserve_size) } else { (work, work_size) };
        let pass = Pass::new(stream, network, [&inputs, &outputs], is_training, (weights, weight_size), space)?;
        let ends = checked_ends(&pass, (states, Ends { first: hx, last: hy }), (cells, Ends { first: cx, last: cy }))?;
        pass.forward((&inputs, x), (&outputs, y), ends, is_training)
    }

    fn cudnnRNNBackwardData_v8(
        handle: Handle<Dnn>, network: Descriptor<Network>, _lengths: Ptr, outputs: Descriptor<Sequences>, _y: Ptr,
        dy: Ptr, inputs: Descriptor<Sequences>, dx: Ptr, states: Descriptor<Tensor>, _hx: Ptr, dhy: Ptr, dhx: Ptr,
        cells: Descriptor<Tensor>, _cx: Ptr, dcy: Ptr, dcx: Ptr, weight_size: usize, weights: Ptr, _work_size: usize,
        _work: Ptr, reserve_size: usize, reserve: Ptr,
    ) {
        let (stream, inputs, outputs) = (handle.get()?.stream, inputs.get()?, outputs.get()?);
        let pass = Pass::new(stream, network.get()?, [&inputs, &outputs], true, (weights, weight_size), (reserve, reserve_size))?;
        let ends = checked_ends(&pass, (states, Ends { first: dhx, last: dhy }), (cells, Ends { first: dcx, last: dcy }))?;
        pass.backward((&inputs, dx), (&outputs, dy), ends)
    }

    fn cudnnRNNBackwardWeights_v8(
        handle: Handle<Dnn>, network: Descriptor<Network>, mode: cudnnWgradMode_t, _lengths: Ptr,
        inputs: Descriptor<Sequences>, _x: Ptr, _states: Descriptor<Tensor>, _hx: Ptr, outputs: Descriptor<Sequences>,
        _y: Ptr, size: usize, gradients: Ptr, _work_size: usize, _work: Ptr, reserve_size: usize, reserve: Ptr,
    ) {
        let (stream, inputs, outputs) = (handle.get()?.stream, inputs.get()?, outputs.get()?);
        let pass = Pass::new(stream, network.get()?, [&inputs, &outputs], true, (gradients, size), (reserve, reserve_size))?;
        pass.differentiate_weights((mode.known()? == CUDNN_WGRAD_MODE_ADD).into())
    }
}
