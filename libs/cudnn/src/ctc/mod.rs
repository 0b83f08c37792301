//! The calls for the loss of connectionist temporal classification. Both algorithms are the same deterministic one.

mod loss;

use self::loss::{Loss, Targets};
use crate::prelude::*;

enumerations! {
    cudnnLossNormalizationMode_t { CUDNN_LOSS_NORMALIZATION_NONE = 0, CUDNN_LOSS_NORMALIZATION_SOFTMAX = 1 }
    cudnnCTCGradMode_t { CUDNN_CTC_ZERO_OOB_GRADIENTS = 0, CUDNN_CTC_SKIP_OOB_GRADIENTS = 1 }
    cudnnCTCLossAlgo_t { CUDNN_CTC_LOSS_ALGO_DETERMINISTIC = 0, CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC = 1 }
}

/// Unless the program gives another.
const MOST_LABELS: i32 = 256;

#[derive(Clone, Copy)]
struct Ctc {
    compute: cudnnDataType_t,
    normalisation: cudnnLossNormalizationMode_t,
    /// The older calls give it as the option for NaN that has the same number.
    gradients: cudnnCTCGradMode_t,
    most_labels: i32,
}

fn set(
    ctc: Descriptor<Ctc>,
    compute: cudnnDataType_t,
    normalisation: cudnnLossNormalizationMode_t,
    gradients: i32,
    most_labels: i32,
) -> Result {
    require(most_labels >= 0)?;
    let gradients = cudnnCTCGradMode_t(gradients).known()?;
    ctc.set(Ctc { compute: compute.known()?, normalisation: normalisation.known()?, gradients, most_labels })
}

fn shape_of(input: &Tensor) -> Result<[i64; 3]> {
    if input.data_type != CUDNN_DATA_FLOAT {
        return Err(Kind::NotSupported.into());
    }
    input.shape[..].try_into().map_err(|_| Kind::InvalidValue.into())
}

fn run(stream: Stream, ctc: Ctc, (input, x): Given, targets: Targets, costs: Ptr, (output, gradient): Given) -> Result {
    let input = input.get()?;
    let shape = shape_of(&input)?;
    let gradient = if gradient.is_null() { None } else { Some((output.get()?, gradient)) };
    require(!costs.is_null() && gradient.iter().all(|(it, _)| shape_of(it).is_ok_and(|own| own == shape)))?;
    let gradient = gradient.map(|(tensor, address)| tensor.view(address)).transpose()?;
    let applies_softmax = ctc.normalisation == CUDNN_LOSS_NORMALIZATION_SOFTMAX;
    let loss = Loss {
        stream,
        shape,
        targets,
        applies_softmax,
        skips_impossible: ctc.gradients == CUDNN_CTC_SKIP_OOB_GRADIENTS,
    };
    loss.run(&input.view(x)?, &View::packed(costs, CUDA_R_32F, &shape[1..2]), gradient.as_ref())
}

life_cycle!(Ctc: cudnnCreateCTCLossDescriptor, cudnnDestroyCTCLossDescriptor);

