//! Finds the registers that always hold a pointer into one state space, plus offsets.
//!
//! Kept as LLVM pointers, they let local arrays live in registers and generic accesses become specific. A register that
//! is not found only gives slower code.

use crate::ir::{Function, Instruction, Mod, Op, Operand, OperandKind, Place, Space, Value, VariableId};

/// After this many rounds without an answer, every register stays an integer.
const MAX_ROUNDS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pointer {
    /// The space that it points into.
    pub origin: Space,
    is_generic: bool,
    /// The variable that it was made from, if that is always the same one.
    pub variable: Option<VariableId>,
    /// Whether it may have stepped below the start of its variable.
    pub may_be_below: bool,
}

impl Pointer {
    /// The space that it is an address of.
    pub fn space(self) -> Space {
        if self.is_generic { Space::Generic } else { self.origin }
    }

    /// Whether it may have only 32 bits.
    fn is_short(self) -> bool {
        matches!(self.space(), Space::Shared | Space::Local)
    }

    /// Whether it is a generic address that may lie just outside the window of shared or of local memory.
    pub fn may_leave_window(self) -> bool {
        self.is_generic && self.may_be_below && matches!(self.origin, Space::Shared | Space::Local)
    }

    pub fn is_like(self, other: Self) -> bool {
        (self.origin, self.is_generic) == (other.origin, other.is_generic)
    }

    /// What an operand holds, given what the registers do.
    pub fn of(function: &Function, registers: &[Option<Self>], operand: &Operand) -> Option<Self> {
        match operand.parts[..] {
            [Value::Register(register)] => registers[register.0 as usize],
            [Value::Variable(id, offset)] if operand.kind != OperandKind::Contents => {
                let origin = match function.variables[id].place {
                    Place::Image(_) => return None,
                    Place::Frame => Space::Local,
                    _ => function.variables[id].space,
                };
                Some(Self { origin, is_generic: false, variable: Some(id), may_be_below: offset < 0 })
            }
            _ => None,
        }
    }
}

/// A register's state only ever moves down this list.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Unknown,
    Pointer(Pointer),
    Integer,
}

impl State {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unknown, known) | (known, Self::Unknown) => known,
            _ if self == other => self,
            (Self::Pointer(a), Self::Pointer(b)) if a.is_like(b) => Self::Pointer(Pointer {
                variable: a.variable.filter(|_| a.variable == b.variable),
                may_be_below: a.may_be_below || b.may_be_below,
                ..a
            }),
            _ => Self::Integer,
        }
    }

    /// After a step that may be backwards.
    fn moved(self) -> Self {
        if let Self::Pointer(pointer) = self { Self::Pointer(Pointer { may_be_below: true, ..pointer }) } else { self }
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Pointer(_), Self::Pointer(_)) | (Self::Integer, Self::Integer) => Self::Integer,
            (pointer @ Self::Pointer(_), _) | (_, pointer @ Self::Pointer(_)) => pointer,
            _ => Self::Unknown,
        }
    }
}

pub fn pointers(function: &Function) -> Vec<Option<Pointer>> {
    let found = solve(function, &[]);
    let misused = |instruction: &Instruction| {
        let is_misused = |(index, input)| {
            Pointer::of(function, &found, input).filter(|pointer| is_misuse(instruction, index, *pointer, &found))
        };
        instruction.inputs.iter().enumerate().find_map(is_misused)
    };
    let origins: Vec<_> = function.instructions().filter_map(misused).map(|pointer| pointer.origin).collect();
    let excluded: Vec<_> = [Space::Shared, Space::Local].into_iter().filter(|space| origins.contains(space)).collect();
    if excluded.is_empty() { found } else { solve(function, &excluded) }
}

/// For each register, whether it holds an address of shared or of local memory, kept as a pointer or not.
pub fn short_addresses(function: &Function) -> Vec<bool> {
    solve(function, &[]).into_iter().map(|pointer| pointer.is_some_and(Pointer::is_short)).collect()
}

/// Whether an instruction does with an input what it could not if that were kept as a pointer.
fn is_misuse(instruction: &Instruction, index: usize, pointer: Pointer, found: &[Option<Pointer>]) -> bool {
    let (form, input) = (&instruction.form, &instruction.inputs[index]);
    match form.op {
        // With a difference, code can step from one variable to another, which LLVM assumes it does not.
        Op::Sub if index == 1 => true,
        Op::Neg => true,
        Op::Cvta | Op::Setp => false,
        Op::Cvt if form.ty().bits() <= 32 => false,
        // A short pointer has lost whatever was added to the upper half of its register.
        _ => {
            let stays_pointer = instruction.writes().any(|register| found[register.0 as usize].is_some());
            pointer.is_short()
                && input.ty.bits() == 64
                && input.register().is_some()
                && input.kind == OperandKind::Plain
                && !stays_pointer
        }
    }
}

fn solve(function: &Function, excluded: &[Space]) -> Vec<Option<Pointer>> {
    let mut states = vec![State::Unknown; function.registers.len()];
    function.parameters.iter().flat_map(Operand::registers).for_each(|register| states[register] = State::Integer);
    for _ in 0..MAX_ROUNDS {
        let mut has_changed = false;
        for instruction in function.instructions() {
            let result = result(function, &states, instruction);
            for register in instruction.writes() {
                let fits = |pointer: Pointer| match function.registers[register].bits() {
                    32 => pointer.is_short(),
                    bits => bits == 64,
                };
                let state = match result {
                    State::Pointer(pointer) if !fits(pointer) || excluded.contains(&pointer.origin) => State::Integer,
                    _ => states[register].meet(result),
                };
                has_changed |= std::mem::replace(&mut states[register], state) != state;
            }
        }
        if !has_changed {
            return states
                .into_iter()
                .map(|state| if let State::Pointer(pointer) = state { Some(pointer) } else { None })
                .collect();
        }
    }
    vec![None; states.len()]
}

fn result(function: &Function, states: &[State], instruction: &Instruction) -> State {
    let form = &instruction.form;
    let input = |index: usize| match instruction.inputs[index].register() {
        Some(register) => states[register.0 as usize],
        None => Pointer::of(function, &[], &instruction.inputs[index]).map_or(State::Integer, State::Pointer),
    };
    let is_plain = !form.has(Mod::Sat)
        && form.types.iter().all(|ty| matches!(ty.bits(), 32 | 64) && ty.lanes() == 1 && !ty.is_float());
    match form.op {
        _ if !is_plain || instruction.outputs.first().is_none_or(|output| output.parts.len() != 1) => State::Integer,
        Op::Cvta => {
            let (variable, may_be_below) = if let State::Pointer(pointer) = input(0) {
                (pointer.variable, pointer.may_be_below)
            } else {
                (None, true)
            };
            State::Pointer(Pointer { origin: form.space, is_generic: !form.has(Mod::To), variable, may_be_below })
        }
        Op::Mov => input(0),
        Op::Cvt => match input(0) {
            State::Pointer(pointer) if !pointer.is_short() => State::Integer,
            state => state,
        },
        Op::Add if instruction.inputs[1].immediate().is_some_and(|step| step < 1 << 31) => input(0),
        Op::Add => input(0).plus(input(1)).moved(),
        Op::Sub if !matches!(input(1), State::Pointer(_)) => input(0).moved(),
        Op::Mad => input(2).moved(),
        Op::Selp => input(0).meet(input(1)),
        _ => State::Integer,
    }
}
