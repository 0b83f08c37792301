//! Checks an instruction's operands against the slots of its row.

use parser::ast::{self, Name, Prefix};
use smallvec::{SmallVec, smallvec};

use super::flaw::Flaw;
use super::layout::encode;
use super::resolve::Resolver;
use super::scope::Binding;
use crate::ir::{Form, Mod, Op, Operand, OperandKind, Place, Space, Special, Type, Value};
use crate::isa::matrix::Matrix;
use crate::isa::{Slot, SlotKind};

type Parts = SmallVec<[Value; 1]>;

/// What a value must be to fit an operand.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    /// Where the operand is.
    pub at: usize,
    pub ty: Type,
    pub is_output: bool,
    /// Whether a wider register will do.
    pub is_loose: bool,
}

impl Wanted {
    pub fn input(at: usize, ty: Type) -> Self {
        Self { at, ty, is_output: false, is_loose: false }
    }

    pub fn flaw<T>(&self, message: impl Into<String>) -> Result<T, Flaw> {
        Err(Flaw::invalid(self.at, message))
    }

    pub fn accepts(&self, held: Type) -> bool {
        let is_full_float = |ty| matches!(ty, Type::F32 | Type::F64);
        let mixes_kinds = is_full_float(held) && self.ty.is_integer() || is_full_float(self.ty) && held.is_integer();
        let may_be_wider = self.is_loose && self.ty != Type::Pred && !(is_full_float(held) && self.ty.is_float());
        !mixes_kinds && (held.bits() == self.ty.bits() || may_be_wider && held.bits() > self.ty.bits())
    }
}

