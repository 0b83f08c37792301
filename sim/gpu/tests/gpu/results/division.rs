//! The division helpers one by one, and the sequences that compilers make of them against IEEE division.

use super::float::Reals;
use super::real::{Real, draw};
use super::vector::Model;
use super::{Case, check_in_both_sizes};

/// The manual's pseudo-code, with the three corrections without which [`quotients_are_ieee`] fails.
pub fn model(stem: &str, of: &str, bits: u32) -> Option<Model> {
    let signature = [of; 4].join(" ");
    let (scale, bias) = if bits == 64 { (128, 1023) } else { (64, 127) };
    Some(match stem {
        "div_scale" => {
            let model = Model::flagged(&signature, move |lane| prescale(Reals::new(bits, lane), scale));
            Model { flushes: (true, false), ..model }
        }
        "div_fmas" => {
            let model = Model::new(&signature, move |lane| {
                let x = Reals::new(bits, lane);
                let power = lane.vcc * if x.c.exponent() > bias { scale } else { -scale };
                x.a.fused(x.b, x.c, power as i32, x.round).raw as i128
            });
            Model { flushes: (false, true), ..model }
        }
        "div_fixup" => Model::new(&signature, move |lane| fixup(Reals::new(bits, lane)).raw as i128),
        _ => return None,
    })
}

fn prescale(Reals { a: x, b: bottom, c: top, .. }: Reals, scale: i128) -> (i128, bool) {
    let bits = x.bits;
    if top.value() == 0.0 || bottom.value() == 0.0 {
        return (Real::nearest(bits, f64::NAN).raw as i128, false);
    }
    let is_tiny = |value: f64| Real::nearest(bits, value).exponent() == 0;
    let (huge, small) = if bits == 64 { (768, 53) } else { (96, 23) };
    let (reciprocal_is_tiny, quotient_is_tiny) =
        (is_tiny(bottom.value().recip()), is_tiny(top.value() / bottom.value()));
    let only = |chosen: Real, power| if x.raw == chosen.raw { power } else { 0 };
    let (power, flag) = match (reciprocal_is_tiny, quotient_is_tiny) {
        _ if top.exponent() - bottom.exponent() >= huge => (only(bottom, scale), true),
        _ if bottom.is_denormal() => (scale, false),
        (true, true) => (only(bottom, -scale), true),
        (true, false) => (-scale, false),
        (false, true) => (only(top, scale), true),
        _ if top.exponent() <= small => (scale, false),
        _ => (0, false),
    };
    (x.scaled(power, rustc_apfloat::Round::NearestTiesToEven).raw as i128, flag)
}

fn fixup(Reals { a: quotient, b: bottom, c: top, round, .. }: Reals) -> Real {
    let bits = quotient.bits;
    let sign = (top.raw ^ bottom.raw) & top.sign_bit();
    let one = Real::nearest(bits, if sign == 0 { 1.0 } else { -1.0 });
    let is_special = |x: Real| x.value() == 0.0 || !x.value().is_finite();
    if is_special(top) || is_special(bottom) {
        Real::nearest(bits, top.value() / bottom.value()).or_nan_of(&[top, bottom])
    } else if bits > 16 && top.exponent() - bottom.exponent() < if bits == 64 { -1075 } else { -150 } {
        one.scaled(-5000, round)
    } else if bits > 16 && !quotient.value().is_finite() {
        one.scaled(5000, round)
    } else {
        Real { raw: quotient.raw % quotient.sign_bit() + sign, bits }
    }
}

/// v8 / v12, as LLVM expands `fdiv`.
const SINGLE: &str = "v_div_scale_f32 v16, null, v12, v12, v8; v_rcp_f32 v17, v16
    v_fma_f32 v18, -v16, v17, 1.0; v_fmac_f32 v17, v18, v17
    v_div_scale_f32 v18, $vcc, v8, v12, v8; v_mul_f32 v19, v18, v17
    v_fma_f32 v20, -v16, v19, v18; v_fmac_f32 v19, v20, v17; v_fma_f32 v16, -v16, v19, v18
    v_div_fmas_f32 v16, v16, v17, v19; v_div_fixup_f32 v4, v16, v12, v8";

const DOUBLE: &str = "v_div_scale_f64 v[16:17], null, v[12:13], v[12:13], v[8:9]; v_rcp_f64 v[18:19], v[16:17]
    v_fma_f64 v[20:21], -v[16:17], v[18:19], 1.0; v_fma_f64 v[18:19], v[18:19], v[20:21], v[18:19]
    v_fma_f64 v[20:21], -v[16:17], v[18:19], 1.0; v_fma_f64 v[18:19], v[18:19], v[20:21], v[18:19]
    v_div_scale_f64 v[20:21], $vcc, v[8:9], v[12:13], v[8:9]; v_mul_f64 v[22:23], v[20:21], v[18:19]
    v_fma_f64 v[16:17], -v[16:17], v[22:23], v[20:21]; v_div_fmas_f64 v[16:17], v[16:17], v[18:19], v[22:23]
    v_div_fixup_f64 v[4:5], v[16:17], v[12:13], v[8:9]";

#[test]
fn quotients_are_ieee() {
    let cleanup: String = (16..24).map(|vgpr| format!("; v_mov_b32 v{vgpr}, 0")).collect();
    let case = |bits: u32, sequence: &str| {
        let case = Case::new(format!("{sequence}{cleanup}; s_mov_b64 vcc, 0"), move |state| {
            state.vcc = 0;
            for lane in state.active() {
                let [top, bottom] = [8, 12].map(|vgpr| Real::new(bits, state.get(vgpr, lane, bits) as i128));
                state.set(
                    4,
                    lane,
                    bits,
                    Real::nearest(bits, top.value() / bottom.value()).or_nan_of(&[top, bottom]).raw,
                );
                (16..24).for_each(|vgpr| state.v[vgpr][lane] = 0);
            }
        });
        case.given(move |state, random| {
            for lane in 0..state.lanes {
                [8, 12].into_iter().for_each(|vgpr| state.set(vgpr, lane, bits, draw(bits, random)));
            }
        })
    };
    check_in_both_sizes(&[vec![case(32, SINGLE); 150], vec![case(64, DOUBLE); 150]].concat());
}
