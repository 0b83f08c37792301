//! Writes the kernel for an expression. Addresses, sizes, strides and constants are parameters, so the text depends
//! only on the expression's form and types.

use std::fmt::Write;

use shim::prelude::*;

use crate::{Axis, Binary, Expression, Unary, View};

pub const NAME: &CStr = c"zluda_elementwise";

pub struct Kernel {
    pub text: String,
    pub parameters: Vec<u64>,
}

struct Writer {
    body: String,
    registers: usize,
    parameters: Vec<u64>,
    /// The type of the arithmetic.
    float: &'static str,
    /// This thread's place along each axis, as a register, with the axis.
    places: Vec<(String, Axis)>,
}

impl Kernel {
    pub fn new(count: u64, axes: &[Axis], target: &View, expression: &Expression) -> Result<Self> {
        let float = if matches!(target.element, CUDA_R_64F | CUDA_R_32I) { "f64" } else { "f32" };
        let mut writer =
            Writer { body: String::new(), registers: 0, parameters: Vec::new(), float, places: Vec::new() };
        writer.find_place(count, axes);
        let value = writer.evaluate(expression)?;
        writer.store(target, &value)?;
        let (name, size) = (NAME.to_string_lossy(), size_of_val(writer.parameters.as_slice()));
        let head = ".version 7.8\n.target sm_80\n.address_size 64";
        let text =
            format!("{head}\n.visible .entry {name}(.param .align 8 .b8 words[{size}]) {{\n{}ret;\n}}\n", writer.body);
        Ok(Self { text, parameters: writer.parameters })
    }
}

impl Writer {
    /// Adds an instruction whose result goes to a new register of the type, and gives that register.
    fn compute(&mut self, kind: &str, opcode: &str, operands: &[&str]) -> String {
        self.registers += 1;
        let result = format!("%r{}", self.registers);
        let _ = writeln!(self.body, ".reg .{kind} {result}; {opcode} {result}, {};", operands.join(", "));
        result
    }

    /// An instruction whose operands and result all have the type.
    fn operate(&mut self, kind: &str, operation: &str, operands: &[&str]) -> String {
        self.compute(kind, &format!("{operation}.{kind}"), operands)
    }

    fn parameter(&mut self, kind: &str, bits: u64) -> String {
        let place = format!("[words+{}]", size_of_val(self.parameters.as_slice()));
        self.parameters.push(bits);
        self.operate(kind, "ld.param", &[&place])
    }

    fn constant(&mut self, value: f64) -> String {
        let bits = if self.float == "f64" { value.to_bits() } else { (value as f32).to_bits().into() };
        self.parameter(self.float, bits)
    }

    fn find_place(&mut self, count: u64, axes: &[Axis]) {
        let [block, size, thread] =
            ["%ctaid.x", "%ntid.x", "%tid.x"].map(|special| self.operate("u32", "mov", &[special]));
        let thread = self.compute("u64", "cvt.u64.u32", &[&thread]);
        let mut rest = self.compute("u64", "mad.wide.u32", &[&block, &size, &thread]);
        let limit = self.parameter("u64", count);
        let is_past = self.compute("pred", "setp.ge.u64", &[&rest, &limit]);
        let _ = writeln!(self.body, "@{is_past} ret;");
        // A GPU divides 32-bit numbers several times faster.
        let index = if count <= u32::MAX.into() { "u32" } else { "u64" };
        rest = self.compute(index, &format!("cvt.{index}.u64"), &[&rest]);
        for (position, &axis) in axes.iter().enumerate() {
            let mut place = rest.clone();
            if position + 1 < axes.len() {
                let size = self.parameter(index, axis.size as u64);
                place = self.operate(index, "rem", &[&rest, &size]);
                rest = self.operate(index, "div", &[&rest, &size]);
            }
            let place = self.compute("s64", &format!("cvt.s64.{index}"), &[&place]);
            self.places.push((place, axis));
        }
    }

    /// This thread's element of the view, as an operand.
    fn element(&mut self, view: &View) -> Result<String> {
        let mut address = self.parameter("s64", view.address.address());
        for (place, axis) in self.places.clone() {
            let stride = self.parameter("s64", (view.strides[axis.strides_of] * view.element.size()?) as u64);
            address = self.operate("s64", "mad.lo", &[&place, &stride, &address]);
        }
        Ok(format!("[{address}]"))
    }

