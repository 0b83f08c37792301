//! The passes that optimise a module.
//!
//! PTX has been through an optimiser that unrolled its loops, threaded its jumps and forwarded its stores, and `-O3` spends half
//! of a compile on trying all that again. What is left to do is to put registers in SSA form, to fold the plain code that
//! stands for each instruction, and to share or hoist what several of those compute. So nearly every pass runs once.

/// In the syntax of `opt -passes`, which all accepted versions read alike.
pub const PASSES: &std::ffi::CStr = c"\
    function(lower-expect,sroa,early-cse),\
    ipsccp,globalopt,cgscc(inline,function-attrs),deadargelim,globaldce,rpo-function-attrs,\
    function(\
        infer-address-spaces,sroa,amdgpu-promote-alloca-to-vector,\
        simplifycfg,reassociate,instcombine<no-verify-fixpoint>,correlated-propagation,\
        loop-mssa(loop-rotate,licm),loop(indvars),gvn<pre;no-load-pre;no-memdep>,\
        infer-address-spaces,infer-alignment,slp-vectorizer,instcombine<no-verify-fixpoint>,\
        simplifycfg<no-keep-loops;hoist-common-insts;sink-common-insts>\
    ),\
    amdgpu-attributor";
