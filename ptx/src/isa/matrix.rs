//! The types and sizes of the fragments that `mma` and `wmma` keep in each thread.

use crate::ir::{Form, Mod, Op, Shape, Type};

/// The matrices of `D = A * B + C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Matrix {
    A,
    B,
    C,
    D,
}

impl Matrix {
    /// The one that `wmma.load` or `wmma.store` moves. C and D are laid out alike.
    pub fn moved_by(form: &Form) -> Self {
        match form.which(&[Mod::A, Mod::B]) {
            Some(Mod::A) => Self::A,
            Some(_) => Self::B,
            None => Self::C,
        }
    }

    pub fn element(self, form: &Form) -> Type {
        match (&form.types[..], self) {
            (&[only], _) => only,
            (&[_, _], Self::A | Self::B) => Type::F16,
            (&[d, ..], Self::D) => d,
            (&[.., c], Self::C) => c,
            (types, Self::A) => types[1],
            (types, _) => types[2],
        }
    }

    /// The type of each register.
    pub fn register(self, form: &Form) -> Type {
        if self.element(form) == Type::F64 { Type::B64 } else { Type::B32 }
    }

    /// How many registers hold different data.
    pub fn distinct_registers(self, form: &Form) -> u32 {
        let Shape { m, n, k } = form.shape;
        let elements = match self {
            Self::A if form.has(Mod::Sparse) => m * k / 2,
            Self::A => m * k,
            Self::B => k * n,
            Self::C | Self::D => m * n,
        };
        let threads = if is_quad_pair_form(form) { 8 } else { 32 };
        elements * self.element(form).bits() / (threads * self.register(form).bits())
    }

    /// How many registers are written. `wmma` repeats `f16` inputs to fill eight.
    pub fn registers(self, form: &Form) -> u32 {
        let is_padded = form.op != Op::Mma && matches!(self, Self::A | Self::B) && self.element(form) == Type::F16;
        if is_padded { 8 } else { self.distinct_registers(form) }
    }
}

/// Whether this is `mma.m8n8k4` on `f16`, in which each eight threads compute a product of their own.
pub fn is_quad_pair_form(form: &Form) -> bool {
    form.op == Op::Mma && form.shape.k == 4 && Matrix::A.element(form) == Type::F16
}
