//! Models of the vector instructions on integers. Values are unbounded until they are written.

use super::vector::{Lane, Model};
use super::{Kind, field, from_bits, ones, search, signed_field};

pub fn model(name: &str) -> Option<Model> {
    irregular(name).or_else(|| {
        let (stem, suffix) = name.rsplit_once('_')?;
        let kind = Kind::parse(suffix).filter(|kind| kind.letter != 'f')?;
        match stem.strip_prefix("cmp_") {
            Some(predicate) => comparison(predicate, suffix),
            None => with_carry(stem).or_else(|| regular(stem, suffix, kind.bits.into())),
        }
    })
}

fn comparison(predicate: &str, of: &str) -> Option<Model> {
    let test: fn(i128, i128) -> bool = match predicate {
        "f" => |_, _| false,
        "lt" => |a, b| a < b,
        "eq" => |a, b| a == b,
        "le" => |a, b| a <= b,
        "gt" => |a, b| a > b,
        "ne" => |a, b| a != b,
        "ge" => |a, b| a >= b,
        "t" => |_, _| true,
        _ => return None,
    };
    Some(Model::flagged(&format!("- {of} {of}"), move |x| (0, test(x.a, x.b))))
}

fn with_carry(stem: &str) -> Option<Model> {
    let sum: fn(Lane) -> i128 = match stem {
        "add_co" => |x| x.a + x.b,
        "sub_co" => |x| x.a - x.b,
        "subrev_co" => |x| x.b - x.a,
        "add_co_ci" => |x| x.a + x.b + x.vcc,
        "sub_co_ci" => |x| x.a - x.b - x.vcc,
        "subrev_co_ci" => |x| x.b - x.a - x.vcc,
        _ => return None,
    };
    let model = Model::flagged("u32 u32 u32", move |x| (sum(x), !(0..1 << 32).contains(&sum(x))));
    Some(Model { names_vcc: stem.ends_with("ci"), ..model.saturating() })
}

