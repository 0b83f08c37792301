//! Writes the body of one LLVM function as text that LLVM 19 to 22 all read. It knows nothing of PTX or of any GPU.
//!
//! Methods take `&self`, so that calls can nest as the expression that they build does.

mod reuse;
mod shared;
mod value;

use std::cell::{Cell, RefCell};
use std::fmt::{self, Arguments, Display, Write};

pub use shared::{Inline, SharedFunctions};
pub use value::{F16, F32, F64, I1, I8, I16, I32, I64, IntoVal, Ty, Val};
use value::{Repr, unify};

#[derive(Clone, Copy, Debug, Default)]
pub struct Label(u32);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%b{}", self.0)
    }
}

/// It starts in the entry block.
#[derive(Default)]
pub struct Builder {
    text: RefCell<String>,
    names: Cell<u32>,
    current: Cell<Label>,
    results: RefCell<reuse::Results>,
    /// The metadata node of the debug location that instructions get.
    pub location: Cell<Option<u32>>,
}

macro_rules! binary {
    ($($name:ident)*) => {$(
        pub fn $name(&self, a: impl IntoVal, b: impl IntoVal) -> Val {
            self.binary(stringify!($name), a, b)
        }
    )*};
}

macro_rules! extremes {
    ($($name:ident)*) => {$(
        pub fn $name(&self, a: Val, b: impl IntoVal) -> Val {
            self.intrinsic(stringify!($name), &[a, b.of(a.ty)])
        }
    )*};
}

macro_rules! comparisons {
    ($($name:ident)*) => {$(
        pub fn $name(&self, a: impl IntoVal, b: impl IntoVal) -> Val {
            self.compare(concat!("icmp ", stringify!($name)), a, b)
        }
    )*};
}

