//! The exports that do less than NVIDIA's.

shim::limits! {
    partial cufftXtMakePlanMany cufftXtGetSizeMany:
        "There is no bfloat16.";
    partial cufftXtSetWorkAreaPolicy:
        "The only policy is the minimal one.";
    no_effect cufftSetPlanPropertyInt64 cufftResetPlanProperty:
        "The properties steer NVIDIA's planner, and are only kept.";
}
