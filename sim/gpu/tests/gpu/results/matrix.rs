//! Cases for WMMA. The elements are small integers, so that every order of summing gives one result.

use isa::{OpcodeInfo, WaveSize};

use super::Case;
use super::real::{Real, bf16_nearest, bf16_value};
use crate::state::State;

/// The first registers of A, B and C. D replaces C.
const A: usize = 8;
const B: usize = 16;
const C: usize = 24;

type Conversion = fn(i128) -> i128;

/// How elements are stored.
#[derive(Clone, Copy)]
struct Element {
    bits: usize,
    encode: Conversion,
    decode: Conversion,
}

fn element(name: &str, is_signed: bool) -> Element {
    let (bits, encode, decode): (usize, Conversion, Conversion) = match (name, is_signed) {
        ("f32", _) => (32, |n| (n as f32).to_bits().into(), |raw| f32::from_bits(raw as u32) as i128),
        ("f16", _) => (16, |n| Real::nearest(16, n as f64).raw as i128, |raw| Real::new(16, raw).value() as i128),
        ("bf16", _) => (16, |n| bf16_nearest(n as f64), |raw| bf16_value(raw) as i128),
        ("i32", _) => (32, |n| n, |raw| (raw as i32).into()),
        ("iu8", true) => (8, |n| n, |raw| (raw as i8).into()),
        ("iu8", false) => (8, |n| n, |raw| raw),
        (_, true) => (4, |n| n, |raw| (raw + 8) % 16 - 8),
        (_, false) => (4, |n| n, |raw| raw),
    };
    Element { bits, encode, decode }
}

impl Element {
    /// The element at position `index` of one lane's registers from `first` on.
    fn get(self, state: &State, first: usize, lane: usize, index: usize) -> i128 {
        let word = state.v[first + index * self.bits / 32][lane];
        (self.decode)((i128::from(word) >> (index * self.bits % 32)) % (1 << self.bits))
    }

    fn set(self, state: &mut State, first: usize, lane: usize, index: usize, value: i128) {
        let (shift, mask) = (index * self.bits % 32, u32::MAX >> (32 - self.bits));
        let word = &mut state.v[first + index * self.bits / 32][lane];
        *word = *word & !(mask << shift) | ((self.encode)(value) as u32 & mask) << shift;
    }
}

pub fn cases(opcode: &OpcodeInfo) -> Option<Vec<Case>> {
    let (sum, factor) = opcode.name.strip_prefix("v_wmma_")?.split_once("_16x16x16_")?;
    let variant = match sum {
        "i32" => "neg_lo:[1,0,0]",
        "f32" => "neg_lo:[0,1,0] neg_hi:[0,1,0]",
        _ => "op_sel:[0,0,1]",
    };
    let sizes = [WaveSize::Wave32, WaveSize::Wave64].into_iter();
    Some(
        sizes.flat_map(|wave| ["", variant].map(|modifiers| case(opcode.name, sum, factor, wave, modifiers))).collect(),
    )
}

fn case(name: &str, sum_name: &str, factor: &str, wave: WaveSize, modifiers: &str) -> Case {
    let (sum, a, b) =
        (element(sum_name, true), element(factor, sum_name == "i32" && !modifiers.is_empty()), element(factor, false));
    let sign = if modifiers.contains("neg_hi") { -1 } else { 1 };
    let half = usize::from(modifiers.contains("op_sel"));
    // Each group of 16 lanes has a row of C in each register.
    let groups = if wave == WaveSize::Wave32 { 2 } else { 4 };
    let place = move |row: usize, column: usize| (row % groups * 16 + column, row / groups * 32 / sum.bits + half);
    let cells = || (0..16).flat_map(|row| (0..16).map(move |column| (row, column)));

    let range = |first: usize, count: usize| format!("v[{first}:{}]", first + count - 1);
    let (c, factors) = (range(C, 16 / groups), [A, B].map(|first| range(first, a.bits / 2)).join(", "));
    let case = Case::new(format!("{name} {c}, {factors}, {c} {modifiers}"), move |state| {
        for (row, column) in cells() {
            let product: i128 = (0..16).map(|k| a.get(state, A, row, k) * b.get(state, B, column, k)).sum();
            let (lane, index) = place(row, column);
            sum.set(state, C, lane, index, sum.get(state, C, lane, index) + sign * product);
        }
    });
    let case = case.given(move |state, random| {
        for (row, column) in cells() {
            let [in_a, in_b, in_c] = [(); 3].map(|()| random.pick(&[-3, -2, -1, 1, 2, 3]));
            for lane in (row..state.lanes).step_by(16) {
                a.set(state, A, lane, column, in_a);
                b.set(state, B, lane, column, in_b);
            }
            let (lane, index) = place(row, column);
            sum.set(state, C, lane, index, in_c);
        }
    });
    case.only_in(wave)
}
