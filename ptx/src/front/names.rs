//! From a name in an operand to its value: a register, an address, a function or a special register.

use parser::ast::{self, Name};

use super::flaw::Flaw;
use super::link::Symbol;
use super::link::data::displacement;
use super::operands::Wanted;
use super::resolve::Resolver;
use super::scope::Binding;
use crate::ir::{Place, RegisterId, Space, Special, Type, Value, Variable};

impl Resolver<'_, '_> {
    pub fn register(&mut self, at: usize, name: &str, ty: Type) -> Result<RegisterId, Flaw> {
        match self.named(Name { name, ..Name::default() }, Wanted::input(at, ty))? {
            Value::Register(register) => Ok(register),
            _ => Err(Flaw::invalid(at, format!("`{name}` must be a register"))),
        }
    }

    pub fn named(&mut self, syntax: Name, wanted: Wanted) -> Result<Value, Flaw> {
        let Name { name, suffix, .. } = syntax;
        let is_displaced = syntax.offset != 0 || syntax.index.is_some();
        if syntax.prefix.is_some() || syntax.byte.is_some() {
            return wanted.flaw(format!("`{name}` cannot have an operator here"));
        }
        let binding = match self.find(name) {
            Some(binding) => Some(binding),
            None => match self.linked.symbol(self.position.unit, name) {
                Some(Symbol::Variable(global)) => Some(self.import(global, wanted.at)?),
                _ => None,
            },
        };
        let value = match binding {
            Some(Binding::Register { first, lanes }) => {
                let register = Value::Register(self.element(syntax, first, lanes, wanted)?);
                return if is_displaced { self.displaced(register, syntax, wanted) } else { Ok(register) };
            }
            _ if wanted.is_output && binding.is_some() => {
                return wanted.flaw(format!("`{name}` is not a register"));
            }
            Some(Binding::Variable { id, stride }) if suffix.is_none() => {
                let start = Value::Variable(id, displacement(&syntax, stride));
                syntax.index_register.map_or(Ok(start), |index| self.indexed(start, index, stride, wanted))?
            }
            Some(Binding::Function(function)) => Value::Function(function),
            Some(_) => return wanted.flaw(format!("`{name}` is not a value")),
            None if wanted.is_output || is_displaced => {
                return wanted.flaw(format!("`{name}` is not declared"));
            }
            None => match (self.linked.symbol(self.position.unit, name), Special::parse(name, suffix)) {
                (Some(Symbol::Function(function)), _) => Value::Function(function),
                (_, Some((value, ty))) if (ty == Type::Pred) == (wanted.ty == Type::Pred) => {
                    return Ok(value);
                }
                (_, Some((_, ty))) => {
                    return wanted.flaw(format!("`{name}` is a .{ty}, and a .{} is needed", wanted.ty));
                }
                _ if name.starts_with("%reserved_smem_offset_") => self.reserved_shared(name),
                _ if self.source.is_runtime && name == "%family" => Value::Special(Special::Family),
                _ if self.source.is_runtime && name == "%services" => Value::Special(Special::Services),
                _ => return wanted.flaw(format!("`{name}` is not declared")),
            },
        };
        let holds_address = matches!(wanted.ty.bits(), 32 | 64) && !wanted.ty.is_float();
        if holds_address { Ok(value) } else { wanted.flaw(format!("the address of `{name}` is not a .{}", wanted.ty)) }
    }

    /// `register + offset`, outside an address.
    fn displaced(&mut self, register: Value, syntax: Name, wanted: Wanted) -> Result<Value, Flaw> {
        let bits = wanted.ty.bits();
        if wanted.is_output || syntax.index.is_some() || wanted.ty.is_float() || !matches!(bits, 16 | 32 | 64) {
            return wanted.flaw(format!("`{}` is a register, and cannot have an offset here", syntax.name));
        }
        Ok(self.compute(&format!("add.s{bits}"), &[register, Value::Immediate(syntax.offset as u64)]))
    }

    /// The address of `array[index]`, where the index is a register.
    fn indexed(&mut self, start: Value, index: &str, stride: i64, wanted: Wanted) -> Result<Value, Flaw> {
        let is_long = self
            .register_type(&ast::Operand::Name(Name { name: index, ..Name::default() }))
            .is_some_and(|ty| ty.bits() == 64);
        let ty = if is_long { Type::S64 } else { Type::S32 };
        let index = Value::Register(self.register(wanted.at, index, ty)?);
        let index = self.compute(&format!("cvt.s64.{ty}"), &[index]);
        Ok(self.compute("mad.lo.s64", &[index, Value::Immediate(stride as u64), start]))
    }

    /// The start or the end of the reserved shared memory.
    fn reserved_shared(&mut self, name: &str) -> Value {
        let area = Variable { space: Space::Shared, size: 1024, align: 16, place: Place::ReservedShared };
        let is_end = name.ends_with("_end") || name.ends_with("_cap");
        Value::Variable(self.function.add_variable(area), if is_end { area.size as i64 } else { 0 })
    }

    /// A scalar register, or the element of a vector register that the suffix names.
    fn element(&self, syntax: Name, first: RegisterId, lanes: u32, wanted: Wanted) -> Result<RegisterId, Flaw> {
        let name = syntax.name;
        let lane = match syntax.suffix {
            None if lanes == 1 => 0,
            None => return wanted.flaw(format!("`{name}` is a vector, and one value is needed")),
            Some(suffix) => match ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|lane| *lane == suffix) {
                Some(index) if lanes > 1 && index as u32 % 4 < lanes => index as u32 % 4,
                _ => return wanted.flaw(format!("`{name}` has no element `.{suffix}`")),
            },
        };
        let held = self.function.registers[first];
        if !wanted.accepts(held) {
            return wanted.flaw(format!("`{name}` is a .{held}, and a .{} is needed", wanted.ty));
        }
        Ok(RegisterId(first.0 + lane))
    }
}
