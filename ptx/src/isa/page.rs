//! Writes `docs/reference/ptx-instructions.md` from the instruction table.

use super::table::{FAMILIES, REFUSED, REFUSED_MODIFIERS, SETS};
use crate::ir::Op;

const INTRODUCTION: &str = "\
# PTX instructions

Every form that the compiler accepts. This page is generated from its instruction table:
`BLESS=1 cargo test -p ptx --test page` rewrites it. [The compiler](../internals/compiler.md) has the limits and the
known differences from NVIDIA's hardware.

After the opcode comes one word of each group, in any order but that types keep theirs. `?` marks what may be left
out, and a word in capitals is one of the [sets](#sets). Among the operands, `=` marks an output, `T`, `U` and `V`
are the first, second and third type written, `2T` is twice as wide, and `|pred` is an optional second output.
A form marked *no effect* is accepted and has nothing to do here; any output is zero.
";

/// The page of supported instructions, as Markdown.
pub fn instruction_page() -> String {
    let code = |text: &str| {
        if text.is_empty() { String::new() } else { format!("`{}`", text.replace('|', "\\|")) }
    };
    let list = |words: &[&str], before: &str| {
        words.iter().map(|word| format!("`{before}{word}`")).collect::<Vec<_>>().join(", ")
    };
    let mut page = INTRODUCTION.to_owned();
    for (family, entries) in FAMILIES {
        page += &format!("\n## {family}\n\n| Form | Operands |\n| --- | --- |\n");
        for (op, syntax, operands) in *entries {
            let note = if *op == Op::Hint { " *no effect*" } else { "" };
            page += &format!("| {}{note} | {} |\n", code(syntax), code(operands));
        }
    }
    page += "\n## Sets\n\n| Name | Words |\n| --- | --- |\n";
    for (name, words) in SETS {
        page += &format!("| `{name}` | {} |\n", code(&words.replace('|', " ")));
    }
    page += "\n## Refused\n\nA kernel that reaches one of these is refused by name. The other kernels of its module still run.\n\n";
    page + &format!("- Instructions: {}.\n- Modifiers: {}.\n", list(REFUSED, ""), list(REFUSED_MODIFIERS, "."))
}