/// Opcodes whose operands all have the type that ends the name, of `n` bits.
fn regular(stem: &str, of: &str, n: i128) -> Option<Model> {
    let (count, function): (usize, fn(Lane, i128) -> i128) = match stem {
        "mov" => (1, |x, _| x.a),
        "not" => (1, |x, _| -1 - x.a),
        "bfrev" => (1, |x, n| from_bits(n, |at| field(x.a, n - 1 - at, 1) == 1)),
        "clz_i32" => (1, |x, n| search(x.a, (0..n).rev(), 1)),
        "ctz_i32" => (1, |x, n| search(x.a, 0..n, 1)),
        "cls" => (1, |x, n| search(x.a, (0..n).rev(), (x.a >= 0).into())),
        "cndmask" => (2, |x, _| [x.a, x.b][x.vcc as usize]),
        "and" => (2, |x, _| x.a & x.b),
        "or" => (2, |x, _| x.a | x.b),
        "xor" => (2, |x, _| x.a ^ x.b),
        "xnor" => (2, |x, n| from_bits(n, |at| field(x.a, at, 1) == field(x.b, at, 1))),
        "add_nc" => (2, |x, _| x.a + x.b),
        "sub_nc" => (2, |x, _| x.a - x.b),
        "subrev_nc" => (2, |x, _| x.b - x.a),
        "mul_lo" => (2, |x, _| x.a * x.b),
        "mul_hi" => (2, |x, n| (x.a * x.b).div_euclid(1 << n)),
        "min" => (2, |x, _| if x.a < x.b { x.a } else { x.b }),
        "max" => (2, |x, _| if x.a < x.b { x.b } else { x.a }),
        "lshlrev" => (2, |x, n| x.b * (1 << x.a.rem_euclid(n))),
        "lshrrev" | "ashrrev" => (2, |x, n| x.b.div_euclid(1 << x.a.rem_euclid(n))),
        "bfm" => (2, |x, n| from_bits(n, |at| (x.b % n..x.b % n + x.a % n).contains(&at))),
        "bcnt_u32" => (2, |x, n| ones(x.a, n) + x.b),
        "mbcnt_lo_u32" => (2, |x, _| ones(x.a, x.id.min(32)) + x.b),
        "mbcnt_hi_u32" => (2, |x, _| ones(x.a, x.id - 32) + x.b),
        "xor3" => (3, |x, _| x.a ^ x.b ^ x.c),
        "or3" => (3, |x, _| x.a | x.b | x.c),
        "and_or" => (3, |x, _| (x.a & x.b) | x.c),
        "bfi" => (3, |x, n| from_bits(n, |at| field([x.c, x.b][field(x.a, at, 1) as usize], at, 1) == 1)),
        "add3" => (3, |x, _| x.a + x.b + x.c),
        "xad" => (3, |x, _| (x.a ^ x.b) + x.c),
        "mad" => (3, |x, _| x.a * x.b + x.c),
        "lshl_add" => (3, |x, n| x.a * (1 << (x.b % n)) + x.c),
        "add_lshl" => (3, |x, n| (x.a + x.b) * (1 << (x.c % n))),
        "lshl_or" => (3, |x, n| (x.a * (1 << (x.b % n))) | x.c),
        "alignbit" => (3, |x, n| field((x.a << n) + x.b, x.c % n, n)),
        "alignbyte" => (3, |x, n| field((x.a << n) + x.b, 8 * (x.c % 4), n)),
        "bfe" if of == "u32" => (3, |x, n| field(x.a, x.b % n, x.c % n)),
        "bfe" => (3, |x, n| signed_field(x.a, x.b.rem_euclid(n), x.c.rem_euclid(n))),
        "min3" => (3, |x, _| sorted(x)[0]),
        "med3" => (3, |x, _| sorted(x)[1]),
        "max3" => (3, |x, _| sorted(x)[2]),
        "maxmin" => (3, |x, _| x.c.min(x.a.max(x.b))),
        "minmax" => (3, |x, _| x.c.max(x.a.min(x.b))),
        "perm" => {
            (3, |x, _| (0..4).map(|at| permuted_byte((x.a << 32) + x.b, field(x.c, 8 * at, 8)) << (8 * at)).sum())
        }
        _ => return None,
    };
    let mut types = vec![of; count + 1];
    if n == 64 {
        types[1] = "u32"; // The count of a shift.
    }
    let model = Model::new(&types.join(" "), move |x| function(x, n));
    Some(Model { names_vcc: stem == "cndmask", saturates: stem.ends_with("_nc") || stem == "mad", ..model })
}

