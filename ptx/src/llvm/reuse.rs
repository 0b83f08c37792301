//! Gives an instruction that a block has already the result that it got there.
//!
//! Each PTX instruction is translated alone, and many derive the same values from the lane's number. In a kernel for tensor
//! cores that is most of the text, which LLVM would have to read only to drop it.

use rustc_hash::FxHashMap;

use super::Val;

const OPCODES: [&str; 18] = [
    "add",
    "sub",
    "mul",
    "and",
    "or",
    "xor",
    "shl",
    "lshr",
    "icmp",
    "select",
    "zext",
    "trunc",
    "bitcast",
    "inttoptr",
    "ptrtoint",
    "getelementptr",
    "insertelement",
    "extractelement",
];
/// Their results depend only on their operands and on the lanes that run, and those are the same throughout a block.
const INTRINSICS: [&str; 4] = ["workitem.id.", "mbcnt.", "ds.bpermute(", "update.dpp."];
const PURE_ASSEMBLY: &str = "nounwind willreturn memory(none)";

/// The results in the present block, by the text of their instructions.
#[derive(Default)]
pub struct Results(FxHashMap<String, Val>);

impl Results {
    pub fn get_or_write(&mut self, instruction: String, write: impl FnOnce(&str) -> Val) -> Val {
        if !is_pure(&instruction) {
            return write(&instruction);
        }
        *self.0.entry(instruction).or_insert_with_key(|instruction| write(instruction))
    }
}

fn is_pure(instruction: &str) -> bool {
    match instruction.split_once(' ') {
        Some(("call", rest)) => match rest.split_once("@llvm.amdgcn.") {
            Some((_, name)) => INTRINSICS.iter().any(|start| name.starts_with(start)),
            None => rest.ends_with(PURE_ASSEMBLY) && !rest.contains("sideeffect"),
        },
        Some((opcode, _)) => OPCODES.contains(&opcode),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::llvm::{Builder, I32, Ty};

    #[test]
    fn only_a_pure_instruction_of_the_same_block_is_reused() {
        let b = Builder::default();
        let (x, pointer) = (b.fresh(I32), b.fresh(Ty::pointer(1, 64)));
        let write = || {
            b.add(x, 1);
            b.load(I32, pointer, 4);
            b.call(I32, "llvm.amdgcn.s.getreg", &[x]);
        };
        write();
        write();
        b.start(b.label());
        write();
        let text = b.finish();
        assert_eq!(["= add ", "= load ", "= call "].map(|start| text.matches(start).count()), [2, 3, 3]);
    }
}
