//! Empty pieces of assembly, which keep LLVM from seeing or moving a value on AMD's GPUs.

use crate::llvm::{Builder, Val};

/// For the result of an instruction that reads other lanes. LLVM 19's back end does not know that of all of them, and would
/// move one, with what feeds it, into a branch that only some lanes take.
pub fn keep_converged(b: &Builder, result: Val) -> Val {
    through_assembly(b, result, 'v', "convergent")
}

/// A copy in registers of a `class`, through an empty piece of assembly that LLVM cannot see into.
pub fn through_assembly(b: &Builder, value: Val, class: char, attribute: &str) -> Val {
    let ty = value.ty;
    b.value(
        ty,
        format_args!("call {ty} asm \"\", \"={class},0\"({value}) {attribute} nounwind willreturn memory(none)"),
    )
}
