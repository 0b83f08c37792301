//! Turns the model of one lane into cases for the ways in which its opcode is written.
//!
//! The sources are v8, v12 and v16, the result goes to v4, and masks are in VCC.

use std::rc::Rc;

use isa::{OpcodeInfo, WaveSize};

use super::memory::vgprs;
use super::real::Real;
use super::{Case, Kind, float, integer};
use crate::random::Random;
use crate::state::State;

/// What one lane sees.
#[derive(Clone, Copy)]
pub struct Lane {
    pub a: i128,
    pub b: i128,
    pub c: i128,
    pub vcc: i128,
    pub id: i128,
    pub mode: u32,
}

type Function = Rc<dyn Fn(Lane) -> (i128, bool)>;

/// The model of one lane.
#[derive(Clone)]
pub struct Model {
    pub result: Option<Kind>,
    pub sources: Vec<Kind>,
    /// Gives the result, of which the low bits count, and the flag.
    pub function: Function,
    pub has_flag: bool,
    /// Whether the assembly names VCC as a source.
    pub names_vcc: bool,
    /// Whether the clamp bit saturates an integer result.
    pub saturates: bool,
    /// Whether the denormal mode applies to the sources, and to the result.
    pub flushes: (bool, bool),
    pub ulps: u128,
}

impl Model {
    /// `signature` has the result's type and then the sources'. `-` is no result.
    pub fn flagged(signature: &str, function: impl Fn(Lane) -> (i128, bool) + 'static) -> Self {
        let mut kinds = signature.split(' ').map(Kind::parse);
        let (result, sources) = (kinds.next().unwrap(), kinds.map(Option::unwrap).collect());
        let function = Rc::new(function);
        Self {
            result,
            sources,
            function,
            has_flag: true,
            names_vcc: false,
            saturates: false,
            flushes: (true, true),
            ulps: 0,
        }
    }

    pub fn new(signature: &str, function: impl Fn(Lane) -> i128 + 'static) -> Self {
        Self { has_flag: false, ..Self::flagged(signature, move |lane| (function(lane), false)) }
    }

    pub fn saturating(self) -> Self {
        Self { saturates: true, ..self }
    }

    /// One lane's result from the bits of its sources.
    pub fn evaluate(&self, raw: [u128; 3], state: &State, lane: usize, clamps: bool) -> (u128, bool) {
        let mode = state.mode;
        let [a, b, c] = [0, 1, 2].map(|at| match self.sources.get(at) {
            Some(kind) if kind.letter == 'f' && self.flushes.0 => {
                Real::new(kind.bits, kind.read(raw[at])).as_input(mode).raw as i128
            }
            Some(kind) => kind.read(raw[at]),
            None => 0,
        });
        let (value, flag) =
            (self.function)(Lane { a, b, c, vcc: (state.vcc >> lane & 1).into(), id: lane as i128, mode });
        let value = match self.result {
            Some(kind) if kind.letter == 'f' && self.flushes.1 => {
                Real::new(kind.bits, value).as_result(mode).raw as i128
            }
            Some(kind) if clamps => kind.saturate(value),
            _ => value,
        };
        (value as u128, flag)
    }

    /// Fills the sources with values of their types, and varies the mode if any is a float.
    pub fn prepare(&self, state: &mut State, random: &mut Random) {
        for lane in 0..state.lanes {
            for (vgpr, kind) in [8, 12, 16].into_iter().zip(&self.sources) {
                let is_like_first = *kind == self.sources[0] && random.word().is_multiple_of(8);
                let value = if is_like_first { state.get(8, lane, kind.bits) } else { kind.draw(random) };
                state.set(vgpr, lane, kind.bits, value);
            }
        }
        let has_float = self.sources.iter().chain(&self.result).any(|kind| kind.letter == 'f');
        if has_float && random.word().is_multiple_of(2) {
            state.mode = random.word() % 0x400;
        }
    }

    /// The lanes' results for these source registers go to v4, and their flags to VCC.
    fn apply(&self, state: &mut State, sources: [Source; 3], clamps: bool) {
        let mut flags = 0;
        for lane in state.active() {
            let raw = sources.map(|source| match source {
                Source::Vgpr(vgpr) => state.get(vgpr, lane, 64),
                Source::Constant(value) => value,
            });
            let (value, flag) = self.evaluate(raw, state, lane, clamps);
            flags |= u64::from(flag) << lane;
            if let Some(kind) = self.result {
                state.set(4, lane, kind.bits, value);
            }
        }
        if self.has_flag {
            state.vcc = flags;
        }
    }

    /// A case for `assembly`, which reads `sources`.
    fn case(&self, assembly: String, sources: [Source; 3], clamps: bool) -> Case {
        let (model, inputs) = (self.clone(), self.clone());
        let case = Case::new(assembly, move |state| model.apply(state, sources, clamps));
        let tolerance = self.result.filter(|_| self.ulps > 0).map(|kind| (kind.bits, self.ulps));
        Case { tolerance, ..case.given(move |state, random| inputs.prepare(state, random)) }
    }

