//! The names that are visible at a point in a function body. A look-up costs the same at any depth.

use rustc_hash::FxHashMap;

use super::layout::Layout;
use crate::ir::{BlockId, FunctionId, RegisterId, VariableId};

#[derive(Clone, Copy, Debug)]
pub enum Binding {
    /// One register, or the `lanes` consecutive ones of a vector.
    Register {
        first: RegisterId,
        lanes: u32,
    },
    Variable {
        id: VariableId,
        stride: i64,
    },
    Label(BlockId),
    Function(FunctionId),
    /// `.branchtargets`, `.calltargets` or `.callprototype`: the index of its statement.
    Directive(usize),
}

/// `.reg .b32 %r<100>`. Its registers or variables are made when they are first named.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    /// Where it is declared, which tells it from all others.
    pub at: usize,
    pub count: u64,
    pub layout: Layout,
}

pub enum Found {
    Binding(Binding),
    InRange(Range, u32),
}

#[derive(Default)]
pub struct Scopes<'a> {
    /// For each name its meanings with their depths, the innermost last.
    bindings: FxHashMap<&'a str, Vec<(usize, Binding)>>,
    ranges: FxHashMap<&'a str, Vec<(usize, Range)>>,
    /// The names and range prefixes that each open scope has declared.
    open: Vec<(Vec<&'a str>, Vec<&'a str>)>,
}

impl<'a> Scopes<'a> {
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn open(&mut self) {
        self.open.push(Default::default());
    }

    pub fn close(&mut self) {
        let (names, prefixes) = self.open.pop().unwrap_or_default();
        for name in names {
            self.bindings.get_mut(name).and_then(Vec::pop);
        }
        for prefix in prefixes {
            self.ranges.get_mut(prefix).and_then(Vec::pop);
        }
    }

    /// Returns false if the innermost scope has the name already.
    pub fn declare(&mut self, name: &'a str, binding: Binding) -> bool {
        let depth = self.depth();
        push(self.bindings.entry(name).or_default(), depth, binding)
            .then(|| self.open[depth - 1].0.push(name))
            .is_some()
    }

    /// Returns false if the innermost scope has a range of that prefix already.
    pub fn declare_range(&mut self, prefix: &'a str, range: Range) -> bool {
        let depth = self.depth();
        push(self.ranges.entry(prefix).or_default(), depth, range)
            .then(|| self.open[depth - 1].1.push(prefix))
            .is_some()
    }

    pub fn find(&self, name: &str) -> Option<Found> {
        let plain = self.bindings.get(name).and_then(|meanings| meanings.last());
        let first_digit = name.trim_end_matches(|c: char| c.is_ascii_digit()).len().max(name.len().saturating_sub(10));
        let ranged = (first_digit..name.len()).find_map(|split| {
            let index: u32 = name[split..].parse().ok()?;
            let (depth, range) =
                self.ranges.get(&name[..split])?.iter().rfind(|(_, range)| u64::from(index) < range.count)?;
            Some((*depth, *range, index))
        });
        match (plain, ranged) {
            (Some((outer, _)), Some((inner, range, index))) if inner > *outer => Some(Found::InRange(range, index)),
            (Some((_, binding)), _) => Some(Found::Binding(*binding)),
            (None, ranged) => ranged.map(|(_, range, index)| Found::InRange(range, index)),
        }
    }
}

fn push<T>(meanings: &mut Vec<(usize, T)>, depth: usize, meaning: T) -> bool {
    let is_new = meanings.last().is_none_or(|(other, _)| *other < depth);
    if is_new {
        meanings.push((depth, meaning));
    }
    is_new
}
