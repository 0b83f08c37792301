//! Models of scalar arithmetic. The sources are s24 and s28, and the result goes to s16.

use isa::OpcodeInfo;

use super::{Case, Kind, field, from_bits, ones, search, signed_field};
use crate::state::State;

/// The values of the sources and of the destination, and the width that ends the name.
#[derive(Clone, Copy)]
struct Inputs {
    a: i128,
    b: i128,
    old: i128,
    scc: i128,
    n: i128,
}

/// What an instruction leaves in SCC.
#[derive(Clone, Copy)]
enum Scc {
    Kept,
    NotZero,
    /// Whether the result does not fit its type.
    Overflow,
    Test(fn(Inputs) -> bool),
}

type Function = fn(Inputs) -> i128;

pub fn cases(opcode: &OpcodeInfo) -> Option<Vec<Case>> {
    let name = opcode.name.strip_prefix("s_").filter(|_| opcode.format.starts_with("SOP"))?;
    let (stem, suffix) = name.rsplit_once('_')?;
    let kind = Kind::parse(suffix)?;
    let case =
        on_exec(name, stem, kind).or_else(|| comparison(name, stem, kind)).or_else(|| arithmetic(name, stem, kind))?;
    let case = case.given(move |state, random| {
        let wide = Kind { bits: kind.bits.max(32), ..kind };
        let near_constant = (Kind { bits: 16, ..kind }.read(CONSTANT) + random.pick(&[-1, 0, 1])) as u64;
        let [old, a, b] = [(); 3].map(|()| wide.draw(random) as u64);
        let (a, bit_field) = (random.pick(&[a, a, near_constant]), u64::from(random.word()) & 0x3f_003f);
        for (sgpr, value) in [(16, old), (24, a), (28, random.pick(&[a, bit_field, b, b]))] {
            state.set_scalar(sgpr, wide.bits, value);
        }
    });
    // A scalar case tries one set of values a round, where a vector case tries a wave of them.
    Some(vec![case; 4])
}

/// The immediate of the instructions that have one.
const CONSTANT: u32 = 0x9abc;

fn register(first: usize, bits: u32) -> String {
    if bits == 64 { format!("s[{first}:{}]", first + 1) } else { format!("s{first}") }
}

fn bitwise(stem: &str) -> Option<Function> {
    Some(match stem {
        "and" => |x| x.a & x.b,
        "or" => |x| x.a | x.b,
        "xor" => |x| x.a ^ x.b,
        "nand" => |x| !x.a | !x.b,
        "nor" => |x| !x.a & !x.b,
        "xnor" => |x| !x.a ^ x.b,
        "and_not0" => |x| x.b - (x.a & x.b),
        "and_not1" => |x| x.a - (x.a & x.b),
        "or_not0" => |x| !(x.a - (x.a & x.b)),
        "or_not1" => |x| !(x.b - (x.a & x.b)),
        _ => return None,
    })
}

fn on_exec(name: &str, stem: &str, kind: Kind) -> Option<Case> {
    let (operation, form) = stem.rsplit_once('_').filter(|(_, form)| form.ends_with("exec"))?;
    let (function, saves, bits) = (bitwise(operation)?, form == "saveexec", kind.bits);
    Some(Case::new(format!("s_{name} {}, {}", register(16, bits), register(24, bits)), move |state| {
        let (a, old) = (state.scalar(24, bits).into(), kind.read(state.exec));
        let new = field(function(Inputs { a, b: old, old, scc: 0, n: bits.into() }), 0, bits.into());
        state.exec = (i128::from(state.exec) - old + new) as u64;
        state.set_scalar(16, bits, if saves { old } else { new } as u64);
        state.scc = new != 0;
    }))
}

fn comparison(name: &str, stem: &str, kind: Kind) -> Option<Case> {
    let test: fn(i128, i128, i128) -> bool = match stem.trim_start_matches("cmpk_").trim_start_matches("cmp_") {
        "eq" => |a, b, _| a == b,
        "lg" => |a, b, _| a != b,
        "gt" => |a, b, _| a > b,
        "ge" => |a, b, _| a >= b,
        "lt" => |a, b, _| a < b,
        "le" => |a, b, _| a <= b,
        "bitcmp0" => |a, b, n| field(a, b % n, 1) == 0,
        "bitcmp1" => |a, b, n| field(a, b % n, 1) == 1,
        _ => return None,
    };
    let (bits, has_constant) = (kind.bits, stem.starts_with("cmpk"));
    let constant = Kind { bits: 16, ..kind }.read(CONSTANT);
    let second =
        if has_constant { CONSTANT.to_string() } else { register(28, if stem.starts_with("bit") { 32 } else { bits }) };
    let case = Case::new(format!("s_{name} {}, {second}", register(24, bits)), move |state| {
        let b = if has_constant { constant } else { kind.read(state.scalar(28, bits)) };
        state.scc = test(kind.read(state.scalar(24, bits)), b, bits.into());
    });
    Some(case)
}

