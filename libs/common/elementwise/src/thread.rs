//! Writes what one thread does as PTX: its parameters, its accesses to memory, and its branches.

use std::cell::RefCell;
use std::fmt::{self, Display, Write};

use shim::prelude::*;

use crate::{Flag, Int, Real, View};

pub const NAME: &CStr = c"zluda_elementwise";

/// The type of a kernel's arithmetic, whatever its arrays hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Single,
    Double,
}

pub struct Kernel {
    pub text: String,
    pub parameters: Vec<u64>,
}

pub struct Thread {
    pub(crate) precision: Precision,
    written: RefCell<Written>,
}

#[derive(Default)]
struct Written {
    body: String,
    /// How many registers and labels there are.
    names: u32,
    parameters: Vec<u64>,
    /// A type that no array can have.
    refused: Option<cudaDataType>,
}

#[derive(Clone, Copy)]
pub(crate) struct Register(u32);

impl Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%r{}", self.0)
    }
}

impl Precision {
    /// The least that holds every value of a type.
    pub fn of(element: cudaDataType) -> Self {
        if matches!(element, CUDA_R_64F | CUDA_R_32I | CUDA_R_64I) { Self::Double } else { Self::Single }
    }

    pub fn element(self) -> cudaDataType {
        if self == Self::Double { CUDA_R_64F } else { CUDA_R_32F }
    }

    pub(crate) fn name(self) -> &'static str {
        if self == Self::Double { "f64" } else { "f32" }
    }

    fn bits(self, value: f64) -> u64 {
        if self == Self::Double { value.to_bits() } else { (value as f32).to_bits().into() }
    }
}

impl Thread {
    pub(crate) fn new(precision: Precision) -> Self {
        Self { precision, written: RefCell::default() }
    }

    pub(crate) fn finish(self) -> Result<Kernel> {
        let Written { body, parameters, refused, .. } = self.written.into_inner();
        let (name, size) = (NAME.to_string_lossy(), size_of_val(parameters.as_slice()));
        let head = ".version 8.1\n.target sm_89\n.address_size 64";
        let text = format!("{head}\n.visible .entry {name}(.param .align 8 .b8 words[{size}]) {{\n{body}ret;\n}}\n");
        refused.map_or(Ok(Kernel { text, parameters }), |element| Err(element.refusal()))
    }

    pub(crate) fn line(&self, line: fmt::Arguments) {
        let _ = writeln!(self.written.borrow_mut().body, "{line}");
    }

    fn new_name(&self) -> u32 {
        let names = &mut self.written.borrow_mut().names;
        *names += 1;
        *names
    }

    /// Adds an instruction whose result goes to a new register of the type, and gives that register.
    pub(crate) fn compute(&self, kind: &str, opcode: impl Display, operands: fmt::Arguments) -> Register {
        let result = Register(self.new_name());
        self.line(format_args!(".reg .{kind} {result}; {opcode} {result}, {operands};"));
        result
    }

    /// An instruction whose operands and result all have the type.
    pub(crate) fn operate(&self, kind: &str, operation: &str, operands: fmt::Arguments) -> Register {
        self.compute(kind, format_args!("{operation}.{kind}"), operands)
    }

    pub(crate) fn parameter(&self, kind: &str, bits: u64) -> Register {
        let offset = size_of_val(self.written.borrow().parameters.as_slice());
        self.written.borrow_mut().parameters.push(bits);
        self.operate(kind, "ld.param", format_args!("[words+{offset}]"))
    }