    fn operands(&self) -> String {
        let result = self.result.map(|kind| vgprs(4, kind.bits));
        let sources = [8, 12, 16].into_iter().zip(&self.sources).map(|(vgpr, kind)| vgprs(vgpr, kind.bits));
        let vcc = |is_named: bool| is_named.then(|| "$vcc".to_owned());
        result
            .into_iter()
            .chain(vcc(self.has_flag))
            .chain(sources)
            .chain(vcc(self.names_vcc))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

#[derive(Clone, Copy)]
enum Source {
    Vgpr(usize),
    Constant(u128),
}

const USUAL: [Source; 3] = [Source::Vgpr(8), Source::Vgpr(12), Source::Vgpr(16)];

/// `name` lacks its `v_`.
pub fn model(name: &str) -> Option<Model> {
    integer::model(name).or_else(|| float::model(name))
}

pub fn cases(opcode: &OpcodeInfo) -> Option<Vec<Case>> {
    let name = opcode.name.strip_prefix("v_")?;
    if let Some(single) = name.strip_prefix("dual_") {
        return dual(single);
    }
    if let Some(case) = with_implied_source(name, opcode.name) {
        return Some(vec![case]);
    }
    if let Some(half) = name.strip_prefix("pk_") {
        return packed(opcode.name, half);
    }
    if let Some(predicate) = name.strip_prefix("cmpx_") {
        let model = model(&format!("cmp_{predicate}"))?;
        let case = model.case(format!("v_{name} {}", model.operands().replace("$vcc, ", "")), USUAL, false);
        let compare = case.model.clone();
        let model = Rc::new(move |state: &mut State| {
            let vcc = state.vcc;
            compare(state);
            (state.exec, state.vcc) = (state.vcc, vcc);
        });
        return Some(vec![Case { model, ..case }]);
    }

    let model = model(name)?;
    let operands = model.operands();
    let mut cases = vec![model.case(format!("v_{name} {operands}"), USUAL, false)];
    if matches!(&opcode.format[..], "VOP1" | "VOP2" | "VOPC") {
        cases.push(model.case(format!("v_{name}_e64 {operands}"), USUAL, false));
    }
    if model.saturates {
        cases.push(model.case(format!("v_{name} {operands} clamp"), USUAL, true));
    }
    Some(cases)
}

/// The opcodes that add to their destination or have a literal. `written` is the full name.
fn with_implied_source(name: &str, written: &str) -> Option<Case> {
    let (stem, rest) = name.split_once('_')?;
    let literal = if rest == "f16" { 0x4248 } else { 0x4049_0fdb };
    let [a, b, _] = USUAL;
    let (operands, sources) = match stem {
        "fmac" | "dot2acc" => ("v8, v12".into(), [a, b, Source::Vgpr(4)]),
        "fmamk" => (format!("v8, {literal:#x}, v12"), [a, Source::Constant(literal), b]),
        "fmaak" => (format!("v8, v12, {literal:#x}"), [a, b, Source::Constant(literal)]),
        _ => return None,
    };
    let model = model(&format!("{}_{rest}", if stem == "dot2acc" { "dot2" } else { "fma" }))?;
    let case = model.case(format!("{written} v4, {operands}"), sources, false);
    Some(case.given(|state, _| state.v[4] = state.v[16]))
}

/// The opcode as the second operation, beside a move of its first source.
fn dual(name: &str) -> Option<Vec<Case>> {
    let written = format!("v_dual_mov_b32 v5, v9 :: v_dual_{name}");
    let case = with_implied_source(name, &written).or_else(|| {
        let model = model(name)?;
        Some(model.case(format!("{written} {}", model.operands().replace(", $vcc", "")), USUAL, false))
    })?;
    let second = case.model.clone();
    let model = Rc::new(move |state: &mut State| {
        second(state);
        state.active().into_iter().for_each(|lane| state.v[5][lane] = state.v[9][lane]);
    });
    Some(vec![Case { model, ..case }.only_in(WaveSize::Wave32)])
}

fn packed(written: &str, half: &str) -> Option<Vec<Case>> {
    let accumulates = half == "fmac_f16";
    let with_nc = half.replacen('_', "_nc_", 1);
    let model = model(if accumulates { "fma_f16" } else { half }).or_else(|| model(&with_nc))?;
    let case = |modifiers: &str, low_from: [u32; 3], high_from: [u32; 3], clamps: bool| {
        let (model, inputs) = (model.clone(), model.clone());
        let operands = if accumulates { "v4, v8, v12".into() } else { model.operands() };
        let case = Case::new(format!("{written} {operands} {modifiers}"), move |state| {
            for lane in state.active() {
                let words = [8, 12, if accumulates { 4 } else { 16 }].map(|vgpr| state.get(vgpr, lane, 32));
                let half = |from: [u32; 3]| {
                    model.evaluate([0, 1, 2].map(|at| words[at] >> (16 * from[at])), state, lane, clamps).0 & 0xffff
                };
                let result = half(low_from) | half(high_from) << 16;
                state.set(4, lane, 32, result);
            }
        });
        case.given(move |state, random| {
            inputs.prepare(state, random);
            state.v.iter_mut().flatten().for_each(|word| *word <<= 16);
            inputs.prepare(state, random);
        })
    };
    let mut cases = vec![case("", [0; 3], [1; 3], false)];
    if !accumulates {
        let crossed =
            if model.sources.len() == 3 { "op_sel:[1,0,1] op_sel_hi:[0,0,1]" } else { "op_sel:[1,0] op_sel_hi:[0,0]" };
        cases.push(case(crossed, [1, 0, 1], [0, 0, 1], false));
    }
    cases.extend(model.saturates.then(|| case("clamp", [0; 3], [1; 3], true)));
    Some(cases)
}
