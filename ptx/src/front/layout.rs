//! Turns a declaration into a type, a size and an alignment, and a literal into the bits of a type.

use parser::ast::{Declaration, Declarator, Number, Qualifier};

use super::flaw::Flaw;
use crate::ir::{Space, Type};
use crate::{ImageKind, limits};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Register,
    Memory(Space),
    Image(ImageKind),
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub class: Class,
    pub ty: Type,
    /// What `.v4` says, or 1.
    pub vector: u32,
    /// Zero for an array whose size is not given.
    pub size: u64,
    pub align: u32,
    pub is_managed: bool,
}

impl Layout {
    pub fn of(declaration: &Declaration, declarator: &Declarator) -> Result<Self, Flaw> {
        let mut layout = Self::of_element(declaration)?;
        let invalid = |message: String| Flaw::invalid(declarator.at, message);
        let name = declarator.name;
        if layout.class == Class::Register && !declarator.dimensions.is_empty() {
            return Err(invalid(format!("`{name}` is a register, and cannot be an array")));
        }
        if declarator.count.is_some_and(|count| count > limits::REGISTER_RANGE) {
            return Err(invalid(format!("`{name}` declares more than the limit of {} names", limits::REGISTER_RANGE)));
        }
        if declarator.initializer.is_some()
            && !matches!(layout.class, Class::Memory(Space::Global | Space::Const) | Class::Image(_))
        {
            return Err(invalid(format!(
                "`{name}` cannot have an initial value: only .global and .const variables can"
            )));
        }
        if declarator.dimensions.iter().skip(1).any(Option::is_none) {
            return Err(invalid(format!("only the first dimension of `{name}` may be left out")));
        }
        let given =
            declarator.dimensions.iter().flatten().fold(layout.size, |size, length| size.saturating_mul(*length));
        let values: usize = declarator.initializer.iter().flatten().map(|element| element.count()).sum();
        let initialized = values as u64 * u64::from(layout.ty.bytes());
        layout.size = match declarator.dimensions.first() {
            Some(None) => initialized.checked_next_multiple_of(given).unwrap_or(0),
            _ => given,
        };
        let limit = match layout.class {
            Class::Memory(Space::Global | Space::Const) => limits::GLOBAL_SIZE,
            Class::Memory(Space::Param) => limits::PARAMETER_SIZE,
            _ => limits::LOCAL_SIZE,
        };
        if layout.size > limit {
            return Err(invalid(format!(
                "`{name}` is larger than the limit of {limit} bytes for .{}",
                declaration.space
            )));
        }
        if initialized > layout.size && !matches!(layout.class, Class::Image(_)) {
            return Err(invalid(format!("`{name}` has more initial values than elements")));
        }
        Ok(layout)
    }

    fn of_element(declaration: &Declaration) -> Result<Self, Flaw> {
        let invalid = |message: String| Flaw::invalid(declaration.at, message);
        let mut class = match declaration.space {
            "reg" => Class::Register,
            "tex" => Class::Image(ImageKind::Texture),
            space => Class::Memory(Space::parse(space).unwrap_or(Space::Global)),
        };
        let (mut ty, mut vector, mut align, mut is_managed) = (None, 1, 1, false);
        for qualifier in &declaration.qualifiers {
            match *qualifier {
                Qualifier::Align(bytes) if bytes.is_power_of_two() && bytes <= limits::ALIGNMENT => {
                    align = bytes as u32
                }
                Qualifier::Align(_) => {
                    return Err(invalid(format!("an alignment is a power of two up to {}", limits::ALIGNMENT)));
                }
                // What follows describes the memory that a parameter points to.
                Qualifier::Word("ptr") => break,
                Qualifier::Word("v2") => vector = 2,
                Qualifier::Word("v4") => vector = 4,
                Qualifier::Word("managed") => is_managed = true,
                Qualifier::Word("unified") => {}
                Qualifier::Word("texref") => class = Class::Image(ImageKind::Texture),
                Qualifier::Word("surfref") => class = Class::Image(ImageKind::Surface),
                Qualifier::Word("samplerref") => class = Class::Image(ImageKind::Sampler),
                Qualifier::Word(word) => match Type::parse(word) {
                    Some(Type::Pred) if class != Class::Register => {
                        return Err(invalid("only a register can be a .pred".to_owned()));
                    }
                    Some(named) if ty.is_none() && (named.bits() >= 8 || named == Type::Pred) => ty = Some(named),
                    _ => {
                        return Err(invalid(format!("`.{word}` cannot stand in this declaration")));
                    }
                },
            }
        }
        let ty = if matches!(class, Class::Image(_)) { Some(Type::B64) } else { ty };
        let ty = ty.ok_or_else(|| invalid("this declaration has no type".to_owned()))?;
        let size = ty.bytes() * vector;
        Ok(Self { class, ty, vector, size: size.into(), align: align.max(size), is_managed })
    }

    /// The bytes from one element of an array to the next.
    pub fn stride(&self) -> i64 {
        (self.ty.bytes() * self.vector).into()
    }
}

pub fn range_elsewhere(at: usize) -> Flaw {
    Flaw::invalid(at, "only .reg, .local and .param names in a function can be declared as a range")
}

/// The bits of a literal as a value of a type.
pub fn encode(number: Number, ty: Type) -> Result<u64, String> {
    Ok(match (number, number.integer(), ty) {
        (_, Some(bits), Type::Pred) => (bits != 0).into(),
        (Number::Single(bits), _, Type::F32 | Type::B32) => bits.into(),
        (_, _, Type::F32) | (_, None, Type::B32) => (number.double() as f32).to_bits().into(),
        (_, _, Type::F64) | (_, None, Type::B64) => number.double().to_bits(),
        (_, Some(bits), _) => bits & (u64::MAX >> 64u32.saturating_sub(ty.bits())),
        (_, None, _) => return Err(format!("a floating-point constant cannot be a .{ty}")),
    })
}