    fn evaluate(&mut self, expression: &Expression) -> Result<String> {
        Ok(match expression {
            Expression::Constant(value) => self.constant(*value),
            Expression::Load(view) => self.load(view)?,
            Expression::Unary(function, operand) => {
                let operand = self.evaluate(operand)?;
                match function {
                    Unary::Sqrt => self.operate(self.float, "sqrt.rn", &[&operand]),
                    Unary::Gelu => self.gelu(&operand),
                }
            }
            Expression::Binary(function, left, right) => {
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                let operands = [left.as_str(), &right];
                match function {
                    Binary::Add => self.operate(self.float, "add", &operands),
                    Binary::Mul => self.operate(self.float, "mul", &operands),
                    Binary::Min => self.operate(self.float, "min", &operands),
                    Binary::Max => self.operate(self.float, "max", &operands),
                    Binary::MinOrNan => self.keeping_nan("min", &operands),
                    Binary::MaxOrNan => self.keeping_nan("max", &operands),
                }
            }
        })
    }

    /// PTX has no `.NaN` for doubles. The sum of the operands is the NaN.
    fn keeping_nan(&mut self, operation: &str, operands: &[&str]) -> String {
        let has_nan = self.compute("pred", &format!("setp.nan.{}", self.float), operands);
        let (sum, result) = (self.operate(self.float, "add", operands), self.operate(self.float, operation, operands));
        self.operate(self.float, "selp", &[&sum, &result, &has_nan])
    }

    /// `x / 2 * (1 + tanh(u))` is `x / (1 + 2^(-2 log2(e) u))`, where `u` is `sqrt(2 / pi) * (x + 0.044715 x^3)`.
    fn gelu(&mut self, x: &str) -> String {
        use std::f64::consts::{FRAC_2_PI, LOG2_E};
        let (float, scale) = (self.float, -2.0 * LOG2_E * FRAC_2_PI.sqrt());
        let [cubic, linear, one] = [0.044715 * scale, scale, 1.0].map(|value| self.constant(value));
        let square = self.operate(float, "mul", &[x, x]);
        let factor = self.operate(float, "fma.rn", &[&square, &cubic, &linear]);
        let exponent = self.operate(float, "mul", &[&factor, x]);
        let exponent = self.convert("f32", float, &exponent);
        let power = self.operate("f32", "ex2.approx", &[&exponent]);
        let power = self.convert(float, "f32", &power);
        let divisor = self.operate(float, "add", &[&power, &one]);
        self.operate(float, "div.rn", &[x, &divisor])
    }

    fn load(&mut self, view: &View) -> Result<String> {
        let (kind, element) = (name_of(view.element)?, self.element(view)?);
        let value = self.compute(register_for(kind), &format!("ld.global.{}", memory_for(kind)), &[&element]);
        Ok(self.convert(self.float, kind, &value))
    }

    fn store(&mut self, view: &View, value: &str) -> Result {
        let (kind, element) = (name_of(view.element)?, self.element(view)?);
        let value = self.convert(kind, self.float, value);
        let _ = writeln!(self.body, "st.global.{} {element}, {value};", memory_for(kind));
        Ok(())
    }

    /// It rounds to nearest, and an integer saturates.
    fn convert(&mut self, to: &str, from: &str, value: &str) -> String {
        let rounding = match (to, from) {
            _ if to == from => return value.into(),
            ("f64", "bf16") => {
                let value = self.convert("f32", from, value);
                return self.convert(to, "f32", &value);
            }
            ("f64", "f32" | "f16") | ("f32", "f16" | "bf16") => "",
            ("s8" | "u8" | "s32", _) => ".rni",
            _ => ".rn",
        };
        self.compute(register_for(to), &format!("cvt{rounding}.{to}.{from}"), &[value])
    }
}

fn name_of(element: cudaDataType) -> Result<&'static str> {
    Ok(match element {
        CUDA_R_16F => "f16",
        CUDA_R_16BF => "bf16",
        CUDA_R_32F => "f32",
        CUDA_R_64F => "f64",
        CUDA_R_8I => "s8",
        CUDA_R_8U => "u8",
        CUDA_R_32I => "s32",
        other => return Err(other.refusal()),
    })
}

fn memory_for(kind: &str) -> &str {
    if matches!(kind, "f16" | "bf16") { "b16" } else { kind }
}

fn register_for(kind: &str) -> &str {
    if matches!(kind, "s8" | "u8") { "b16" } else { memory_for(kind) }
}
