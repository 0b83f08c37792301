//! Runs the files of `filetests/`. Each states an assignment in three comments, and holds the kernel that it must give.
//! The kernel must also be valid PTX. `BLESS=1` rewrites the kernels.
//!
//! ```text
//! // shape: 2 3
//! // target: f32[3,1]               a type and strides
//! // value: f16[0,1] 2.5 mul        operands, then their operation
//! ```

use shim::prelude::*;

use crate::expression::Assignment;
use crate::{Expression, View, launch};

const TYPES: [(&str, cudaDataType); 7] = [
    ("f16", CUDA_R_16F),
    ("bf16", CUDA_R_16BF),
    ("f32", CUDA_R_32F),
    ("f64", CUDA_R_64F),
    ("s8", CUDA_R_8I),
    ("u8", CUDA_R_8U),
    ("s32", CUDA_R_32I),
];

fn numbers(text: &str, separator: char) -> Vec<i64> {
    text.split(separator).map(|number| number.parse().unwrap()).collect()
}

fn view(word: &str) -> Option<View> {
    let (name, strides) = word.strip_suffix(']')?.split_once('[')?;
    let (_, element) = TYPES.into_iter().find(|(known, _)| *known == name)?;
    Some(View { address: Ptr::NULL, element, strides: numbers(strides, ',') })
}

fn expression(text: &str) -> Expression {
    let mut stack: Vec<Expression> = Vec::new();
    for word in text.split(' ') {
        let mut pair = || [stack.remove(stack.len() - 2), stack.pop().unwrap()];
        let next = match word {
            "add" => Expression::of(pair(), |[x, y]| x + y),
            "mul" => Expression::of(pair(), |[x, y]| x * y),
            "max" => Expression::of(pair(), |[x, y]| x.max(y)),
            "min_or_nan" => Expression::of(pair(), |[x, y]| x.min_or_nan(y)),
            "max_or_nan" => Expression::of(pair(), |[x, y]| x.max_or_nan(y)),
            "sqrt" => stack.pop().unwrap().map(|x| x.sqrt()),
            "gelu" => stack.pop().unwrap().map(|x| x.gelu_by_tanh()),
            _ => view(word).map_or_else(|| Expression::constant(word.parse().unwrap()), Expression::load),
        };
        stack.push(next);
    }
    stack.pop().unwrap()
}

/// What the file should hold.
fn expected(text: &str) -> String {
    let header: Vec<_> = text.lines().take_while(|line| line.starts_with("//")).collect();
    let field = |name: &str| header.iter().find_map(|line| line.strip_prefix(&format!("// {name}: "))).unwrap();
    let (shape, target) = (numbers(field("shape"), ' '), view(field("target")).unwrap());
    let it = Assignment::new(&target, &shape, expression(field("value")));
    let kernel = launch::write(&it.shape(), it.precision(), |thread, index| it.work(thread, index)).unwrap();
    ptx::verify_unlinked(ptx::Unit { name: "kernel.ptx", text: &kernel.text }).unwrap();
    let words: Vec<_> = kernel.parameters.iter().map(|word| format!("{word:#x}")).collect();
    format!("{}\n{}// words: {}\n", header.join("\n"), kernel.text, words.join(" "))
}

#[test]
fn each_file_holds_its_kernel() {
    let paths: Vec<_> = std::fs::read_dir("filetests").unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let text = std::fs::read_to_string(&path).unwrap();
        match std::env::var_os("BLESS") {
            Some(_) => std::fs::write(&path, expected(&text)).unwrap(),
            None => assert_eq!(text, expected(&text), "{}; BLESS=1 rewrites it", path.display()),
        }
    }
}
