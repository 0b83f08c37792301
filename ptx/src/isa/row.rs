//! Reads the notation of the instruction table.
//!
//! A row's syntax is its opcode, then groups of words. One word of each group is written, in any order but that types
//! keep theirs; `?` makes a group optional, and a word of `SETS` stands for its set. Its operands are [`Slot`]s: `=`
//! marks an output, `?` an optional operand, and `T`, `U` and `V` are the first, second and third type written.

use super::matrix::Matrix;
use super::table::{Entry, SETS};
use crate::ir::{Form, Op, Type};

#[derive(Debug)]
pub struct Row {
    pub op: Op,
    pub opcode: &'static str,
    pub groups: Vec<Group>,
    pub slots: Vec<Slot>,
}

#[derive(Debug)]
pub struct Group {
    pub words: Vec<&'static str>,
    pub optional: bool,
    pub is_type: bool,
}

/// What one operand must be.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub kind: SlotKind,
    ty: SlotType,
    pub is_output: bool,
    pub optional: bool,
    /// Whether `|p` may follow.
    pub has_predicate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SlotKind {
    Scalar,
    /// A scalar whose register may be wider than its type.
    Loose,
    /// As many loose scalars as `.v4` or `.x4` says.
    Vector,
    /// A scalar, or a vector of the same size in all.
    Packed,
    Constant,
    Address,
    /// `[reference, sampler, {coordinates}]`, which is three operands in the IR.
    Image,
    /// A scalar or a vector of its registers' own type.
    Any,
    /// A word that may have a `-` before it and a selector after it.
    Field,
    /// A thread's share of a matrix. `None` is the one that the modifiers name.
    Fragment(Option<Matrix>),
    /// The predicate that is written exactly when `.and`, `.or` or `.xor` is.
    Combined,
    /// The carry flag, which is not written.
    Carry,
    /// Read by the code for branches and calls.
    Control,
}

#[derive(Clone, Copy, Debug)]
enum SlotType {
    Fixed(Type),
    Written(usize),
    Doubled,
}

impl Row {
    pub fn new(&(op, syntax, operands): &Entry) -> Self {
        let (opcode, groups) = syntax.split_once(' ').unwrap_or((syntax, ""));
        let slots = operands.split(", ").filter(|slot| !slot.is_empty()).map(Slot::new).collect();
        Self { op, opcode, groups: groups.split_whitespace().map(Group::new).collect(), slots }
    }
}

impl Group {
    fn new(text: &'static str) -> Self {
        let expand = |word| SETS.iter().find(|set| set.0 == word).map_or(word, |set| set.1).split('|');
        let words: Vec<_> = text.trim_end_matches('?').split('|').flat_map(expand).collect();
        Self { optional: text.ends_with('?'), is_type: Type::parse(words[0]).is_some(), words }
    }
}

impl Slot {
    fn new(text: &'static str) -> Self {
        let bare = text.trim_start_matches('=').trim_end_matches('?');
        let word = bare.strip_suffix("|pred").unwrap_or(bare);
        let (kind, ty) = match word.split_once(' ').unwrap_or((word, "b32")) {
            ("loose", ty) => (SlotKind::Loose, ty),
            ("vector", ty) => (SlotKind::Vector, ty),
            ("packed", ty) => (SlotKind::Packed, ty),
            ("const", ty) => (SlotKind::Constant, ty),
            ("any", ty) => (SlotKind::Any, ty),
            ("field", ty) => (SlotKind::Field, ty),
            ("fragment", ty) => (SlotKind::Fragment(None), ty),
            ("A", ty) => (SlotKind::Fragment(Some(Matrix::A)), ty),
            ("B", ty) => (SlotKind::Fragment(Some(Matrix::B)), ty),
            ("C", ty) => (SlotKind::Fragment(Some(Matrix::C)), ty),
            ("D", ty) => (SlotKind::Fragment(Some(Matrix::D)), ty),
            ("label" | "signature", ty) => (SlotKind::Control, ty),
            ("address", _) => (SlotKind::Address, "b64"),
            ("image", _) => (SlotKind::Image, "b64"),
            ("combined", _) => (SlotKind::Combined, "pred"),
            ("carry", _) => (SlotKind::Carry, "pred"),
            (ty, _) => (SlotKind::Scalar, ty),
        };
        let ty = match ty {
            "T" => SlotType::Written(0),
            "U" => SlotType::Written(1),
            "V" => SlotType::Written(2),
            "2T" => SlotType::Doubled,
            _ => SlotType::Fixed(Type::parse(ty).expect("the table's operands name types")),
        };
        Self { kind, ty, is_output: text.starts_with('='), optional: text.ends_with('?'), has_predicate: word != bare }
    }

    pub fn ty(&self, form: &Form) -> Type {
        match self.ty {
            SlotType::Fixed(ty) => ty,
            SlotType::Written(index) => form.types[index],
            SlotType::Doubled => form.ty().doubled(),
        }
    }
}
