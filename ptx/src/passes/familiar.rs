//! Spares the reading of most of a framework's gigabyte of PTX, which says the same few thousand things again and again.
//!
//! A line's *shape* is its first word, and the rest without numbers and without names other than registers'. A function
//! whose every shape has been seen in a flawless one is taken for flawless. That finds each instruction, register and
//! callee that is refused. It can miss a fault that lies in a number or in a type, which NVIDIA's compiler does not make.

use std::hash::Hasher;
use std::sync::RwLock;

use rustc_hash::{FxHashSet, FxHasher};

use crate::front::{self, Linked, Report};
use crate::ir::Instruction;

/// The shapes that are known to be accepted.
#[derive(Default)]
pub struct Familiar(RwLock<FxHashSet<u64>>);

impl Familiar {
    /// Whether no function seems to have a flaw. `refusal` says why an instruction cannot be emitted.
    pub(crate) fn accepts(&self, linked: &Linked, refusal: fn(&Instruction) -> Option<&'static str>) -> bool {
        linked.function_ids().filter(|id| linked.is_users(*id)).all(|id| {
            let new = self.0.read().map(|known| shapes(linked.body(id)).filter(|it| !known.contains(it)).collect());
            let Ok::<Vec<_>, _>(new) = new.map_err(drop) else { return false };
            new.is_empty() || {
                let mut report = Report::default();
                let function = front::resolve(linked, id, &mut report);
                let is_flawless = report.finish().is_ok() && function.instructions().all(|it| refusal(it).is_none());
                is_flawless && self.0.write().map(|mut known| known.extend(new)).is_ok()
            }
        })
    }
}

fn shapes(body: &str) -> impl Iterator<Item = u64> {
    body.lines().map(|line| line.as_bytes().trim_ascii_start()).filter(|line| !line.starts_with(b"//")).map(shape)
}

fn shape(mut line: &[u8]) -> u64 {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.' | b'%' | b':');
    let (mut hasher, mut starts_statement) = (FxHasher::default(), true);
    while let Some(&first) = line.first() {
        let (word, rest) = line.split_at(line.iter().position(|byte| !is_in_word(byte)).unwrap_or(line.len()).max(1));
        match first {
            b' ' | b'\t' | b'$' | b'0'..=b'9' => {}
            b'%' => hasher.write(&word[..word.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |at| at + 1)]),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' if !starts_statement && !word.contains(&b'.') => {}
            _ => {
                hasher.write(word);
                starts_statement = first == b';' || starts_statement && !is_in_word(&first);
            }
        }
        line = rest;
    }
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Module, Options, Unit};

    #[test]
    fn what_is_refused_is_found_among_what_is_familiar() {
        let (familiar, options) = (Familiar::default(), Options::new("gfx1100".parse().unwrap()));
        let refused = |line: &str| {
            let text = format!(
                ".version 8.1\n.target sm_90\n.address_size 64\n.extern .func missing();\n.entry k() {{\n\
                 .reg .b32 %r<9>;\n.reg .b64 %rd<9>;\n.reg .pred %p<9>;\n{line}\nst.global.u32 [%rd1], %r1;\n}}"
            );
            let module = Module::link(&[Unit { name: "m.ptx", text: &text }]).unwrap();
            module.refusals(&options, Some(&familiar)).unwrap().len()
        };
        let accepted =
            ["mov.u32 %r1, %tid.x;", "@%p1 ld.global.u32 %r1, [%rd2+4];", "@%p2 ld.global.u32 %r3, [%rd4+8];"];
        let others =
            ["mov.u32 %r1, %tod.x;", "@%p1 multimem.ld_reduce.global.add.u32 %r1, [%rd2+4];", "call\nmissing;"];
        assert_eq!((accepted.map(refused), others.map(refused), others.map(refused)), ([0; 3], [1; 3], [1; 3]));
        assert_eq!(shape(accepted[1].as_bytes()), shape(accepted[2].as_bytes()));
    }
}