exports! {
    fn cudnnSetCTCLossDescriptor(ctc: Descriptor<Ctc>, compute: cudnnDataType_t) {
        set(ctc, compute, CUDNN_LOSS_NORMALIZATION_NONE, CUDNN_CTC_ZERO_OOB_GRADIENTS.0, MOST_LABELS)
    }

    fn cudnnSetCTCLossDescriptorEx(
        ctc: Descriptor<Ctc>, compute: cudnnDataType_t, normalisation: cudnnLossNormalizationMode_t,
        gradients: cudnnNanPropagation_t,
    ) {
        set(ctc, compute, normalisation, gradients.0, MOST_LABELS)
    }

    fn cudnnSetCTCLossDescriptor_v8, cudnnSetCTCLossDescriptor_v9(
        ctc: Descriptor<Ctc>, compute: cudnnDataType_t, normalisation: cudnnLossNormalizationMode_t, gradients: i32,
        most_labels: i32,
    ) {
        set(ctc, compute, normalisation, gradients, most_labels)
    }

    fn cudnnGetCTCLossDescriptor(ctc: Descriptor<Ctc>, compute: Out<cudnnDataType_t>) {
        compute.write(ctc.get()?.compute)
    }

    fn cudnnGetCTCLossDescriptorEx(
        ctc: Descriptor<Ctc>, compute: Out<cudnnDataType_t>, normalisation: Out<cudnnLossNormalizationMode_t>,
        gradients: Out<i32>,
    ) {
        let it = ctc.get()?;
        compute.write(it.compute).and(normalisation.write(it.normalisation)).and(gradients.write(it.gradients.0))
    }

    fn cudnnGetCTCLossDescriptor_v8, cudnnGetCTCLossDescriptor_v9(
        ctc: Descriptor<Ctc>, compute: Out<cudnnDataType_t>, normalisation: Out<cudnnLossNormalizationMode_t>,
        gradients: Out<i32>, most_labels: Out<i32>,
    ) {
        let it = ctc.get()?;
        compute.write(it.compute).and(normalisation.write(it.normalisation))?;
        gradients.write(it.gradients.0).and(most_labels.write(it.most_labels))
    }

    fn cudnnGetCTCLossWorkspaceSize(
        handle: Handle<Dnn>, input: Descriptor<Tensor>, _gradient: Descriptor<Tensor>, _labels: In<i32>,
        _label_counts: In<i32>, _step_counts: In<i32>, algorithm: cudnnCTCLossAlgo_t, ctc: Descriptor<Ctc>, out: Out<usize>,
    ) {
        handle.get().and(ctc.get()).and(algorithm.known()).and(shape_of(&input.get()?)).and(out.write(0))
    }

    fn cudnnGetCTCLossWorkspaceSize_v8(
        handle: Handle<Dnn>, algorithm: cudnnCTCLossAlgo_t, ctc: Descriptor<Ctc>, input: Descriptor<Tensor>,
        _gradient: Descriptor<Tensor>, out: Out<usize>,
    ) {
        handle.get().and(ctc.get()).and(algorithm.known()).and(shape_of(&input.get()?)).and(out.write(0))
    }

    /// The labels and the counts are on the host.
    fn cudnnCTCLoss(
        handle: Handle<Dnn>, input: Descriptor<Tensor>, x: Ptr, labels: In<i32>, label_counts: In<i32>,
        step_counts: In<i32>, costs: Ptr, output: Descriptor<Tensor>, gradient: Ptr, algorithm: cudnnCTCLossAlgo_t,
        ctc: Descriptor<Ctc>, _workspace: Ptr, _workspace_size: usize,
    ) {
        let (stream, ctc, [steps, samples, classes]) = (handle.get()?.stream, ctc.get()?, shape_of(&input.get()?)?);
        let (label_counts, step_counts) = (label_counts.list(samples)?, step_counts.list(samples)?);
        let are_below = |numbers: &[i32], limit: i64| numbers.iter().all(|&it| (0..limit).contains(&it.into()));
        algorithm.known().and(require(are_below(&label_counts, i64::MAX) && are_below(&step_counts, steps + 1)))?;
        let labels = labels.list(widen(&label_counts).iter().sum::<i64>())?;
        require(are_below(&labels, classes))?;
        let most_labels = label_counts.iter().copied().max().unwrap_or(0).into();
        let arrays = [Array::of(stream, &labels)?, Array::of(stream, &label_counts)?, Array::of(stream, &step_counts)?];
        let [labels, label_counts, step_counts] = arrays.each_ref().map(|array| array.view.clone());
        run(stream, ctc, (input, x), Targets { labels, label_counts, step_counts, most_labels }, costs, (output, gradient))
    }

    fn cudnnCTCLoss_v8(
        handle: Handle<Dnn>, algorithm: cudnnCTCLossAlgo_t, ctc: Descriptor<Ctc>, input: Descriptor<Tensor>, x: Ptr,
        labels: Ptr, label_counts: Ptr, step_counts: Ptr, costs: Ptr, output: Descriptor<Tensor>, gradient: Ptr,
        _workspace_size: usize, _workspace: Ptr,
    ) {
        let ctc = ctc.get()?;
        algorithm.known().and(require(!label_counts.is_null() && !step_counts.is_null()))?;
        let [labels, label_counts, step_counts] =
            [labels, label_counts, step_counts].map(|address| View { address, element: CUDA_R_32I, strides: vec![1] });
        let targets = Targets { labels, label_counts, step_counts, most_labels: ctc.most_labels.into() };
        run(handle.get()?.stream, ctc, (input, x), targets, costs, (output, gradient))
    }
}
