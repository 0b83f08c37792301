//! The functions of `runtime/rays.ptx`, on a GPU that has the ray-tracing instruction.

use super::Emitter;
use crate::ir::FunctionId;
use crate::llvm::{F32, I32, I64, IntoVal, Val};

/// The results of a call, or `None` if it is an ordinary one.
pub fn replace_call(e: &Emitter, callee: FunctionId, arguments: &[Val]) -> Option<Vec<Val>> {
    let linked = e.module.linked;
    if linked.is_users(callee) || !e.target.has_ray_instruction() {
        return None;
    }
    match linked.functions[callee].syntax.name {
        "__zluda_has_ray_instruction" => Some(vec![1.of(I32)]),
        "__zluda_intersect_node" => {
            let floats: Vec<_> = arguments[1..].iter().map(|argument| e.bitcast(*argument, F32)).collect();
            let ray = [1, 4, 7].map(|first| e.vector(&floats[first..first + 3]));
            Some(e.split(e.bits(e.target.intersect_node(e, e.bitcast(arguments[0], I64), floats[0], ray)), 32))
        }
        _ => None,
    }
}
