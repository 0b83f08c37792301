//! Comparisons, classification and selection.

use super::Emitter;
use super::bits::combine;
use super::format::Format;
use crate::ir::{Form, Instruction, Mod, Op, Type};
use crate::llvm::{Builder, F32, I1, I32, IntoVal, Ty, Val};

/// Each test, with LLVM's name for it on floats, on signed integers and on unsigned ones.
const TESTS: [(Mod, [&str; 3]); 18] = [
    (Mod::Eq, ["oeq", "eq", "eq"]),
    (Mod::Ne, ["one", "ne", "ne"]),
    (Mod::Lt, ["olt", "slt", "ult"]),
    (Mod::Le, ["ole", "sle", "ule"]),
    (Mod::Gt, ["ogt", "sgt", "ugt"]),
    (Mod::Ge, ["oge", "sge", "uge"]),
    (Mod::Lo, ["", "slt", "ult"]),
    (Mod::Ls, ["", "sle", "ule"]),
    (Mod::Hi, ["", "sgt", "ugt"]),
    (Mod::Hs, ["", "sge", "uge"]),
    (Mod::Equ, ["ueq", "", ""]),
    (Mod::Neu, ["une", "", ""]),
    (Mod::Ltu, ["ult", "", ""]),
    (Mod::Leu, ["ule", "", ""]),
    (Mod::Gtu, ["ugt", "", ""]),
    (Mod::Geu, ["uge", "", ""]),
    (Mod::Num, ["ord", "", ""]),
    (Mod::Nan, ["uno", "", ""]),
];

fn names(form: &Form) -> [&'static str; 3] {
    TESTS.iter().find(|test| form.has(test.0)).expect("a comparison has a test").1
}

pub fn compare_integers(b: &Builder, form: &Form, x: Val, y: Val, is_signed: bool) -> Val {
    b.compare(&format!("icmp {}", names(form)[if is_signed { 1 } else { 2 }]), x, y)
}

/// The result of the test for each lane of the first two inputs.
fn tests(e: &Emitter, i: &Instruction) -> Vec<Val> {
    let (form, ty) = (&*i.form, i.inputs[0].ty);
    let [a, b] = e.inputs(i).map(|input| e.split(input, ty.element().bits()));
    let float = |bits| e.flush_input(form, Format::of(ty).value(e, bits));
    let test = |(a, b)| match ty.is_float() {
        true => e.compare(&format!("fcmp {}", names(form)[0]), float(a), float(b)),
        false => compare_integers(e, form, a, b, ty.is_signed()),
    };
    a.into_iter().zip(b).map(test).collect()
}

fn combined(e: &Emitter, i: &Instruction, test: Val) -> Val {
    i.form
        .which(&[Mod::And, Mod::Or, Mod::Xor])
        .map_or(test, |operation| combine(e, operation, test, e.read(&i.inputs[2])))
}

/// `setp`. The second output is for the upper lane of a packed type, and otherwise for the opposite test.
pub fn set_predicates(e: &Emitter, i: &Instruction) {
    let mut tests = tests(e, i);
    if tests.len() == 1 && i.outputs[1].is_present() {
        tests.push(e.not(tests[0]));
    }
    let results: Vec<_> = tests.into_iter().map(|test| combined(e, i, test)).collect();
    for (output, result) in i.outputs.iter().zip(results) {
        e.write(output, result);
    }
}

pub fn set(e: &Emitter, i: &Instruction) -> Val {
    let (ty, tests) = (i.form.ty(), tests(e, i));
    let truth =
        Ty::int(ty.bits() / tests.len() as u32).with_bits(if ty.is_float() { Format::of(ty).one() } else { u64::MAX });
    e.join(&tests.into_iter().map(|test| e.select(combined(e, i, test), truth, 0)).collect::<Vec<_>>())
}

/// `selp` and `slct`
pub fn select(e: &Emitter, i: &Instruction) -> Val {
    let [a, b, chooser] = e.inputs(i);
    let condition = match (i.form.op, i.inputs[2].ty) {
        (Op::Selp, _) => chooser,
        (_, Type::F32) => e.compare("fcmp oge", e.flush_input(&i.form, e.bitcast(chooser, F32)), 0.0),
        _ => e.sge(chooser, 0),
    };
    // LLVM knows the idioms of floats, such as a minimum, only when it sees floats.
    let ty = if i.form.ty().is_float() { Ty::float(a.ty.width()) } else { a.ty };
    e.select(condition, e.bitcast(a, ty), e.bitcast(b, ty))
}

/// `testp`, for which zero is normal.
pub fn classify(e: &Emitter, i: &Instruction) -> Val {
    const NAN: u32 = 0x003;
    const INFINITE: u32 = 0x204;
    const SUBNORMAL: u32 = 0x090;
    const NORMAL: u32 = 0x168;
    let classes = match i.form.modifiers[0] {
        Mod::Finite => NORMAL | SUBNORMAL,
        Mod::Infinite => INFINITE,
        Mod::Number => NORMAL | SUBNORMAL | INFINITE,
        Mod::NotANumber => NAN,
        Mod::Normal => NORMAL,
        _ => SUBNORMAL,
    };
    let x = Format::of(i.form.ty()).value(e, e.read(&i.inputs[0]));
    e.call(I1, &format!("llvm.is.fpclass.{}", x.ty.suffix()), &[x, classes.of(I32)])
}
