//! LLVM's types and values, and how they are written.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int(u32),
    /// IEEE, of 16, 32 or 64 bits.
    Float(u32),
    Pointer {
        address_space: u32,
        bits: u32,
    },
}

/// A scalar type, or a vector if it has more than one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub scalar: Scalar,
    pub lanes: u32,
}

pub const I1: Ty = Ty::int(1);
pub const I8: Ty = Ty::int(8);
pub const I16: Ty = Ty::int(16);
pub const I32: Ty = Ty::int(32);
pub const I64: Ty = Ty::int(64);
pub const F16: Ty = Ty::float(16);
pub const F32: Ty = Ty::float(32);
pub const F64: Ty = Ty::float(64);

impl Ty {
    pub const fn int(bits: u32) -> Self {
        Self { scalar: Scalar::Int(bits), lanes: 1 }
    }

    pub const fn float(bits: u32) -> Self {
        Self { scalar: Scalar::Float(bits), lanes: 1 }
    }

    pub const fn pointer(address_space: u32, bits: u32) -> Self {
        Self { scalar: Scalar::Pointer { address_space, bits }, lanes: 1 }
    }

    pub fn times(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    /// The bits of one lane.
    pub fn width(self) -> u32 {
        match self.scalar {
            Scalar::Int(bits) | Scalar::Float(bits) | Scalar::Pointer { bits, .. } => bits,
        }
    }

    pub fn bits(self) -> u32 {
        self.width() * self.lanes
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.scalar, Scalar::Pointer { .. })
    }

    /// Of a pointer.
    pub fn address_space(self) -> u32 {
        if let Scalar::Pointer { address_space, .. } = self.scalar { address_space } else { 0 }
    }

    /// A constant with these bits in each lane.
    pub fn with_bits(self, bits: u64) -> Val {
        let extended = if self.width() < 64 { bits & !(u64::MAX << self.width()) } else { bits };
        Val { ty: self, repr: Repr::Constant(extended.into()) }
    }

    pub fn undefined(self) -> Val {
        Val { ty: self, repr: Repr::Undefined }
    }

    /// What stands for the type in the name of an overloaded intrinsic.
    pub fn suffix(self) -> String {
        let lanes = if self.lanes > 1 { format!("v{}", self.lanes) } else { String::new() };
        match self.scalar {
            Scalar::Int(bits) => format!("{lanes}i{bits}"),
            Scalar::Float(bits) => format!("{lanes}f{bits}"),
            Scalar::Pointer { address_space, .. } => format!("{lanes}p{address_space}"),
        }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.scalar {
            _ if self.lanes > 1 => write!(f, "<{} x {}>", self.lanes, self.times(1)),
            Scalar::Int(bits) => write!(f, "i{bits}"),
            Scalar::Float(16) => f.write_str("half"),
            Scalar::Float(32) => f.write_str("float"),
            Scalar::Float(_) => f.write_str("double"),
            Scalar::Pointer { address_space: 0, .. } => f.write_str("ptr"),
            Scalar::Pointer { address_space, .. } => write!(f, "ptr addrspace({address_space})"),
        }
    }
}

/// A typed value. `{}` writes the type and the value; `{:#}` the value alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Val {
    pub ty: Ty,
    pub(super) repr: Repr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Repr {
    Local(u32),
    Global(u32),
    /// The bits of each lane.
    Constant(u128),
    Undefined,
}

impl Val {
    /// The address of the module's global variable of this number.
    pub fn global(ty: Ty, number: u32) -> Self {
        Self { ty, repr: Repr::Global(number) }
    }

    pub fn constant(self) -> Option<u64> {
        match self.repr {
            Repr::Constant(bits) => Some(bits as u64),
            _ => None,
        }
    }
}

impl Display for Val {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !f.alternate() {
            write!(f, "{} ", self.ty)?;
        }
        let width = self.ty.width();
        match (self.repr, self.ty.scalar) {
            (Repr::Local(number), _) => write!(f, "%v{number}"),
            (Repr::Global(number), _) => write!(f, "@__zluda_global_{number}"),
            (Repr::Undefined, _) => f.write_str("undef"),
            _ if self.ty.lanes > 1 => {
                write!(f, "splat ({})", Self { ty: self.ty.times(1), ..*self })
            }
            (Repr::Constant(bits), Scalar::Int(1)) => write!(f, "{}", bits != 0),
            (Repr::Constant(bits), Scalar::Int(_)) => {
                write!(f, "{}", (bits as i128) << (128 - width) >> (128 - width))
            }
            // A cast keeps every bit, of a signalling NaN too.
            (Repr::Constant(_), Scalar::Float(_)) => {
                write!(f, "bitcast ({} to {})", Self { ty: Ty::int(width), ..*self }, self.ty)
            }
            (Repr::Constant(_), Scalar::Pointer { .. }) => {
                write!(f, "inttoptr ({} to {})", Self { ty: Ty::int(width), ..*self }, self.ty)
            }
        }
    }
}

/// A value, or a Rust number that takes the type of the value beside it.
pub trait IntoVal: Copy {
    fn ty(self) -> Option<Ty> {
        None
    }

    fn of(self, ty: Ty) -> Val;
}

impl IntoVal for Val {
    fn ty(self) -> Option<Ty> {
        Some(self.ty)
    }

    fn of(self, _: Ty) -> Val {
        self
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl IntoVal for $integer {
            fn of(self, ty: Ty) -> Val {
                Val { ty, repr: Repr::Constant(i128::from(self) as u128 & u128::MAX >> (128 - ty.width())) }
            }
        }
    )*};
}
integers!(bool, i32, u32, i64, u64);

/// In half precision the number must be zero, or normal and exact.
impl IntoVal for f64 {
    fn of(self, ty: Ty) -> Val {
        let single = u64::from((self as f32).to_bits());
        ty.with_bits(match ty.width() {
            64 => self.to_bits(),
            32 => single,
            _ => (single >> 16 & 0x8000) | (single >> 13 & 0x3FFFF).saturating_sub((127 - 15) << 10),
        })
    }
}

/// Two operands of one type. Two numbers are 32-bit integers.
pub(super) fn unify(a: impl IntoVal, b: impl IntoVal) -> (Val, Val) {
    let ty = a.ty().or(b.ty()).unwrap_or(I32);
    (a.of(ty), b.of(ty))
}
