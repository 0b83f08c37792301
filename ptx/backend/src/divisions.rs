//! Keeps our assembly that changes the floating-point mode out of divisions, in optimised IR as LLVM prints it.
//!
//! In a kernel that flushes, LLVM turns subnormals on for the middle of an `f32` division. It cannot be told that assembly
//! depends on the mode or writes it, and would schedule such assembly there.

use crate::pacing::BARRIER;

const KEEPS_SUBNORMALS: &str = "\"denormal-fp-math-f32\"=\"ieee,ieee\"";
/// What CDNA has in place of the instructions for the two modes.
const REGISTER_WRITE: &str = "s_setreg";

pub fn fence_changes_of_mode(llvm: &str) -> String {
    if llvm.contains(KEEPS_SUBNORMALS) {
        return llvm.to_owned();
    }
    let mut text = String::with_capacity(llvm.len());
    for function in llvm.split_inclusive("\n}\n") {
        if !function.lines().any(|line| line.contains(" = fdiv ") && line.contains("float")) {
            text += function;
            continue;
        }
        function.split_inclusive('\n').for_each(|line| text += fenced(line).as_deref().unwrap_or(line));
    }
    text
}

/// Between two barriers for the schedulers, and with an effect that holds it there.
fn fenced(line: &str) -> Option<String> {
    let (head, rest) = line.split_once(" asm \"")?;
    let (call, attributes) = rest.rsplit_once(") #")?;
    ["s_round_mode", "s_denorm_mode", REGISTER_WRITE].iter().any(|change| call.contains(change)).then_some(())?;
    // The division may have just written the register, and a second write must wait.
    let wait = if call.contains(REGISTER_WRITE) { "s_nop 1\\0A" } else { "" };
    let metadata = attributes.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let effect = "nounwind memory(inaccessiblemem: readwrite)";
    Some(format!("{BARRIER}{head} asm sideeffect \"{wait}{call}) {effect}{metadata}{BARRIER}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SUM: &str = "  %s = call float asm \"s_round_mode 10\", \"=v,v\"(float %a) #3, !dbg !7\n";
    const HIDING: &str = "  %h = call float asm \"\", \"=v,0\"(float %a) #3\n";

    fn function(ty: &str, sum: &str) -> String {
        format!("define void @f() {{\n{HIDING}{sum}  %q = fdiv {ty} %a, %b\n}}\n")
    }

    #[test]
    fn only_a_change_of_mode_beside_a_flushing_division_is_fenced() {
        let fenced = "  %s = call float asm sideeffect \"s_round_mode 10\", \"=v,v\"(float %a) \
            nounwind memory(inaccessiblemem: readwrite), !dbg !7\n";
        let flushing = function("<2 x float>", SUM) + &function("double", SUM);
        assert_eq!(
            fence_changes_of_mode(&flushing),
            function("<2 x float>", &[BARRIER, fenced, BARRIER].concat()) + &function("double", SUM)
        );
        let keeping = flushing + KEEPS_SUBNORMALS;
        assert_eq!(fence_changes_of_mode(&keeping), keeping);
    }
}
