//! Vector instructions on floats of 8 bits.

use super::vector::Operations;
use super::vector::Trait::{Accumulates, KeepsDenormalResult, NoOutputModifiers, SelectsByte};
use crate::bits::join;
use crate::float::SmallFloat::{self, Bf8, Fp8};
use crate::float::arithmetic::round_sum;
use crate::float::{Env, Float};
use crate::lanes::{Parameter, serial};

const FORMATS: [(&str, SmallFloat); 2] = [("fp8", Fp8), ("bf8", Bf8)];

pub(super) fn declare(ops: &mut Operations) {
    for (name, format) in FORMATS {
        let widen = move |byte: u32, env: Env| round_sum::<f32>(format.widen(byte as u8, env.mode));
        // The two bits that choose the byte are in reverse order.
        let one =
            move |word: u32, Parameter([_, select]), env| widen(word >> (8 * (select << 1 & 2 | select >> 1 & 1)), env);
        ops.add(&format!("v_cvt_f32_{name}"), serial(one)).with(SelectsByte).with(KeepsDenormalResult);

        let two =
            move |pair: u16, env| join(widen(pair.into(), env).to_bits(), widen((pair >> 8).into(), env).to_bits());
        ops.add(&format!("v_cvt_pk_f32_{name}"), serial(two));

        let narrow =
            move |a: f32, b: f32, env: Env| u16::from_le_bytes([a, b].map(|x| format.narrow(x.widen(), env.mode)));
        ops.add(&format!("v_cvt_pk_{name}_f32"), serial(narrow));

        let at_random = move |x: f32, random: u32, old: u32, Parameter([_, select]), env: Env| {
            let mut bytes = old.to_le_bytes();
            bytes[select as usize >> 2 & 3] = format.narrow_at_random(x.widen(), random, env.mode);
            u32::from_le_bytes(bytes)
        };
        ops.add(&format!("v_cvt_sr_{name}_f32"), serial(at_random)).with(Accumulates).with(SelectsByte);

        for (other_name, other) in FORMATS {
            let dot = move |a: u32, b: u32, c: f32, env: Env| {
                let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
                let products = pairs.map(|(a, b)| format.widen(a, env.mode) * other.widen(b, env.mode));
                round_sum::<f32>(products.fold(c.widen(), |sum, product| sum + product))
            };
            ops.add(&format!("v_dot4_f32_{name}_{other_name}"), serial(dot)).with(NoOutputModifiers);
        }
    }
}
