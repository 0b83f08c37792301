//! Reads and writes operands. Values travel as integers of their PTX type's width, and addresses as pointers.

use super::{Emitter, array};
use crate::Block;
use crate::abi::Hidden;
use crate::analysis::Pointer;
use crate::ir::{Instruction, Operand, OperandKind, Place, Space, Type, Value, VariableId};
use crate::llvm::{I32, I64, IntoVal, Ty, Val};

impl Emitter<'_> {
    /// The first `N` inputs, each a scalar.
    pub fn inputs<const N: usize>(&self, instruction: &Instruction) -> [Val; N] {
        std::array::from_fn(|index| self.read(&instruction.inputs[index]))
    }

    /// An input that may be left out.
    pub fn optional(&self, instruction: &Instruction, index: usize) -> Option<Val> {
        instruction.inputs.get(index).filter(|input| input.is_present()).map(|input| self.read(input))
    }

    pub fn read(&self, operand: &Operand) -> Val {
        let value = self.integer(operand.parts[0], operand.ty);
        if operand.negated && operand.ty == Type::Pred { self.not(value) } else { value }
    }

    pub fn read_parts(&self, operand: &Operand) -> Vec<Val> {
        operand.parts.iter().map(|part| self.integer(*part, operand.ty)).collect()
    }

    fn integer(&self, value: Value, ty: Type) -> Val {
        let ty = Ty::int(ty.bits());
        let held = match value {
            Value::Register(register) => match self.pointers[register].filter(|kind| kind.may_leave_window()) {
                Some(kind) => self.within_reach(self.register(register), kind.origin),
                None => self.register(register),
            },
            Value::Immediate(bits) => bits.of(ty),
            Value::Special(special) => self.special(special),
            Value::Variable(variable, offset) => match self.function.variables[variable].place {
                Place::Image(slot) => self.load(I64, self.offset(self.block(Block::Device), slot), 8),
                _ => self.offset(self.variable(variable), offset),
            },
            Value::Function(function) => self.module.linked.address_of(function).of(ty),
            Value::Sink => ty.undefined(),
        };
        self.to_integer(held, ty)
    }

    /// A generic address of shared or local memory as an integer, to which a program may add its way back into the window.
    fn within_reach(&self, generic: Val, space: Space) -> Val {
        self.target.widen_address(self, self.target.narrow_address(self, self.bits(generic), space))
    }

    /// A 32-bit pointer extends its sign, since code may step below a variable and come back.
    fn to_integer(&self, value: Val, ty: Ty) -> Val {
        let bits = self.bits(value);
        let seen = self.origin_of(value.ty).map_or(bits, |origin| self.add(bits, origin));
        self.resize(seen, ty, value.ty.is_pointer())
    }

    /// The pointer that a program means by an integer.
    pub fn to_pointer(&self, address: Val, ty: Ty) -> Val {
        self.cast("inttoptr", self.origin_of(ty).map_or(address, |origin| self.sub(address, origin)), ty)
    }

    /// How far the program's numbers for such a pointer lie above the hardware's.
    fn origin_of(&self, ty: Ty) -> Option<u32> {
        Some(self.module.program.short_origin).filter(|origin| *origin != 0 && ty.is_pointer() && ty.bits() == 32)
    }

    pub fn write(&self, operand: &Operand, value: Val) {
        self.write_parts(operand, &[value]);
    }

    /// A value of any type is written as its bits, and is extended to a wider register as the operand's type says.
    pub fn write_parts(&self, operand: &Operand, values: &[Val]) {
        for (part, value) in operand.parts.iter().zip(values) {
            let Value::Register(register) = *part else { continue };
            let ty = self.register_type(register);
            let kept = match *value {
                value if value.ty == ty => value,
                value if ty.is_pointer() => self.to_pointer(self.to_integer(value, Ty::int(value.ty.bits())), ty),
                value if value.ty.is_pointer() => self.to_integer(value, ty),
                value => self.resize(self.bits(value), ty, operand.ty.is_signed()),
            };
            self.set_register(register, kept);
        }
    }

    /// A pointer to a place in the kernel's arguments.
    pub fn argument(&self, offset: u32) -> Val {
        self.module.used.borrow_mut().has_arguments = true;
        self.offset(self.arguments, offset)
    }

    /// A hidden argument, or the 32-bit part of one at `offset`.
    pub fn hidden(&self, kind: Hidden, ty: Ty, offset: u32) -> Val {
        let offset = self.module.hidden_offset(kind) + offset;
        if let Some(value) = self.preloaded(offset, Ty::int(ty.bits())) {
            if kind == Hidden::BlockSize {
                self.call_void("llvm.assume", &[self.ule(value, 1024)]);
            }
            return self.cast("inttoptr", value, ty);
        }
        let pointer = self.argument(offset);
        let range = if kind == Hidden::BlockSize { ", !range !{i32 1, i32 1025}" } else { "" };
        self.value(ty, format_args!("load {ty}, {pointer}, align {}, !invariant.load !{{}}{range}", ty.bits() / 8))
    }

    /// Whole words of the kernel's arguments, if they are among those that it loaded at its start.
    pub fn preloaded(&self, offset: u32, ty: Ty) -> Option<Val> {
        let is_whole = offset.is_multiple_of(4) && ty.bits().is_multiple_of(32);
        let words =
            self.argument_words.get(offset as usize / 4..)?.get(..ty.bits() as usize / 32).filter(|_| is_whole)?;
        Some(self.bitcast(self.vector(words), ty))
    }

    pub fn block(&self, block: Block) -> Val {
        let kind = if block == Block::Device { Hidden::DeviceBlock } else { Hidden::ManagedBlock };
        let passed = self.device_block.filter(|_| block == Block::Device);
        let ty = self.target.pointer(Space::Global);
        passed.map_or_else(|| self.hidden(kind, ty, 0), |address| self.cast("inttoptr", address, ty))
    }

    /// A pointer to a variable, in its own space.
    pub fn variable(&self, id: VariableId) -> Val {
        let variable = self.function.variables[id];
        match variable.place {
            Place::Frame if self.arrays[id].is_some() => array::made_up_address(self),
            Place::Frame => self.frame[id].expect("every variable of the frame is allocated"),
            Place::Shared(..) | Place::DynamicShared | Place::ReservedShared => self.module.shared_address(variable),
            Place::Block(block, offset) => {
                self.cast("addrspacecast", self.offset(self.block(block), offset), self.target.pointer(variable.space))
            }
            Place::Image(offset) => self.offset(self.block(Block::Device), offset),
            Place::Argument(offset) => self.argument(offset),
        }
    }

    /// An operand as a pointer, if it is kept as one.
    pub fn kept_pointer(&self, operand: &Operand) -> Option<(Val, Pointer)> {
        let kind = Pointer::of(self.function, &self.pointers, operand)?;
        match operand.parts[0] {
            Value::Variable(variable, offset) => Some((self.offset(self.variable(variable), offset), kind)),
            _ => Some((self.register(operand.register()?), kind)),
        }
    }

    /// An operand that is an address in `space`, with or without brackets.
    pub fn address(&self, operand: &Operand, space: Space) -> Val {
        let ty = self.target.pointer(space);
        let is_variable = matches!(operand.parts[0], Value::Variable(..));
        let base = match self.kept_pointer(operand) {
            Some((pointer, _)) if pointer.ty == ty => pointer,
            // A function's `.param` variables are local memory.
            Some((pointer, kind)) if space == Space::Param && kind.space() == Space::Local => pointer,
            Some((pointer, _)) if space == Space::Generic && is_variable => self.cast("addrspacecast", pointer, ty),
            // A short pointer holds the low half of an address in the device block.
            _ if space == Space::Const && operand.ty.bits() == 32 => {
                let block = self.cast("addrspacecast", self.block(Block::Device), ty);
                self.offset(block, self.sub(self.read(operand), self.to_integer(block, I32)))
            }
            _ => self.to_pointer(self.read(operand), ty),
        };
        if let OperandKind::Address(offset) = operand.kind { self.offset(base, offset) } else { base }
    }

    /// The same, as the 32-bit address of shared memory that the runtime's routines take.
    pub fn shared_address(&self, operand: &Operand, space: Space) -> Val {
        let pointer = self.address(operand, space);
        let shared = if space == Space::Shared {
            pointer
        } else {
            self.target.narrow_address(self, self.bits(pointer), Space::Shared)
        };
        self.to_integer(shared, I32)
    }
}
