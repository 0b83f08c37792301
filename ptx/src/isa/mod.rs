//! The instruction set as data, and the matching of a mnemonic against it.

pub mod matrix;
mod page;
mod row;
mod table;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Form, Mod, Op, Shape, Space, Type};
pub use page::instruction_page;
use row::Row;
pub use row::{Slot, SlotKind};

/// No instruction has more modifiers than this.
const MAX_MODIFIERS: usize = 24;

static ROWS: LazyLock<FxHashMap<&str, Vec<Row>>> = LazyLock::new(|| {
    let mut rows: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for row in table::FAMILIES.iter().flat_map(|family| family.1).map(Row::new) {
        rows.entry(row.opcode).or_default().push(row);
    }
    rows
});

/// The meaning of an opcode with its modifiers and the operands that it takes, or why it has none.
pub fn lookup(mnemonic: &str) -> Result<(Form, &'static [Slot]), String> {
    let words: Vec<&str> = mnemonic.split('.').map(str::trim).take(MAX_MODIFIERS + 1).collect();
    let (opcode, modifiers) = (words[0], &words[1..]);
    let mut nearest: Option<Mismatch> = None;
    for row in ROWS.get(opcode).into_iter().flatten() {
        match fit(row, modifiers) {
            Ok(()) => return Ok((form(row.op, &words), &row.slots)),
            Err(mismatch) if nearest.as_ref().is_none_or(|nearest| mismatch.distance < nearest.distance) => {
                nearest = Some(mismatch)
            }
            Err(_) => {}
        }
    }
    let is_newer = |word: &&str| {
        table::REFUSED_MODIFIERS.iter().any(|newer| word.split("::").next() == Some(newer) || is_variant(word, newer))
    };
    let is_listed =
        table::REFUSED.iter().any(|start| start.split('.').eq(words.iter().copied().take(start.split('.').count())));
    match nearest {
        _ if is_listed || nearest.is_some() && modifiers.iter().any(is_newer) => Ok((form(Op::Refused, &words), &[])),
        Some(mismatch) => Err(format!("`{}` {}", words.join("."), mismatch.reason)),
        None => Err(format!("`{opcode}` is not an instruction")),
    }
}

/// Whether a word is a packed form of a type, as `e2m1x2` is of `e2m1`.
fn is_variant(word: &str, base: &str) -> bool {
    matches!(word.strip_prefix(base), Some("x2" | "x4"))
}

/// The form of an instruction that a pass writes.
pub fn known(mnemonic: &str) -> Form {
    lookup(mnemonic).expect("passes write valid instructions").0
}

/// The form of an operation that only passes can write.
pub fn internal(op: Op) -> Form {
    form(op, &[&format!("{op:?}").to_lowercase()])
}

struct Mismatch {
    distance: usize,
    reason: String,
}

fn fit(row: &Row, modifiers: &[&str]) -> Result<(), Mismatch> {
    let mut filled: SmallVec<[bool; 16]> = row.groups.iter().map(|_| false).collect();
    let mut strays: SmallVec<[&str; 4]> = SmallVec::new();
    for word in modifiers {
        let is_type = Type::parse(word).is_some();
        let mut open =
            row.groups.iter().zip(&mut filled).filter(|(group, filled)| !**filled && group.is_type == is_type);
        match open.find(|(group, _)| is_type || group.words.contains(word)) {
            Some((group, filled)) => {
                *filled = true;
                strays.extend((!group.words.contains(word)).then_some(*word));
            }
            None => strays.push(word),
        }
    }
    let missing: SmallVec<[_; 4]> =
        row.groups.iter().zip(filled).filter(|(group, filled)| !filled && !group.optional).collect();
    let reason = match (strays.first(), missing.first()) {
        (None, None) => return Ok(()),
        (Some(stray), _) => format!("cannot have `.{stray}`"),
        (None, Some((group, _))) => format!("needs .{}", group.words.join(" or .")),
    };
    Err(Mismatch { distance: 2 * strays.len() + missing.len(), reason })
}

fn form(op: Op, words: &[&str]) -> Form {
    let modifiers = || words[1..].iter().copied();
    let mut form = Form {
        op,
        mnemonic: words.join("."),
        types: modifiers().filter_map(Type::parse).collect(),
        modifiers: modifiers().filter_map(Mod::parse).collect(),
        space: modifiers().find_map(Space::parse).unwrap_or(Space::Generic),
        source_space: modifiers().filter_map(Space::parse).nth(1).unwrap_or(Space::Generic),
        shape: modifiers().find_map(shape).unwrap_or_default(),
    };
    if words[0] == "bar" {
        form.modifiers.push(Mod::Aligned);
    }
    form
}

fn shape(word: &str) -> Option<Shape> {
    let (m, rest) = word.strip_prefix('m')?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    Some(Shape { m: m.parse().ok()?, n: n.parse().ok()?, k: k.parse().ok()? })
}