/// The items with commas between them.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Builder {
    /// The blocks, without the braces around them.
    pub fn finish(self) -> String {
        format!("b0:\n{}", self.text.into_inner())
    }

    fn number(&self) -> u32 {
        self.names.set(self.names.get() + 1);
        self.names.get()
    }

    /// A name for a parameter, or for a value that is yet to be defined.
    pub fn fresh(&self, ty: Ty) -> Val {
        Val { ty, repr: Repr::Local(self.number()) }
    }

    /// Writes one instruction.
    pub fn line(&self, instruction: Arguments) {
        let text = &mut *self.text.borrow_mut();
        let written = match self.location.get() {
            Some(node) => writeln!(text, "  {instruction}, !dbg !{node}"),
            None => writeln!(text, "  {instruction}"),
        };
        written.expect("a String takes any text");
    }

    /// Writes one instruction that has a result, unless the block has that result already.
    pub fn value(&self, ty: Ty, instruction: Arguments) -> Val {
        let write = |instruction: &str| {
            let result = self.fresh(ty);
            self.line(format_args!("{result:#} = {instruction}"));
            result
        };
        let instruction = instruction.to_string();
        Val { ty, ..self.results.borrow_mut().get_or_write(instruction, write) }
    }

    /// Writes an instruction whose result is a structure, and takes that apart.
    pub fn values(&self, types: &[Ty], instruction: Arguments) -> Vec<Val> {
        let (whole, structure) = (self.value(I1, instruction), list(types));
        types
            .iter()
            .enumerate()
            .map(|(index, ty)| self.value(*ty, format_args!("extractvalue {{{structure}}} {whole:#}, {index}")))
            .collect()
    }

    // ---- arithmetic

    binary!(add sub mul udiv urem and or xor shl lshr ashr fadd fsub fmul fdiv);
    comparisons!(eq ne ult ule ugt uge slt sge);

    /// `opcode` may have flags after it.
    pub fn binary(&self, opcode: &str, a: impl IntoVal, b: impl IntoVal) -> Val {
        let (a, b) = unify(a, b);
        self.value(a.ty, format_args!("{opcode} {a}, {b:#}"))
    }

    /// `test` is as `icmp ult` or `fcmp oge`.
    pub fn compare(&self, test: &str, a: impl IntoVal, b: impl IntoVal) -> Val {
        let (a, b) = unify(a, b);
        self.value(I1.times(a.ty.lanes), format_args!("{test} {a}, {b:#}"))
    }

    pub fn select(&self, condition: Val, yes: impl IntoVal, no: impl IntoVal) -> Val {
        let (yes, no) = unify(yes, no);
        self.value(yes.ty, format_args!("select {condition}, {yes}, {no}"))
    }

    pub fn not(&self, value: Val) -> Val {
        self.xor(value, -1)
    }

    pub fn fneg(&self, value: Val) -> Val {
        self.value(value.ty, format_args!("fneg {value}"))
    }

    pub fn fabs(&self, value: Val) -> Val {
        self.intrinsic("fabs", &[value])
    }

    pub fn min(&self, a: Val, b: impl IntoVal, is_signed: bool) -> Val {
        if is_signed { self.smin(a, b) } else { self.umin(a, b) }
    }

    pub fn max(&self, a: Val, b: impl IntoVal, is_signed: bool) -> Val {
        if is_signed { self.smax(a, b) } else { self.umax(a, b) }
    }

    extremes!(smin smax umin umax);

    /// An intrinsic that is overloaded on its first argument's type, and returns that type.
    pub fn intrinsic(&self, name: &str, arguments: &[Val]) -> Val {
        self.call(arguments[0].ty, &format!("llvm.{name}.{}", arguments[0].ty.suffix()), arguments)
    }

    pub fn call(&self, ty: Ty, function: &str, arguments: &[Val]) -> Val {
        self.value(ty, format_args!("call {ty} @{function}({})", list(arguments)))
    }

    pub fn call_void(&self, function: &str, arguments: &[Val]) {
        self.line(format_args!("call void @{function}({})", list(arguments)));
    }

    // ---- conversions

    /// Does nothing if the value has the type already.
    pub fn cast(&self, opcode: &str, value: Val, ty: Ty) -> Val {
        if value.ty == ty { value } else { self.value(ty, format_args!("{opcode} {value} to {ty}")) }
    }

    pub fn bitcast(&self, value: Val, ty: Ty) -> Val {
        match value.constant() {
            Some(bits) if value.ty.lanes == ty.lanes && ty.width() <= 64 => ty.with_bits(bits),
            _ => self.cast("bitcast", value, ty),
        }
    }

    /// Any value as one integer.
    pub fn bits(&self, value: Val) -> Val {
        let ty = Ty::int(value.ty.bits());
        if value.ty.is_pointer() { self.cast("ptrtoint", value, ty) } else { self.bitcast(value, ty) }
    }

    /// Extends or truncates an integer.
    pub fn resize(&self, value: Val, ty: Ty, is_signed: bool) -> Val {
        let extension = if is_signed { "sext" } else { "zext" };
        self.cast(if ty.width() < value.ty.width() { "trunc" } else { extension }, value, ty)
    }

    /// Extends with zeros, or truncates.
    pub fn unsigned(&self, value: Val, ty: Ty) -> Val {
        self.resize(value, ty, false)
    }

    /// Extends with the sign, or truncates.
    pub fn signed(&self, value: Val, ty: Ty) -> Val {
        self.resize(value, ty, true)
    }

    /// Converts between floating-point types, to nearest.
    pub fn resize_float(&self, value: Val, ty: Ty) -> Val {
        self.cast(if ty.width() < value.ty.width() { "fptrunc" } else { "fpext" }, value, ty)
    }

    /// The bits of a value as integers of a smaller width, lowest first.
    pub fn split(&self, value: Val, width: u32) -> Vec<Val> {
        let (part, count) = (Ty::int(width), value.ty.bits() / width);
        if count == 1 {
            return vec![self.bits(value)];
        }
        if width < 16 && value.ty.lanes == 1 {
            let whole = self.bits(value);
            return (0..count).map(|index| self.unsigned(self.lshr(whole, index * width), part)).collect();
        }
        let vector = self.bitcast(value, part.times(count));
        (0..count).map(|index| self.value(part, format_args!("extractelement {vector}, i32 {index}"))).collect()
    }

    /// A vector of values of one type. One value stays as it is.
    pub fn vector(&self, parts: &[Val]) -> Val {
        let ty = parts[0].ty.times(parts.len() as u32);
        let insert =
            |vector, (index, part)| self.value(ty, format_args!("insertelement {vector}, {part}, i32 {index}"));
        if parts.len() == 1 { parts[0] } else { parts.iter().enumerate().fold(ty.undefined(), insert) }
    }

    /// The inverse of [`Self::split`].
    pub fn join(&self, parts: &[Val]) -> Val {
        let width = parts[0].ty.bits();
        if width >= 8 {
            return self.bits(self.vector(parts));
        }
        let ty = Ty::int(width * parts.len() as u32);
        (0..)
            .zip(parts)
            .fold(0.of(ty), |whole, (index, part)| self.or(whole, self.shl(self.unsigned(*part, ty), index * width)))
    }

    // ---- memory

    /// A pointer plus a signed number of bytes.
    pub fn offset(&self, pointer: Val, bytes: impl IntoVal) -> Val {
        let bytes = bytes.of(Ty::int(pointer.ty.width()));
        if bytes.constant() == Some(0) {
            pointer
        } else {
            self.value(pointer.ty, format_args!("getelementptr i8, {pointer}, {bytes}"))
        }
    }

    pub fn load(&self, ty: Ty, pointer: Val, align: u32) -> Val {
        self.value(ty, format_args!("load {ty}, {pointer}, align {align}"))
    }

    /// From memory that does not change while the kernel runs.
    pub fn load_invariant(&self, ty: Ty, pointer: Val, align: u32) -> Val {
        self.value(ty, format_args!("load {ty}, {pointer}, align {align}, !invariant.load !{{}}"))
    }

    pub fn store(&self, value: Val, pointer: Val, align: u32) {
        self.line(format_args!("store {value}, {pointer}, align {align}"));
    }

    // ---- control flow

    pub fn label(&self) -> Label {
        Label(self.number())
    }

    pub fn start(&self, label: Label) {
        writeln!(self.text.borrow_mut(), "b{}:", label.0).expect("a String takes any text");
        self.current.set(label);
        self.results.take();
    }

    pub fn jump(&self, target: Label) {
        self.line(format_args!("br label {target}"));
    }

    pub fn branch(&self, condition: Val, yes: Label, no: Label) {
        self.line(format_args!("br {condition}, label {yes}, label {no}"));
    }

    /// The condition, with the hint that it seldom holds.
    pub fn unlikely(&self, condition: Val) -> Val {
        self.intrinsic("expect", &[condition, false.of(I1)])
    }

    pub fn when(&self, condition: Val, then: impl FnOnce()) {
        self.either(condition, then, || ());
    }

    /// Returns what each side gave, with the block in which it ended.
    pub fn either<T>(&self, condition: Val, yes: impl FnOnce() -> T, no: impl FnOnce() -> T) -> [(T, Label); 2] {
        let [first, second, end] = [self.label(), self.label(), self.label()];
        let leave = |result, next| {
            let from = self.current.get();
            self.jump(end);
            self.start(next);
            (result, from)
        };
        self.branch(condition, first, second);
        self.start(first);
        [leave(yes(), second), leave(no(), end)]
    }

    /// As [`Self::select`], but only the chosen side runs.
    pub fn choose(&self, condition: Val, yes: impl FnOnce() -> Val, no: impl FnOnce() -> Val) -> Val {
        let [(yes, first), (no, second)] = self.either(condition, yes, no);
        self.value(yes.ty, format_args!("phi {} [{yes:#}, {first}], [{no:#}, {second}]", yes.ty))
    }

    /// Runs `step`, which gives the next values and whether to stop, and returns the last values.
    /// `metadata` is the node that marks the loop, if any does.
    pub fn iterate(
        &self,
        initial: &[Val],
        metadata: Option<u32>,
        step: impl FnOnce(Vec<Val>) -> (Vec<Val>, Val),
    ) -> Vec<Val> {
        let (before, [header, latch, end]) = (self.current.get(), [self.label(), self.label(), self.label()]);
        let next: Vec<_> = initial.iter().map(|value| self.fresh(value.ty)).collect();
        self.jump(header);
        self.start(header);
        let merge = |(first, next): (&Val, &Val)| {
            self.value(first.ty, format_args!("phi {} [{first:#}, {before}], [{next:#}, {latch}]", first.ty))
        };
        let (stepped, stop) = step(initial.iter().zip(&next).map(merge).collect());
        self.jump(latch);
        self.start(latch);
        for (next, stepped) in next.iter().zip(stepped) {
            self.line(format_args!("{next:#} = bitcast {stepped} to {}", next.ty));
        }
        let metadata = metadata.map(|node| format!(", !llvm.loop !{node}")).unwrap_or_default();
        self.line(format_args!("br {stop}, label {end}, label {header}{metadata}"));
        self.start(end);
        next
    }

    /// Runs `step`, which gives the next value and whether to stop, and returns the last value.
    pub fn repeat(&self, initial: Val, step: impl FnOnce(Val) -> (Val, Val)) -> Val {
        self.iterate(&[initial], None, |values| {
            let (next, stop) = step(values[0]);
            (vec![next], stop)
        })[0]
    }

    /// Folds values over the numbers from 0 to `count - 1`, in a loop that the node `metadata` marks.
    pub fn count(
        &self,
        count: u32,
        metadata: u32,
        initial: Vec<Val>,
        step: impl FnOnce(Val, Vec<Val>) -> Vec<Val>,
    ) -> Vec<Val> {
        let mut last = self.iterate(&[vec![0.of(I32)], initial].concat(), Some(metadata), |mut values| {
            let number = values.remove(0);
            ([vec![self.add(number, 1)], step(number, values)].concat(), self.eq(number, count - 1))
        });
        last.split_off(1)
    }
}
