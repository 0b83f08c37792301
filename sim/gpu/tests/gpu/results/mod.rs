//! The result of every opcode, against models written from the manual.
//!
//! A model works from the opcode's name, in wide integers and with LLVM's APFloat, and shares nothing
//! with the executor. Each case runs on random states, in both wave sizes and on both paths, and the
//! whole state is compared: registers, LDS, scratch and global memory.

mod across_lanes;
mod control;
mod division;
mod float;
mod formatted;
mod integer;
mod matrix;
mod memory;
mod modifiers;
mod page;
mod real;
mod scalar;
mod vector;

use std::rc::Rc;

use gpu::FaultKind;
use isa::{Disassembly, OpcodeInfo, WaveSize, disassemble};

use crate::assembler::assemble_all;
use crate::kernel::gfx1100;
use crate::random::Random;
use crate::state::{Runner, State};

const ROUNDS: usize = 8;

#[test]
fn every_opcode_in_wave32() {
    check(&all_cases(), WaveSize::Wave32);
}

#[test]
fn every_opcode_in_wave64() {
    check(&all_cases(), WaveSize::Wave64);
}

#[test]
fn no_opcode_lacks_a_test() {
    let wave = WaveSize::Wave32;
    let (names, sources): (Vec<_>, Vec<_>) = executed()
        .map(|opcode| (opcode.name, cases_for(&opcode).first().map_or(String::new(), |case| case.assembly.clone())))
        .unzip();
    let holds = |name: &str, mut code: &[u32]| {
        while let Disassembly::Instruction { text, words } = disassemble(gfx1100(), code, wave) {
            if text.split(' ').any(|word| word.trim_end_matches("_e32").trim_end_matches("_e64") == name) {
                return true;
            }
            code = &code[words..];
        }
        false
    };
    let untested: Vec<_> =
        names.into_iter().zip(assemble_all(&sources, wave)).filter(|(name, code)| !holds(name, code)).collect();
    assert!(untested.is_empty(), "no case runs {untested:x?}");
}

fn executed() -> impl Iterator<Item = OpcodeInfo> {
    // The sampler and ray tracing have tests of their own.
    let is_apart = |name: &str| name.starts_with("image_sample") || name.starts_with("image_bvh");
    gfx1100().opcodes().into_iter().filter(move |opcode| opcode.refusal.is_none() && !is_apart(opcode.name))
}

fn all_cases() -> Vec<Case> {
    executed().flat_map(|opcode| cases_for(&opcode)).collect()
}

fn cases_for(opcode: &OpcodeInfo) -> Vec<Case> {
    let families = [
        control::cases,
        scalar::cases,
        across_lanes::cases,
        matrix::cases,
        formatted::cases,
        memory::cases,
        vector::cases,
    ];
    families.into_iter().find_map(|family| family(opcode)).unwrap_or_default()
}

type Prepare = Rc<dyn Fn(&mut State, &mut Random)>;

/// A few instructions, and what they do to a state.
#[derive(Clone)]
pub struct Case {
    assembly: String,
    /// Turns a random state into one that suits the instructions.
    prepare: Prepare,
    model: Rc<dyn Fn(&mut State)>,
    /// The width of the float in v4, and by how many units in the last place it may miss.
    tolerance: Option<(u32, u128)>,
    only_in: Option<WaveSize>,
    fault: Option<FaultKind>,
}

impl Case {
    fn new(assembly: impl Into<String>, model: impl Fn(&mut State) + 'static) -> Self {
        let (prepare, model) = (Rc::new(|_: &mut State, _: &mut Random| {}), Rc::new(model));
        Self { assembly: assembly.into(), prepare, model, tolerance: None, only_in: None, fault: None }
    }

    /// Adds a step of preparation.
    fn given(self, step: impl Fn(&mut State, &mut Random) + 'static) -> Self {
        let earlier = self.prepare.clone();
        let prepare = Rc::new(move |state: &mut State, random: &mut Random| {
            earlier(state, random);
            step(state, random);
        });
        Self { prepare, ..self }
    }

    fn only_in(self, wave: WaveSize) -> Self {
        Self { only_in: Some(wave), ..self }
    }

