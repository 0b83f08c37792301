//! Spares LLVM's code generator work that takes long and gains nothing.

pub const OPTIONS: [&str; 2] = [
    // The scheduler asks again which accesses may overlap, and it alone acts on the answer.
    "-combiner-global-alias-analysis=0",
    // The vectoriser would search below every operand of a matrix instruction. What it can pack is near the top.
    "-slp-recursion-max-depth=4",
];

/// A block of at most this many instructions is scheduled whole.
const LONGEST_BLOCK: usize = 768;
/// A longer one is scheduled in stretches of at most this many, which is still far more than a load takes to arrive.
const LONGEST_STRETCH: usize = 384;
pub const BARRIER: &str = "  call void @llvm.amdgcn.sched.barrier(i32 0)\n";

/// Divides the long blocks of optimised IR for the schedulers, whose time is quadratic. It adds no machine instruction.
pub fn divide_long_blocks(llvm: &str) -> String {
    let mut text = String::with_capacity(llvm.len());
    // LLVM prints an empty line after each block.
    for block in llvm.split_inclusive("\n\n") {
        let length = block.lines().filter(|line| is_work(line)).count();
        if length <= LONGEST_BLOCK {
            text += block;
            continue;
        }
        let (stretch, mut done) = (length.div_ceil(length.div_ceil(LONGEST_STRETCH)), 0);
        for line in block.split_inclusive('\n') {
            if is_work(line) {
                text += if done > 0 && done % stretch == 0 { BARRIER } else { "" };
                done += 1;
            }
            text += line;
        }
    }
    text
}

/// Whether a line starts an instruction that is likely to become one of the machine's.
fn is_work(line: &str) -> bool {
    const FREE: [&str; 9] = [
        "phi",
        "alloca",
        "bitcast",
        "inttoptr",
        "ptrtoint",
        "getelementptr",
        "insertelement",
        "extractelement",
        "shufflevector",
    ];
    match line.strip_prefix("  %").and_then(|line| line.split_once(" = ")) {
        Some((_, instruction)) => instruction.split(' ').next().is_some_and(|opcode| !FREE.contains(&opcode)),
        None => line.starts_with("  store "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_long_blocks_are_divided_and_evenly() {
        let (phis, sum) = ("  %p = phi i32 [ 0, %a ]\n".repeat(1000), "  %s = add i32 %p, 1\n");
        let short = format!("a:\n{phis}{}  br label %b\n\n", sum.repeat(LONGEST_BLOCK));
        let block = |stretches: [String; 3], between| format!("b:\n{phis}{}  ret void\n}}\n", stretches.join(between));
        let stretches = [300; 3].map(|length| sum.repeat(length));
        assert_eq!(
            divide_long_blocks(&(short.clone() + &block(stretches.clone(), ""))),
            short + &block(stretches, BARRIER)
        );
    }
}
