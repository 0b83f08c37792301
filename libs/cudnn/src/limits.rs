//! The exports that do less than NVIDIA's.

shim::limits! {
    partial cudnnGetConvolutionForwardAlgorithm_v7 cudnnFindConvolutionForwardAlgorithm
        cudnnFindConvolutionForwardAlgorithmEx cudnnGetConvolutionBackwardDataAlgorithm_v7
        cudnnFindConvolutionBackwardDataAlgorithm cudnnFindConvolutionBackwardDataAlgorithmEx
        cudnnGetConvolutionBackwardFilterAlgorithm_v7 cudnnFindConvolutionBackwardFilterAlgorithm
        cudnnFindConvolutionBackwardFilterAlgorithmEx:
        "It names at most two algorithms, of which the last is deterministic, and times nothing.";
    partial cudnnBatchNormalizationForwardTrainingEx cudnnBatchNormalizationBackwardEx:
        "It fuses no activation.";
    partial cudnnBackendCreateDescriptor cudnnBackendExecute:
        "A graph has convolutions, products, pointwise operations, reductions, reshapes, normalisation and attention.";
    no_effect cudnnSetConvolutionMathType:
        "It is only kept. MIOpen picks its own kernel.";
    no_effect cudnnBuildRNNDynamic:
        "Every algorithm is the same one, which needs no preparing.";
    no_effect cudnnGraphVersionCheck cudnnOpsVersionCheck cudnnCnnVersionCheck cudnnAdvVersionCheck:
        "Our cuDNN is one file, so there is nothing to compare.";
}