impl<'a> Resolver<'_, 'a> {
    /// The outputs and the inputs.
    pub fn operands(
        &mut self,
        syntax: &ast::Instruction<'a>,
        form: &Form,
        slots: &[Slot],
    ) -> Result<(Vec<Operand>, Vec<Operand>), Flaw> {
        let is_written = |slot: &Slot| match slot.kind {
            SlotKind::Carry => false,
            SlotKind::Combined => form.which(&[Mod::And, Mod::Or, Mod::Xor]).is_some(),
            _ => true,
        };
        // A cache policy comes last. It is checked and dropped.
        let most = slots.iter().filter(|slot| is_written(slot)).count() + usize::from(form.has(Mod::CacheHint));
        let least = most - slots.iter().filter(|slot| slot.optional).count();
        let count = syntax.operands.len();
        if !(least..=most).contains(&count) {
            let expected = if least == most { most.to_string() } else { format!("{least} to {most}") };
            return Err(Flaw::invalid(
                syntax.at,
                format!("`{}` takes {expected} operands, not {count}", form.mnemonic),
            ));
        }
        let mut optional_left = count - least;
        let mut written = syntax.operands.iter();
        let (mut outputs, mut inputs) = (Vec::new(), Vec::with_capacity(slots.len().saturating_sub(1)));
        for slot in slots {
            let ty = slot.ty(form);
            let is_given = is_written(slot) && (!slot.optional || optional_left > 0);
            let Some((at, operand)) = is_given.then(|| written.next()).flatten() else {
                inputs.push(if slot.kind == SlotKind::Carry {
                    Operand::scalar(ty, Value::Register(self.carry))
                } else {
                    Operand::absent(ty)
                });
                continue;
            };
            optional_left -= usize::from(slot.optional);
            let wanted = Wanted {
                at: *at,
                ty,
                is_output: slot.is_output,
                is_loose: matches!(slot.kind, SlotKind::Loose | SlotKind::Vector),
            };
            match operand {
                _ if slot.kind == SlotKind::Image => inputs.extend(self.image(operand, wanted)?),
                ast::Operand::Pair(pair) if slot.has_predicate => {
                    outputs.push(self.operand(&pair[0], wanted, slot.kind, form)?);
                    outputs.push(self.scalar(&pair[1], Wanted { ty: Type::Pred, ..wanted })?);
                }
                _ if slot.is_output => {
                    outputs.push(self.operand(operand, wanted, slot.kind, form)?);
                    outputs.extend(slot.has_predicate.then(|| Operand::absent(Type::Pred)));
                }
                _ => inputs.push(self.operand(operand, wanted, slot.kind, form)?),
            }
        }
        if let Some((at, policy)) = written.next() {
            self.scalar(policy, Wanted::input(*at, Type::B64))?;
        }
        if form.has(Mod::Cc) {
            outputs.push(Operand::scalar(Type::Pred, Value::Register(self.carry)));
        }
        self.check_rules(syntax.at, form, &inputs)?;
        Ok((outputs, inputs))
    }

    fn operand(&mut self, syntax: &ast::Operand, wanted: Wanted, kind: SlotKind, form: &Form) -> Result<Operand, Flaw> {
        match kind {
            SlotKind::Vector => self.vector(syntax, wanted, form.vector_length()),
            SlotKind::Fragment(matrix) => {
                let matrix = matrix.unwrap_or(Matrix::moved_by(form));
                self.vector(syntax, Wanted { ty: matrix.register(form), ..wanted }, matrix.registers(form))
            }
            SlotKind::Packed => match self.length(syntax) {
                1 => self.vector(syntax, wanted, 1),
                length => match Type::untyped(wanted.ty.bits() / length).filter(|_| length.is_power_of_two()) {
                    Some(ty) => self.vector(syntax, Wanted { ty, ..wanted }, length),
                    None => wanted.flaw(format!("a .{} cannot be split in {length}", wanted.ty)),
                },
            },
            SlotKind::Constant if syntax.number().is_none() => wanted.flaw("this operand must be a constant"),
            SlotKind::Address => self.address(syntax, wanted),
            SlotKind::Any => self.any(syntax, wanted),
            SlotKind::Field => self.field(syntax, wanted, form.op),
            _ => self.scalar(syntax, wanted),
        }
    }

    /// How many values an operand stands for.
    fn length(&mut self, syntax: &ast::Operand) -> u32 {
        match syntax {
            ast::Operand::Vector(items) => items.len() as u32,
            ast::Operand::Name(Name { name, suffix: None, .. }) => match self.find(name) {
                Some(Binding::Register { lanes, .. }) => lanes,
                None if Special::is_vector(name) => 4,
                _ => 1,
            },
            _ => 1,
        }
    }

    pub fn scalar(&mut self, syntax: &ast::Operand, wanted: Wanted) -> Result<Operand, Flaw> {
        match *syntax {
            ast::Operand::Name(name)
                if name.prefix == Some(Prefix::Not) && wanted.ty == Type::Pred && !wanted.is_output =>
            {
                let value = self.named(Name { prefix: None, ..name }, wanted)?;
                Ok(Operand { negated: true, ..Operand::scalar(wanted.ty, value) })
            }
            _ => Ok(Operand::scalar(wanted.ty, self.value(syntax, wanted)?)),
        }
    }

    fn vector(&mut self, syntax: &ast::Operand, wanted: Wanted, length: u32) -> Result<Operand, Flaw> {
        let given = self.length(syntax);
        if given != length {
            return wanted.flaw(format!("this operand must have {length} elements, not {given}"));
        }
        let parts: Result<Parts, Flaw> = match syntax {
            ast::Operand::Vector(items) => items.iter().map(|item| self.value(item, wanted)).collect(),
            ast::Operand::Name(name) if length > 1 => ["x", "y", "z", "w"][..length as usize]
                .iter()
                .map(|lane| self.named(Name { suffix: Some(lane), ..*name }, wanted))
                .collect(),
            _ => return self.scalar(syntax, wanted),
        };
        Ok(Operand { parts: parts?, ..Operand::absent(wanted.ty) })
    }

    /// An operand of its first register's type, or of its first literal's, or else of the wanted type.
    pub fn any(&mut self, syntax: &ast::Operand, wanted: Wanted) -> Result<Operand, Flaw> {
        let items = if let ast::Operand::Vector(items) = syntax { items } else { std::slice::from_ref(syntax) };
        let ty = match (&items[0], self.register_type(&items[0])) {
            (_, Some(ty)) if items.len() > 1 => Type::untyped(ty.bits()).unwrap_or(ty),
            (_, Some(ty)) => ty,
            (ast::Operand::Name(_), None) => Type::B64,
            _ => wanted.ty,
        };
        let length = self.length(syntax);
        self.vector(syntax, Wanted { ty, ..wanted }, length)
    }

    pub fn register_type(&mut self, syntax: &ast::Operand) -> Option<Type> {
        let ast::Operand::Name(name) = syntax else { return None };
        let Binding::Register { first, .. } = self.find(name.name)? else { return None };
        Some(self.function.registers[first])
    }

    fn address(&mut self, syntax: &ast::Operand, wanted: Wanted) -> Result<Operand, Flaw> {
        let inner = match syntax {
            ast::Operand::Address(items) if items.len() == 1 => &items[0],
            ast::Operand::Name(Name { index: Some(_), .. }) => syntax,
            _ => return wanted.flaw("this operand must be an address, as in [%rd1+4]"),
        };
        let (ty, value, offset) = match (inner, self.register_type(inner)) {
            (ast::Operand::Name(name), Some(held)) => {
                let ty = [Type::U16, Type::U32].into_iter().find(|ty| ty.bits() == held.bits()).unwrap_or(Type::U64);
                (ty, self.named(Name { offset: 0, ..*name }, Wanted { ty, ..wanted })?, name.offset)
            }
            _ => (Type::U64, self.value(inner, Wanted { ty: Type::U64, ..wanted })?, 0),
        };
        Ok(Operand { kind: OperandKind::Address(offset), ..Operand::scalar(ty, value) })
    }

    /// The reference or handle, the sampler and the coordinates. The last two may be absent.
    fn image(&mut self, syntax: &ast::Operand, wanted: Wanted) -> Result<[Operand; 3], Flaw> {
        let (image, sampler, coordinates) = match syntax {
            ast::Operand::Address(items) if items.len() <= 3 => {
                (&items[0], items.get(1).filter(|_| items.len() == 3), items[1..].last())
            }
            _ => {
                return wanted.flaw("this operand must name a texture or a surface, as in [image, {x, y}]");
            }
        };
        let sampler = sampler.map(|sampler| self.scalar(sampler, wanted)).transpose()?;
        let coordinates = coordinates.map(|given| self.any(given, Wanted { ty: Type::B32, ..wanted })).transpose()?;
        Ok([
            self.scalar(image, wanted)?,
            sampler.unwrap_or(Operand::absent(Type::B64)),
            coordinates.unwrap_or(Operand::absent(Type::B32)),
        ])
    }

    /// An operand of a video instruction.
    fn field(&mut self, syntax: &ast::Operand, wanted: Wanted, op: Op) -> Result<Operand, Flaw> {
        let ast::Operand::Name(name) = *syntax else { return self.scalar(syntax, wanted) };
        let negated = name.prefix == Some(Prefix::Minus) && op == Op::Vmad;
        let selector = name.suffix.filter(|suffix| suffix.len() > 1);
        let bare = Name {
            prefix: name.prefix.filter(|_| !negated),
            suffix: name.suffix.filter(|_| selector.is_none()),
            ..name
        };
        let kind = match selector {
            Some(selector) => fields(selector, op, wanted.is_output)
                .ok_or_else(|| Flaw::invalid(wanted.at, format!("`.{selector}` selects nothing here")))?,
            None => OperandKind::Plain,
        };
        Ok(Operand { ty: wanted.ty, parts: smallvec![self.named(bare, wanted)?], kind, negated })
    }

    fn value(&mut self, syntax: &ast::Operand, wanted: Wanted) -> Result<Value, Flaw> {
        match (syntax, syntax.number()) {
            (ast::Operand::Name(name), _) => self.named(*name, wanted),
            (ast::Operand::Sink, _) if wanted.is_output => Ok(Value::Sink),
            _ if wanted.is_output => wanted.flaw("the destination must be a register"),
            (_, Some(number)) => {
                encode(number, wanted.ty).map(Value::Immediate).or_else(|message| wanted.flaw(message))
            }
            // The parser has reported it.
            (ast::Operand::Invalid, _) => Ok(Value::Immediate(0)),
            _ => wanted.flaw(format!("this operand must be one .{} value", wanted.ty)),
        }
    }

    /// The rules that the table cannot express.
    fn check_rules(&self, at: usize, form: &Form, inputs: &[Operand]) -> Result<(), Flaw> {
        let invalid = |why: String| Err(Flaw::invalid(at, format!("`{}` {why}", form.mnemonic)));
        let address = inputs.iter().find(|input| matches!(input.kind, OperandKind::Address(_)) || form.op == Op::Cvta);
        if let Some([Value::Variable(id, _)]) = address.map(|address| &address.parts[..]) {
            let variable = self.function.variables[*id];
            let is_in_frame = variable.place == Place::Frame && form.space == Space::Local;
            if form.space != Space::Generic && form.space != variable.space && !is_in_frame {
                return invalid(format!("cannot address a .{} variable", variable.space));
            }
            if form.op == Op::St && (variable.space == Space::Const || matches!(variable.place, Place::Argument(_))) {
                return invalid("cannot write to a constant or to a kernel's parameter".to_owned());
            }
        }
        match form.op {
            Op::Ld | Op::St if form.ty().bytes() * form.vector_length() > 32 => {
                invalid("moves more than 32 bytes".to_owned())
            }
            Op::CpAsync if !matches!(inputs[2].immediate(), Some(4 | 8 | 16)) => {
                invalid("copies 4, 8 or 16 bytes".to_owned())
            }
            Op::CpAsync if inputs[3].parts.len() > 1 => invalid("takes one size or one predicate".to_owned()),
            Op::Alloca if inputs[1].immediate().is_some_and(|align| !align.is_power_of_two()) => {
                invalid("aligns to a power of two".to_owned())
            }
            Op::Barrier | Op::BarrierArrive | Op::BarrierReduce
                if inputs.first().and_then(Operand::immediate) > Some(15) =>
            {
                invalid("names a barrier from 0 to 15".to_owned())
            }
            Op::Barrier | Op::BarrierArrive | Op::BarrierReduce
                if inputs.get(1).and_then(Operand::immediate).is_some_and(|threads| threads % 32 != 0) =>
            {
                invalid("counts threads in multiples of 32".to_owned())
            }
            _ => Ok(()),
        }
    }
}

/// Reads `b3`, `h10` or `b7654`.
fn fields(selector: &str, op: Op, is_output: bool) -> Option<OperandKind> {
    let (bits, digits) = match selector.split_at_checked(1)? {
        ("b", digits) => (8, digits),
        ("h", digits) => (16, digits),
        _ => return None,
    };
    let in_word = 32 / u32::from(bits);
    let (counts, choices) = match op {
        Op::PackedVideo(_, lanes) if lanes != in_word => return None,
        Op::PackedVideo(..) if is_output => (1..=in_word, in_word),
        Op::PackedVideo(..) => (in_word..=in_word, 2 * in_word),
        _ => (1..=1, in_word),
    };
    let mut numbers = [0; 4];
    for (number, digit) in numbers.iter_mut().zip(digits.chars().rev()) {
        *number = digit.to_digit(choices)? as u8;
    }
    counts.contains(&(digits.len() as u32)).then_some(OperandKind::Fields { bits, count: digits.len() as u8, numbers })
}