    pub fn int(&self, value: i64) -> Int<'_> {
        Int(self, self.parameter("s64", value as u64))
    }

    pub fn real(&self, value: f64) -> Real<'_> {
        Real(self, self.parameter(self.precision.name(), self.precision.bits(value)))
    }

    /// A number that is the same in every launch, and so part of the text.
    pub fn literal(&self, value: f64) -> Real<'_> {
        let (kind, bits) = (self.precision.name(), self.precision.bits(value));
        let (prefix, digits) = if self.precision == Precision::Double { ("0d", 16) } else { ("0f", 8) };
        Real(self, self.operate(kind, "mov", format_args!("{prefix}{bits:0digits$X}")))
    }

    /// Its number in the grid. It ends unless that is less than `count`.
    pub(crate) fn number(&self, count: i64) -> Int<'_> {
        let [block, size, thread] =
            ["%ctaid.x", "%ntid.x", "%tid.x"].map(|special| self.operate("u32", "mov", format_args!("{special}")));
        let thread = self.convert("u64", "u32", thread);
        let number = Int(self, self.compute("s64", "mad.wide.u32", format_args!("{block}, {size}, {thread}")));
        self.line(format_args!("@!{} ret;", number.lt(count).1));
        number
    }

    pub fn when(&self, condition: Flag, work: impl FnOnce()) {
        let end = self.new_name();
        self.line(format_args!("@!{} bra L{end};", condition.1));
        work();
        self.line(format_args!("L{end}:"));
    }

    /// `value` is computed only if the condition holds.
    pub fn if_else<'t>(&'t self, condition: Flag, value: impl FnOnce() -> Real<'t>, otherwise: f64) -> Real<'t> {
        let result = self.literal(otherwise);
        self.when(condition, || result.set(value()));
        result
    }

    /// Does `work` for `start`, `start + step` and so on, below `end`.
    pub fn repeat<'t>(&'t self, start: Int<'t>, end: Int<'t>, step: i64, work: impl FnOnce(Int<'t>)) {
        let (counter, top) = (start.copy(), self.new_name());
        self.line(format_args!("L{top}:"));
        self.when(counter.lt(end), || {
            work(counter);
            counter.set(counter + step);
            self.line(format_args!("bra L{top};"));
        });
    }

    /// Does `work` for every index within `shape`, in order.
    pub fn repeat_over<'t>(&'t self, shape: &[i64], work: impl FnOnce(&[Int<'t>])) {
        self.repeat(self.int(0), self.int(shape.iter().product()), 1, |number| work(&number.split(shape)));
    }

    /// Waits for the whole block, and sees what it has stored.
    pub fn barrier(&self) {
        self.line(format_args!("bar.sync 0;"));
    }

    pub fn load(&self, view: &View, index: &[Int]) -> Real<'_> {
        Real(self, self.load_as(self.precision.name(), view, index))
    }

    pub fn load_int(&self, view: &View, index: &[Int]) -> Int<'_> {
        Int(self, self.load_as("s64", view, index))
    }

    /// It rounds to nearest. Integers and 8-bit floats saturate.
    pub fn store(&self, view: &View, index: &[Int], value: Real) {
        self.write("st.global", view, index, self.precision.name(), value.1);
    }

    pub fn store_int(&self, view: &View, index: &[Int], value: Int) {
        self.write("st.global", view, index, "s64", value.1);
    }

    /// For an array of floats or doubles. The order of the additions is not defined.
    pub fn add_atomically(&self, view: &View, index: &[Int], value: Real) {
        self.write("red.global.add", view, index, self.precision.name(), value.1);
    }

    fn load_as(&self, wanted: &str, view: &View, index: &[Int]) -> Register {
        let (kind, address) = self.element(view, index);
        let opcode = format_args!("ld.global.{}", memory_for(kind));
        self.convert(wanted, kind, self.compute(register_for(kind), opcode, format_args!("[{address}]")))
    }

    fn write(&self, opcode: &str, view: &View, index: &[Int], given: &str, value: Register) {
        let (kind, address) = self.element(view, index);
        let value = self.convert(kind, given, value);
        self.line(format_args!("{opcode}.{} [{address}], {value};", memory_for(kind)));
    }

    /// Its type, and its address. The index may leave out the last axes.
    fn element(&self, view: &View, index: &[Int]) -> (&'static str, Register) {
        let (kind, size) = name_of(view.element).zip(view.element.size().ok()).unwrap_or_else(|| {
            self.written.borrow_mut().refused = Some(view.element);
            ("u8", 1)
        });
        let step = |address: Register, (place, stride): (&Int, &i64)| {
            self.operate("s64", "mad.lo", format_args!("{}, {}, {address}", place.1, self.int(stride * size).1))
        };
        (kind, index.iter().zip(&view.strides).fold(self.parameter("s64", view.address.address()), step))
    }

    pub(crate) fn convert(&self, to: &str, from: &str, value: Register) -> Register {
        let is_integer = |kind: &str| kind.starts_with(['s', 'u']);
        let rounding = match (to, from) {
            _ if to == from => return value,
            ("f64", "bf16") | ("e4m3" | "e5m2", "f64") => {
                return self.convert(to, "f32", self.convert("f32", from, value));
            }
            ("e4m3" | "e5m2", _) => {
                return self.compute(
                    "b16",
                    format_args!("cvt.rn.satfinite.{to}x2.f32"),
                    format_args!("{value}, {value}"),
                );
            }
            (_, "e4m3" | "e5m2") => {
                let pair = self.compute("b32", format_args!("cvt.rn.f16x2.{from}x2"), format_args!("{value}"));
                return self.convert(to, "f16", self.convert("u16", "u32", pair));
            }
            ("f64", "f32" | "f16") | ("f32", "f16" | "bf16") => "",
            _ if is_integer(to) && is_integer(from) => "",
            _ if is_integer(to) => ".rni",
            _ => ".rn",
        };
        self.compute(register_for(to), format_args!("cvt{rounding}.{to}.{from}"), format_args!("{value}"))
    }
}

fn name_of(element: cudaDataType) -> Option<&'static str> {
    Some(match element {
        CUDA_R_8F_E4M3 => "e4m3",
        CUDA_R_8F_E5M2 => "e5m2",
        CUDA_R_16F => "f16",
        CUDA_R_16BF => "bf16",
        CUDA_R_32F => "f32",
        CUDA_R_64F => "f64",
        CUDA_R_8I => "s8",
        CUDA_R_8U => "u8",
        CUDA_R_32I => "s32",
        CUDA_R_64I => "s64",
        _ => return None,
    })
}

fn memory_for(kind: &str) -> &str {
    match kind {
        "f16" | "bf16" | "u16" => "b16",
        "e4m3" | "e5m2" => "u8",
        _ => kind,
    }
}

fn register_for(kind: &str) -> &str {
    if matches!(memory_for(kind), "s8" | "u8") { "b16" } else { memory_for(kind) }
}
