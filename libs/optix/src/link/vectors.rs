//! The intrinsics of cooperative vectors. Each has a form for 16 words, one for 64, and one that takes addresses.

use crate::matrix::{F16, F32, FOR_INFERENCE, FOR_TRAINING, ROW_MAJOR, S32, U32};

/// In order: 2^x, log2, tanh, max, min, fma, mul, add, sub, a conversion alone, and step.
const FIRST_OPERATION: u32 = 0x2a21;

/// The name, the widths of the parameters that are no vectors, the vectors that it takes, and whether it gives one.
const INTRINSICS: [(&str, &[u32], usize, bool); 7] = [
    ("vector_load", &[32, 32, 64], 0, true),
    ("vector_op1", &[32; 5], 1, true),
    ("vector_op2", &[32; 5], 2, true),
    ("vector_op3", &[32; 5], 3, true),
    ("matvecmul", &[32, 32, 32, 32, 32, 32, 32, 64, 32, 32, 32, 32, 32, 64, 32, 32], 1, true),
    ("reduce_sum_accumulate", &[32, 32, 64, 32], 1, false),
    ("outer_product_accumulate", &[32, 32, 32, 32, 64, 32, 32, 32], 2, false),
];

/// Whether a name, without its prefix, starts like one of them.
pub fn has(name: &str) -> bool {
    INTRINSICS.iter().any(|(start, ..)| name.starts_with(start))
}

pub fn definitions() -> String {
    let values = [
        ("$F16", F16),
        ("$F32", F32),
        ("$U32", U32),
        ("$S32", S32),
        ("$ROW_MAJOR", ROW_MAJOR),
        ("$FOR_INFERENCE", FOR_INFERENCE),
        ("$FOR_TRAINING", FOR_TRAINING),
        ("$FIRST_OPERATION", FIRST_OPERATION),
    ];
    let shared = values
        .iter()
        .fold(include_str!("vectors.ptx").to_owned(), |text, (name, value)| text.replace(name, &value.to_string()));
    let forms = INTRINSICS.iter().flat_map(|&intrinsic| [None, Some(16), Some(64)].map(|words| form(intrinsic, words)));
    shared + &forms.collect::<String>()
}

/// One with words keeps each vector in an array, where every element takes a word.
fn form((name, widths, inputs, gives): (&str, &[u32], usize, bool), words: Option<usize>) -> String {
    let vectors = 0..inputs + usize::from(gives);
    let names =
        (0..widths.len()).map(|index| format!("p{index}")).chain(vectors.clone().map(|vector| format!("at{vector}")));
    let call = format!("call {name}, ({}, {});", words.map_or(0, |_| 4), names.collect::<Vec<_>>().join(", "));
    let mut parameters: Vec<_> =
        widths.iter().enumerate().map(|(index, width)| format!(".reg .b{width} p{index}")).collect();
    let Some(words) = words else {
        parameters.extend(vectors.map(|vector| format!(".reg .b64 at{vector}")));
        return format!(".visible .func _optix_{name}_ptr({})\n{{ {call} }}\n", parameters.join(", "));
    };
    let (mut results, mut before, mut after) = (Vec::new(), String::new(), String::new());
    for vector in vectors {
        let (array, size) = (format!("array{vector}"), 4 * words);
        before +=
            &format!(".local .align 4 .b8 {array}[{size}]; .reg .b64 at{vector}; cvta.local.u64 at{vector}, {array}; ");
        for index in 0..words {
            let (word, place) = (format!("v{vector}_{index}"), format!("[{array} + {}]", 4 * index));
            if vector < inputs {
                before += &format!("st.local.b32 {place}, {word}; ");
                parameters.push(format!(".reg .b32 {word}"));
            } else {
                before += &format!("st.local.b32 {place}, 0; ");
                after += &format!(" ld.local.b32 {word}, {place};");
                results.push(format!(".reg .b32 {word}"));
            }
        }
    }
    let results = if gives { format!("({}) ", results.join(", ")) } else { String::new() };
    format!(
        ".visible .func {results}_optix_{name}_{words}xi32({})\n{{ {before}{call}{after} }}\n",
        parameters.join(", ")
    )
}
