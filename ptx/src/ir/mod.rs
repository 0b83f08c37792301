//! The typed IR: one function as a control-flow graph over mutable scalar registers.
//!
//! Names are resolved, vector registers are split, guards are branches, and immediates are the bits of their operand's
//! type. A function lists the variables that it uses, so it can be read without its module.

mod form;
mod print;
mod special;
mod types;
pub mod verifier;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

pub use form::{Form, Mod, Op, Rounding, Shape, VideoOp};
pub use special::Special;
pub use types::{Space, Type};

/// Declares an index into a `Vec` of one kind of thing.
macro_rules! id {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl<T> Index<$name> for Vec<T> {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.0 as usize]
            }
        }

        impl<T> IndexMut<$name> for Vec<T> {
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.0 as usize]
            }
        }
    };
}

id!(RegisterId);
id!(VariableId);
id!(BlockId);
id!(FunctionId);
id!(UnitId);

impl FunctionId {
    /// What a pointer to the function holds, in every kernel of the linked module.
    pub fn address(self) -> u64 {
        16 * (u64::from(self.0) + 1)
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub id: FunctionId,
    pub name: String,
    pub is_kernel: bool,
    pub position: Position,
    /// Where a `.func` finds its arguments and leaves its results. A kernel's parameters are variables alone.
    pub parameters: Vec<Operand>,
    pub results: Vec<Operand>,
    pub registers: Vec<Type>,
    pub variables: Vec<Variable>,
    /// The first is the entry, to which nothing branches.
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub space: Space,
    pub size: u64,
    pub align: u32,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// In the function's frame: `.local`, and `.param` other than a kernel's own.
    Frame,
    /// Static shared memory, known by where it is declared.
    Shared(UnitId, u32),
    DynamicShared,
    /// The shared memory that NVIDIA's driver sets aside in every block, and that cooperative groups work in.
    ReservedShared,
    /// At an offset in one of the module's blocks.
    Block(crate::Block, u64),
    /// At an offset in the kernel's arguments.
    Argument(u32),
    /// A texture, surface or sampler reference, whose value is the handle at this offset in the device block.
    Image(u64),
}

#[derive(Clone, Debug)]
pub struct Block {
    pub instructions: Vec<Instruction>,
    pub terminator: Terminator,
    /// The terminator's.
    pub position: Position,
    /// `.pragma "nounroll"`
    pub keep_rolled: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Terminator {
    Jump(BlockId),
    /// To the first block if the predicate is true.
    Branch(RegisterId, [BlockId; 2]),
    Switch {
        value: RegisterId,
        cases: Vec<(u64, BlockId)>,
        default: BlockId,
    },
    Return,
    /// Ends the thread, from a function too.
    Exit,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub form: Arc<Form>,
    /// All inputs are read before any output is written. Each slot of the table's row has its operand, present or not.
    pub outputs: Vec<Operand>,
    pub inputs: Vec<Operand>,
    pub position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub unit: UnitId,
    /// A byte offset in the unit's text.
    pub at: u32,
    /// The `.loc` in force.
    pub source: Option<SourceLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: u32,
    pub line: u32,
    pub column: u16,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    /// The type of each part. A register may be wider, in `ld`, `st` and `cvt`.
    pub ty: Type,
    /// One for a scalar, none for an optional operand that is left out.
    pub parts: SmallVec<[Value; 1]>,
    pub kind: OperandKind,
    /// `!p`, or `-a` in `vmad`.
    pub negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OperandKind {
    Plain,
    /// `[value + offset]`
    Address(i64),
    /// All the bytes of a `.param` variable, in a call or a signature.
    Contents,
    /// `.b3` or `.h10` in a video instruction: the fields' width, and their numbers from the last written.
    Fields {
        bits: u8,
        count: u8,
        numbers: [u8; 4],
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Register(RegisterId),
    Immediate(u64),
    Special(Special),
    /// The address of a variable in its own space, plus an offset.
    Variable(VariableId, i64),
    Function(FunctionId),
    /// `_`
    Sink,
}

impl Operand {
    pub fn scalar(ty: Type, value: Value) -> Self {
        Self { ty, parts: smallvec![value], kind: OperandKind::Plain, negated: false }
    }

    pub fn absent(ty: Type) -> Self {
        Self { ty, parts: SmallVec::new(), kind: OperandKind::Plain, negated: false }
    }

    pub fn is_present(&self) -> bool {
        !self.parts.is_empty()
    }

    /// The register of a scalar operand.
    pub fn register(&self) -> Option<RegisterId> {
        match self.parts[..] {
            [Value::Register(register)] => Some(register),
            _ => None,
        }
    }

    pub fn immediate(&self) -> Option<u64> {
        match self.parts[..] {
            [Value::Immediate(bits)] => Some(bits),
            _ => None,
        }
    }

    pub fn registers(&self) -> impl Iterator<Item = RegisterId> {
        self.parts.iter().filter_map(|value| match value {
            Value::Register(register) => Some(*register),
            _ => None,
        })
    }
}

impl Instruction {
    pub fn reads(&self) -> impl Iterator<Item = RegisterId> {
        self.inputs.iter().flat_map(Operand::registers)
    }

    pub fn writes(&self) -> impl Iterator<Item = RegisterId> {
        self.outputs.iter().flat_map(Operand::registers)
    }

    /// The function that a direct call names.
    pub fn callee(&self) -> Option<FunctionId> {
        match (self.form.op, self.inputs.first()?.parts.first()?) {
            (Op::Call, Value::Function(function)) => Some(*function),
            _ => None,
        }
    }
}

impl Terminator {
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match self {
            Self::Jump(target) => smallvec![*target],
            Self::Branch(_, targets) => SmallVec::from_buf(*targets),
            Self::Switch { cases, default, .. } => cases.iter().map(|case| case.1).chain([*default]).collect(),
            Self::Return | Self::Exit => SmallVec::new(),
        }
    }

    pub fn successors_mut(&mut self) -> SmallVec<[&mut BlockId; 2]> {
        match self {
            Self::Jump(target) => smallvec![target],
            Self::Branch(_, targets) => targets.iter_mut().collect(),
            Self::Switch { cases, default, .. } => cases.iter_mut().map(|case| &mut case.1).chain([default]).collect(),
            Self::Return | Self::Exit => SmallVec::new(),
        }
    }

    pub fn condition(&self) -> Option<RegisterId> {
        match self {
            Self::Branch(register, _) | Self::Switch { value: register, .. } => Some(*register),
            Self::Jump(_) | Self::Return | Self::Exit => None,
        }
    }
}

impl Function {
    pub const ENTRY: BlockId = BlockId(0);

    pub fn add_register(&mut self, ty: Type) -> RegisterId {
        self.registers.push(ty);
        RegisterId(self.registers.len() as u32 - 1)
    }

    pub fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.variables.push(variable);
        VariableId(self.variables.len() as u32 - 1)
    }

    pub fn add_block(&mut self, instructions: Vec<Instruction>, terminator: Terminator, position: Position) -> BlockId {
        self.blocks.push(Block { instructions, terminator, position, keep_rolled: false });
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// Moves a block's instructions from `index` on, and its terminator, to a new block, to which it then jumps.
    pub fn split_block(&mut self, block: BlockId, index: usize) -> BlockId {
        let tail = self.blocks[block].instructions.split_off(index);
        let next = BlockId(self.blocks.len() as u32);
        let terminator = std::mem::replace(&mut self.blocks[block].terminator, Terminator::Jump(next));
        self.add_block(tail, terminator, self.blocks[block].position)
    }

    /// The place among the kernel's arguments that an address names outright.
    pub fn parameter_offset(&self, address: &Operand) -> Option<u32> {
        let (&[Value::Variable(variable, offset)], OperandKind::Address(more)) = (&address.parts[..], address.kind)
        else {
            return None;
        };
        let Place::Argument(start) = self.variables[variable].place else { return None };
        i64::from(start).checked_add(offset)?.checked_add(more)?.try_into().ok()
    }

    /// How many 32-bit words an argument or a result takes. Calls and functions must agree in this alone.
    pub fn words(&self, operand: &Operand) -> u32 {
        match (operand.kind, &operand.parts[..]) {
            (OperandKind::Contents, [Value::Variable(variable, _)]) => {
                self.variables[*variable].size.div_ceil(4) as u32
            }
            _ => (operand.ty.bytes() * operand.parts.len() as u32).div_ceil(4),
        }
    }
}
