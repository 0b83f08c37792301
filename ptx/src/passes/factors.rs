//! Swaps the factors of an `f32` product that has a register in the same place as the product before it.
//!
//! RDNA3 issues two products at once only if their first factors, and their second ones, come from different register
//! banks. In a run like `y[i] += a * x[i]` no two could pair otherwise. LLVM keeps the order that it is given.

use crate::ir::{Function, Instruction, Op, Type};

pub fn is_product(one: &Instruction) -> bool {
    matches!(one.form.op, Op::Fma | Op::FloatMul) && one.form.types[..] == [Type::F32]
}

pub fn alternate(function: &mut Function) {
    for block in &mut function.blocks {
        let mut before = None;
        for product in block.instructions.iter_mut().filter(|one| is_product(one)) {
            let (Some(a), Some(b)) = (product.inputs[0].register(), product.inputs[1].register()) else { continue };
            let is_swapped = before.is_some_and(|(x, y)| x == a || y == b);
            if is_swapped {
                product.inputs.swap(0, 1);
            }
            before = Some(if is_swapped { (b, a) } else { (a, b) });
        }
    }
}