    /// What is wrong with `got`, if anything.
    fn judge(&self, got: Result<State, FaultKind>, wanted: &State) -> Option<String> {
        let mut got = match got {
            Ok(got) if self.fault.is_none() => got,
            Ok(_) => return Some("no fault".into()),
            Err(fault) => return (Some(&fault) != self.fault.as_ref()).then(|| fault.to_string()),
        };
        if let Some((bits, ulps)) = self.tolerance {
            for lane in wanted.active() {
                let (value, ideal) = (got.get(4, lane, bits), wanted.get(4, lane, bits));
                if value.abs_diff(ideal) <= ulps && real::Real::new(bits, ideal as i128).value().is_finite() {
                    got.set(4, lane, bits, ideal);
                }
            }
        }
        got.difference(wanted)
    }
}

fn check(cases: &[Case], wave: WaveSize) {
    let cases: Vec<_> = cases.iter().filter(|case| case.only_in.is_none_or(|only| only == wave)).collect();
    let codes = assemble_all(&cases.iter().map(|case| &case.assembly).collect::<Vec<_>>(), wave);
    let (runner, mut random) = (Runner::new(wave), Random(3));
    let mut failures = Vec::new();
    for (case, code) in cases.iter().zip(codes) {
        let kernel = runner.load(&code);
        failures.extend((0..ROUNDS).find_map(|_| {
            let mut state = runner.random_state(&kernel, &mut random);
            (case.prepare)(&mut state, &mut random);
            let results = runner.run(&kernel, &state);
            let mode = state.mode;
            (case.model)(&mut state);
            let wrong = results.into_iter().find_map(|got| case.judge(got, &state))?;
            Some(format!("{} (mode {mode:#x}): {wrong}", case.assembly))
        }));
    }
    assert!(failures.is_empty(), "{} of {} cases fail:\n{}", failures.len(), cases.len(), failures.join("\n"));
}

fn check_in_both_sizes(cases: &[Case]) {
    check(cases, WaveSize::Wave32);
    check(cases, WaveSize::Wave64);
}

/// An operand's type, as the end of a name gives it.
#[derive(Clone, Copy, PartialEq)]
struct Kind {
    /// `i`, `u`, `b` or `f`.
    letter: char,
    bits: u32,
}

impl Kind {
    fn parse(text: &str) -> Option<Self> {
        let letter = text.chars().next().filter(|letter| "iubf".contains(*letter))?;
        Some(Self { letter, bits: text[1..].parse().ok()? })
    }

    /// The number that the low bits stand for. A float stays as its bits.
    fn read(self, raw: impl TryInto<u128>) -> i128 {
        let (raw, modulus) = (raw.try_into().ok().unwrap(), 1 << self.bits);
        let value = (raw % modulus as u128) as i128;
        if self.letter == 'i' && 2 * value >= modulus { value - modulus } else { value }
    }

    fn saturate(self, value: i128) -> i128 {
        let least = if self.letter == 'i' { -(1 << (self.bits - 1)) } else { 0 };
        value.clamp(least, least + (1 << self.bits) - 1)
    }

    /// A value that is often at an edge.
    fn draw(self, random: &mut Random) -> u128 {
        if self.letter == 'f' {
            return real::draw(self.bits, random);
        }
        let any = u128::from(random.word()) << 32 | u128::from(random.word());
        let top = 1u128 << (self.bits - 1);
        let choices = [0, 1, any % 70, top - 1, top, 2 * top - 1, 2 * top - 1 - any % 70, any >> (any % 64), any, any];
        random.pick(&choices) % (2 * top)
    }
}

/// The bits of `value` from `low`, as an unsigned number.
fn field(value: i128, low: i128, count: i128) -> i128 {
    (value >> low).rem_euclid(1 << count)
}

/// The same as a signed number.
fn signed_field(value: i128, low: i128, count: i128) -> i128 {
    let bits = field(value, low, count);
    if 2 * bits >= 1 << count { bits - (1 << count) } else { bits }
}

/// How many of `positions` pass until `value` has a bit equal to `wanted`, or -1.
fn search(value: i128, positions: impl Iterator<Item = i128>, wanted: i128) -> i128 {
    positions.into_iter().position(|at| field(value, at, 1) == wanted).map_or(-1, |count| count as i128)
}

fn ones(value: i128, bits: i128) -> i128 {
    (0..bits).map(|at| field(value, at, 1)).sum()
}

/// The number whose bit `n` is `bit(n)`.
fn from_bits(count: i128, bit: impl Fn(i128) -> bool) -> i128 {
    (0..count).map(|at| i128::from(bit(at)) << at).sum()
}