fn arithmetic(name: &str, stem: &str, kind: Kind) -> Option<Case> {
    use Scc::{Kept, NotZero, Overflow, Test};
    // The widths of the result and of the sources: `n` for the name's own, `w` for a word, `k` for a constant.
    let (shape, scc, function): (&str, Scc, Function) = match stem {
        _ if let Some(function) = bitwise(stem) => ("nnn", NotZero, function),
        "add" => ("nnn", Overflow, |x| x.a + x.b),
        "sub" => ("nnn", Overflow, |x| x.a - x.b),
        "addc" => ("nnn", Overflow, |x| x.a + x.b + x.scc),
        "subb" => ("nnn", Overflow, |x| x.a - x.b - x.scc),
        "absdiff" => ("nnn", NotZero, |x| signed_field(x.a - x.b, 0, 32).abs()),
        "lshl" => ("nnw", NotZero, |x| x.a * (1 << x.b.rem_euclid(x.n))),
        "lshr" | "ashr" => ("nnw", NotZero, |x| x.a.div_euclid(1 << x.b.rem_euclid(x.n))),
        "lshl1_add" => ("nnn", Overflow, |x| 2 * x.a + x.b),
        "lshl2_add" => ("nnn", Overflow, |x| 4 * x.a + x.b),
        "lshl3_add" => ("nnn", Overflow, |x| 8 * x.a + x.b),
        "lshl4_add" => ("nnn", Overflow, |x| 16 * x.a + x.b),
        "min" => ("nnn", Test(|x| x.a < x.b), |x| x.a.min(x.b)),
        "max" => ("nnn", Test(|x| x.a > x.b), |x| x.a.max(x.b)),
        "bfe" if kind.letter == 'u' => ("nnw", NotZero, |x| field(x.a, x.b % x.n, field(x.b, 16, 7).min(100))),
        "bfe" => ("nnw", NotZero, |x| signed_field(x.a, x.b.rem_euclid(x.n), field(x.b, 16, 7).min(100))),
        "bfm" => ("nww", Kept, |x| ((1 << (x.a % x.n)) - 1) << (x.b % x.n)),
        "mul" => ("nnn", Kept, |x| x.a * x.b),
        "mul_hi" => ("nnn", Kept, |x| (x.a * x.b) >> 32),
        "cselect" => ("nnn", Kept, |x| [x.b, x.a][x.scc as usize]),
        "pack_ll_b32" => ("www", Kept, |x| field(x.a, 0, 16) + (field(x.b, 0, 16) << 16)),
        "pack_lh_b32" => ("www", Kept, |x| field(x.a, 0, 16) + (field(x.b, 16, 16) << 16)),
        "pack_hl_b32" => ("www", Kept, |x| field(x.a, 16, 16) + (field(x.b, 0, 16) << 16)),
        "pack_hh_b32" => ("www", Kept, |x| field(x.a, 16, 16) + (field(x.b, 16, 16) << 16)),
        "mov" => ("nn", Kept, |x| x.a),
        "cmov" => ("nn", Kept, |x| [x.old, x.a][x.scc as usize]),
        "not" => ("nn", NotZero, |x| -1 - x.a),
        "abs" => ("nn", NotZero, |x| x.a.abs()),
        "brev" => ("nn", Kept, |x| from_bits(x.n, |at| field(x.a, x.n - 1 - at, 1) == 1)),
        "ctz_i32" => ("wn", Kept, |x| search(x.a, 0..x.n, 1)),
        "clz_i32" => ("wn", Kept, |x| search(x.a, (0..x.n).rev(), 1)),
        "cls" | "cls_i32" => ("wn", Kept, |x| search(x.a, (0..x.n).rev(), (x.a >= 0).into())),
        "sext_i32" => ("ww", Kept, |x| signed_field(x.a, 0, x.n)),
        "bitset0" => ("nw", Kept, |x| from_bits(x.n, |at| at != x.a % x.n && field(x.old, at, 1) == 1)),
        "bitset1" => ("nw", Kept, |x| from_bits(x.n, |at| at == x.a % x.n || field(x.old, at, 1) == 1)),
        "bitreplicate_b64" => ("qw", Kept, |x| (0..32).map(|at| (3 * field(x.a, at, 1)) << (2 * at)).sum()),
        "bcnt0_i32" => ("wn", NotZero, |x| ones(!x.a, x.n)),
        "bcnt1_i32" => ("wn", NotZero, |x| ones(x.a, x.n)),
        "quadmask" => ("nn", NotZero, |x| from_bits(x.n / 4, |quad| field(x.a, 4 * quad, 4) > 0)),
        "wqm" => {
            ("nn", NotZero, |x| (0..x.n / 4).map(|quad| (15 * field(x.a, 4 * quad, 4).signum()) << (4 * quad)).sum())
        }
        "movk" => ("nk", Kept, |x| x.a),
        "cmovk" => ("nk", Kept, |x| [x.old, x.a][x.scc as usize]),
        "addk" => ("nk", Overflow, |x| x.old + x.a),
        "mulk" => ("nk", Kept, |x| x.old * x.a),
        _ => return None,
    };
    let kind_of = move |letter| match letter {
        'n' => kind,
        'q' => Kind { bits: 64, ..kind },
        _ => Kind { bits: 32, ..kind },
    };
    let operand = |(letter, first)| {
        if letter == 'k' { CONSTANT.to_string() } else { register(first, kind_of(letter).bits) }
    };
    let operands: Vec<String> = shape.chars().zip([16, 24, 28]).map(operand).collect();
    let read = move |state: &State, at: usize, first| match shape.chars().nth(at) {
        Some('k') => signed_field(CONSTANT.into(), 0, 16),
        Some(letter) => kind_of(letter).read(state.scalar(first, kind_of(letter).bits)),
        None => 0,
    };
    Some(Case::new(format!("s_{name} {}", operands.join(", ")), move |state| {
        let (old, a, b) = (read(state, 0, 16), read(state, 1, 24), read(state, 2, 28));
        let inputs = Inputs { a, b, old, scc: state.scc.into(), n: kind.bits.into() };
        let (value, result) = (function(inputs), kind_of(shape.chars().next().unwrap()));
        state.set_scalar(16, result.bits, value as u64);
        state.scc = match scc {
            Kept => state.scc,
            NotZero => field(value, 0, result.bits.into()) != 0,
            Overflow => result.saturate(value) != value,
            Test(test) => test(inputs),
        };
    }))
}