fn irregular(name: &str) -> Option<Model> {
    let low_24 = |value| field(value, 0, 24);
    let signed_24 = |value| signed_field(value, 0, 24);
    let pair =
        |kind: Kind, low, high| field(kind.saturate(low), 0, kind.bits.into()) + (kind.saturate(high) << kind.bits);
    let kind = |text| Kind::parse(text).unwrap();
    Some(match name {
        "cvt_i32_i16" => Model::new("i32 i16", |x| x.a),
        "cvt_u32_u16" => Model::new("u32 u16", |x| x.a),
        "cvt_pk_u16_u32" => Model::new("u32 u32 u32", move |x| pair(kind("u16"), x.a, x.b)),
        "cvt_pk_i16_i32" => Model::new("u32 i32 i32", move |x| pair(kind("i16"), x.a, x.b)),
        "sat_pk_u8_i16" => {
            Model::new("u16 u32", move |x| pair(kind("u8"), signed_field(x.a, 0, 16), signed_field(x.a, 16, 16)))
        }
        "mul_u32_u24" => Model::new("u32 u32 u32", move |x| low_24(x.a) * low_24(x.b)).saturating(),
        "mul_i32_i24" => Model::new("i32 u32 u32", move |x| signed_24(x.a) * signed_24(x.b)).saturating(),
        "mul_hi_u32_u24" => Model::new("u32 u32 u32", move |x| (low_24(x.a) * low_24(x.b)) >> 32),
        "mul_hi_i32_i24" => Model::new("i32 u32 u32", move |x| (signed_24(x.a) * signed_24(x.b)) >> 32),
        "mad_u32_u24" => Model::new("u32 u32 u32 u32", move |x| low_24(x.a) * low_24(x.b) + x.c).saturating(),
        "mad_i32_i24" => Model::new("i32 u32 u32 i32", move |x| signed_24(x.a) * signed_24(x.b) + x.c).saturating(),
        "mad_u32_u16" => Model::new("u32 u16 u16 u32", |x| x.a * x.b + x.c).saturating(),
        "mad_i32_i16" => Model::new("i32 i16 i16 i32", |x| x.a * x.b + x.c).saturating(),
        "mad_u64_u32" | "mad_i64_i32" => {
            let signature = "?64 ?32 ?32 ?64".replace('?', &name[4..5]);
            Model::flagged(&signature, |x| (x.a * x.b + x.c, field(x.a * x.b + x.c, 64, 1) == 1)).saturating()
        }
        "lerp_u8" => Model::new("u32 u32 u32 u32", |x| {
            (0..32).step_by(8).map(|at| ((field(x.a, at, 8) + field(x.b, at, 8) + field(x.c, at, 1)) / 2) << at).sum()
        }),
        "sad_u8" => Model::new("u32 u32 u32 u32", |x| sad(x.a, x.b, 8, false) + x.c).saturating(),
        "sad_hi_u8" => Model::new("u32 u32 u32 u32", |x| 65536 * sad(x.a, x.b, 8, false) + x.c).saturating(),
        "sad_u16" => Model::new("u32 u32 u32 u32", |x| sad(x.a, x.b, 16, false) + x.c).saturating(),
        "sad_u32" => Model::new("u32 u32 u32 u32", |x| sad(x.a, x.b, 32, false) + x.c).saturating(),
        "msad_u8" => Model::new("u32 u32 u32 u32", |x| sad(x.a, x.b, 8, true) + x.c).saturating(),
        "qsad_pk_u16_u8" | "mqsad_pk_u16_u8" => {
            let is_masked = name.starts_with('m');
            let window =
                move |x: Lane, at: i128| field(sad(x.a >> (8 * at), x.b, 8, is_masked) + (x.c >> (16 * at)), 0, 16);
            Model::new("u64 u64 u32 u64", move |x| (0..4).map(|at| window(x, at) << (16 * at)).sum())
        }
        "dot4_u32_u8" => Model::new("u32 u32 u32 u32", |x| dot(x.a, x.b, 8, [false; 2]) + x.c).saturating(),
        "dot8_u32_u4" => Model::new("u32 u32 u32 u32", |x| dot(x.a, x.b, 4, [false; 2]) + x.c).saturating(),
        "dot4_i32_iu8" => Model::new("i32 u32 u32 i32", |x| dot(x.a, x.b, 8, [false; 2]) + x.c).saturating(),
        "dot8_i32_iu4" => Model::new("i32 u32 u32 i32", |x| dot(x.a, x.b, 4, [false; 2]) + x.c).saturating(),
        _ => return None,
    })
}

fn sorted(x: Lane) -> [i128; 3] {
    let mut values = [x.a, x.b, x.c];
    values.sort();
    values
}

fn permuted_byte(data: i128, selector: i128) -> i128 {
    match selector {
        0..8 => field(data, 8 * selector, 8),
        8..12 => 255 * field(data, [15, 31, 47, 63][selector as usize - 8], 1),
        12 => 0,
        _ => 255,
    }
}

/// The sum of the absolute differences of the fields of two words. A mask leaves out `b`'s zeros.
pub fn sad(a: i128, b: i128, width: i128, is_masked: bool) -> i128 {
    let pairs = (0..32 / width).map(|at| (field(a, at * width, width), field(b, at * width, width)));
    pairs.filter(|&(_, b)| !is_masked || b != 0).map(|(a, b)| (a - b).abs()).sum()
}

/// The dot product of the fields of two words, each of which may be signed.
pub fn dot(a: i128, b: i128, width: i128, signed: [bool; 2]) -> i128 {
    let read = |word, at, is_signed| {
        if is_signed { signed_field(word, at * width, width) } else { field(word, at * width, width) }
    };
    (0..32 / width).map(|at| read(a, at, signed[0]) * read(b, at, signed[1])).sum()
}
