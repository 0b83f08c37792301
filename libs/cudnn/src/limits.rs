//! The exports that do less than NVIDIA's.

shim::limits! {
    partial cudnnGetConvolutionForwardAlgorithm_v7 cudnnFindConvolutionForwardAlgorithm
        cudnnFindConvolutionForwardAlgorithmEx cudnnGetConvolutionBackwardDataAlgorithm_v7
        cudnnFindConvolutionBackwardDataAlgorithm cudnnFindConvolutionBackwardDataAlgorithmEx
        cudnnGetConvolutionBackwardFilterAlgorithm_v7 cudnnFindConvolutionBackwardFilterAlgorithm
        cudnnFindConvolutionBackwardFilterAlgorithmEx:
        "It names one algorithm, which is not declared deterministic, and times nothing.";
    partial cudnnConvolutionForward cudnnConvolutionBackwardData cudnnConvolutionBackwardFilter
        cudnnConvolutionBiasActivationForward:
        "It takes float, half and bfloat16. Every algorithm is the one that MIOpen expects to be fastest.";
    partial cudnnActivationForward cudnnActivationBackward cudnnPoolingForward cudnnPoolingBackward:
        "It takes float, half and bfloat16, and treats NaN as MIOpen does.";
    partial cudnnSoftmaxForward cudnnSoftmaxBackward cudnnConvolutionBackwardBias
        cudnnBatchNormalizationForwardInference cudnnBatchNormalizationForwardTraining cudnnBatchNormalizationBackward:
        "It takes float, half and bfloat16.";
    partial cudnnBatchNormalizationForwardTrainingEx cudnnBatchNormalizationBackwardEx:
        "It takes float, half and bfloat16, and fuses no activation.";
    partial cudnnSetActivationDescriptor:
        "There is no swish.";
    partial cudnnBackendCreateDescriptor cudnnBackendExecute:
        "A graph is one convolution.";
    no_effect cudnnSetConvolutionMathType:
        "It is only kept. MIOpen picks its own kernel.";
    no_effect cudnnGraphVersionCheck cudnnOpsVersionCheck cudnnCnnVersionCheck cudnnAdvVersionCheck:
        "Our cuDNN is one file, so there is nothing to compare.";
}
