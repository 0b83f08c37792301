//! Operands and modifiers, each tried on an opcode or two: constants, signs, halves, clamp, DPP.

use isa::WaveSize;
use isa::apertures::LDS_APERTURE;
use rustc_apfloat::Round;

use super::across_lanes::gather;
use super::integer::dot;
use super::real::{Real, draw};
use super::{Case, check, check_in_both_sizes};
use crate::state::State;

/// Instructions that leave this constant in v4, and in v5 if it is wide, given 1.5 in v8.
#[test]
fn constants() {
    let cases: &[(&str, u128)] = &[
        ("v_mov_b32 v4, -16", 0xffff_fff0),
        ("v_mov_b32 v4, 64", 64),
        ("v_mov_b32 v4, -4.0", 0xc080_0000),
        ("v_mov_b32 v4, 0.15915494", 0x3e22_f983),
        ("v_mov_b32 v4, null", 0),
        ("v_mov_b32 v4, ttmp3", 0),
        ("v_mul_f32 v4, 0x40400000, v8", 0x4090_0000),
        ("v_fma_f32 v4, -|-2.0|, 0x40400000, 0x40400000", 0xc040_0000),
        ("v_cvt_f32_f16 v4, 0.15915494", 0x3e23_0000),
        ("v_pk_add_f16 v4, 2.0, 0", 0x0000_4000),
        ("v_pk_add_f16 v4, 2.0, 0 op_sel_hi:[0,0]", 0x4000_4000),
        ("v_pk_add_u16 v4, -1, 0x00050003", 0x0004_0002),
        ("v_pk_mul_f16 v4, 0x3c004000, 0x3c004000 neg_lo:[1,0]", 0x3c00_c400),
        ("v_pk_mul_f16 v4, 0x3c004000, 0x3c004000 neg_hi:[0,1] clamp", 0x0000_3c00),
        ("v_mov_b32 v4, 0x4400c000; v_fma_mix_f32 v4, v4, v8, |v4| op_sel:[1,0,0] op_sel_hi:[1,0,1]", 0x4100_0000),
        ("v_dot2_f32_f16 v4, 0x44004000, 0x44004000, v8 neg_hi:[1,0,0]", 0xc128_0000),
        ("v_add_f64 v[4:5], 0x40090000, 0.5", 0x400d_0000_0000_0000),
        ("v_mul_f64 v[4:5], 0.15915494309189532, -1.0", 0xbfc4_5f30_6dc9_c882),
        ("v_lshrrev_b64 v[4:5], 0, -2", 0xffff_ffff_ffff_fffe),
        ("v_lshlrev_b64 v[4:5], 4, 0x80000001", 0x8_0000_0010),
        ("v_ashrrev_i64 v[4:5], 4, 0x80000010", 0xffff_ffff_f800_0001),
        ("v_lshrrev_b64 v[4:5], 0, src_shared_base", LDS_APERTURE as u128),
    ];
    let case = |&(assembly, value): &(&str, u128)| {
        let bits = if assembly.contains("v[4:5]") { 64 } else { 32 };
        let case = Case::new(assembly, move |state| {
            state.active().into_iter().for_each(|lane| state.set(4, lane, bits, value))
        });
        case.given(|state, _| state.v[8] = [1.5f32.to_bits(); 64])
    };
    check_in_both_sizes(&cases.iter().map(case).collect::<Vec<_>>());
}

#[test]
fn scalar_sources_and_destinations() {
    check_in_both_sizes(&[
        gather("v_sub_nc_u32 v4, s24, s28", |state, _| Some(state.s[24].wrapping_sub(state.s[28]))),
        gather("v_add3_u32 v4, m0, src_scc, v8", |state, lane| {
            Some(state.m0.wrapping_add(state.scc.into()).wrapping_add(state.v[8][lane]))
        }),
        gather("v_cndmask_b32 v4, 5, -|v8|, $mask", |state, lane| {
            Some(if state.scalar(20, 64) >> lane & 1 == 1 { state.v[8][lane] | 1 << 31 } else { 5 })
        }),
        // The result replaces a source that every lane needs.
        Case::new("v_cmp_lt_u32 $mask, s20, v8", |state| {
            let flags = state.active().into_iter().map(|lane| u64::from(state.s[20] < state.v[8][lane]) << lane).sum();
            state.set_scalar(20, state.lanes as u32, flags);
        }),
        gather("v_add_co_u32 v4, null, v8, 1", |state, lane| Some(state.v[8][lane].wrapping_add(1))),
        Case::new("s_or_b64 null, s[24:25], 1; s_mov_b32 ttmp0, 1; s_mov_b64 s[16:17], null", |state| {
            state.set_scalar(16, 64, 0);
            state.scc = true;
        }),
    ]);
}

#[test]
fn dual_operations_read_before_they_write() {
    let swap = Case::new("v_dual_mov_b32 v4, v5 :: v_dual_mov_b32 v5, v4", |state| {
        state
            .active()
            .into_iter()
            .for_each(|lane| state.set(4, lane, 64, (state.get(4, lane, 64) as u64).rotate_left(32).into()));
    });
    let chain = Case::new("v_dual_mov_b32 v4, 7 :: v_dual_and_b32 v5, -1, v4", |state| {
        state.active().into_iter().for_each(|lane| state.set(4, lane, 64, 7 + (state.get(4, lane, 32) << 32)));
    });
    check(&[swap, chain], WaveSize::Wave32);
}

#[test]
fn halves() {
    let half = |state: &State, vgpr: usize, lane: usize, high: u32| (state.v[vgpr][lane] >> (16 * high)) as u16;
    let into_high =
        move |state: &State, lane, value: u16| Some(u32::from(half(state, 4, lane, 0)) + (u32::from(value) << 16));
    check_in_both_sizes(&[
        gather("v_add_nc_u16 v4, v8, v12 op_sel:[1,0,1]", move |state, lane| {
            into_high(state, lane, half(state, 8, lane, 1).wrapping_add(half(state, 12, lane, 0)))
        }),
        gather("v_mad_u32_u16 v4, s24, v12, 0 op_sel:[1,1,0,0]", move |state, lane| {
            Some((state.s[24] >> 16) * u32::from(half(state, 12, lane, 1)))
        }),
        gather("v_not_b16 v4.h, v8.h", move |state, lane| into_high(state, lane, !half(state, 8, lane, 1))),
        gather("v_dot4_i32_iu8 v4, v8, v12, 0 neg_lo:[1,0,0]", |state, lane| {
            Some(dot(state.v[8][lane].into(), state.v[12][lane].into(), 8, [true, false]) as u32)
        }),
        gather("v_dot8_i32_iu4 v4, v8, v12, 0 neg_lo:[1,1,0]", |state, lane| {
            Some(dot(state.v[8][lane].into(), state.v[12][lane].into(), 4, [true, true]) as u32)
        }),
    ]);
}

/// A case in which v4 gets a function of the float in v8, in a random mode that rounds to nearest.
fn on_float(assembly: String, bits: u32, function: impl Fn(Real, u32) -> Real + 'static) -> Case {
    let case = Case::new(assembly, move |state| {
        for lane in state.active() {
            let x = Real::new(bits, state.get(8, lane, bits) as i128).as_input(state.mode);
            state.set(4, lane, bits, function(x, state.mode).raw);
        }
    });
    case.given(move |state, random| {
        state.mode = random.word() & 0x80_03f0;
        (0..state.lanes).for_each(|lane| state.set(8, lane, bits, draw(bits, random)));
    })
}

#[test]
fn float_modifiers() {
    const NEAREST: Round = Round::NearestTiesToEven;
    let mut cases = Vec::new();
    for (bits, result, source) in [(16, "v4", "v8"), (32, "v4", "v8"), (64, "v[4:5]", "v[8:9]")] {
        let truncate = |source: &str, modifier: &str| format!("v_trunc_f{bits}_e64 {result}, {source} {modifier}");
        let truncated = move |x: Real| Real::nearest(bits, x.value().trunc()).or_nan_of(&[x]);
        cases.push(on_float(truncate(&format!("-|{source}|"), ""), bits, move |x, _| {
            truncated(Real { raw: x.raw | x.sign_bit(), ..x })
        }));
        cases.push(on_float(format!("v_ldexp_f{bits} {result}, {source}, 0 clamp"), bits, move |x, mode| {
            match x.as_result(mode).value() {
                _ if x.is_nan() && mode & 0x100 == 0 => x.quieted(),
                value => Real::nearest(bits, if value > 0.0 { value.min(1.0) } else { 0.0 }),
            }
        }));
        // The output modifier needs IEEE mode off and denormal results flushed, and makes -0 positive.
        for (modifier, power) in [("mul:2", 1), ("mul:4", 2), ("div:2", -1)] {
            let case = on_float(truncate(source, modifier), bits, move |x, mode| {
                let applies = mode & 0x200 == 0 && Real::new(bits, 1).as_result(mode).raw == 0;
                match truncated(x) {
                    whole if !applies => whole,
                    whole if whole.value() == 0.0 => Real::new(bits, 0),
                    whole => whole.scaled(power, NEAREST),
                }
            });
            cases.extend(vec![case.given(|state, _| state.mode &= 0x3ff); 3]);
        }
    }
    cases.push(on_float("v_ldexp_f16 v4, v8, 9".into(), 16, |x, mode| match x.scaled(9, NEAREST).as_result(mode) {
        overflow if overflow.value().is_infinite() && x.value().is_finite() && mode >> 23 == 1 => {
            Real { raw: overflow.raw - 1, bits: 16 }
        }
        scaled => scaled,
    }));
    check_in_both_sizes(&cases);
}

#[test]
fn dpp() {
    // Each pattern, and the lane of its row that a lane reads.
    type Source = fn(i32) -> i32;
    let patterns: [(&str, Source); 8] = [
        ("quad_perm:[3,0,0,2]", |lane| lane / 4 * 4 + [3, 0, 0, 2][lane as usize % 4]),
        ("row_shl:3", |lane| lane + 3),
        ("row_shr:5", |lane| lane - 5),
        ("row_ror:2", |lane| (lane + 14) % 16),
        ("row_mirror", |lane| 15 - lane),
        ("row_half_mirror", |lane| lane / 8 * 8 + 7 - lane % 8),
        ("row_share:9", |_| 9),
        ("row_xmask:6", |lane| lane ^ 6),
    ];
    let fetch = |state: &State, lane: usize, source: Source, fetches_inactive: bool| {
        let from = usize::try_from(source(lane as i32 % 16)).ok().filter(|&from| from < 16)? + lane / 16 * 16;
        (fetches_inactive || state.is_active(from)).then(|| state.v[8][from])
    };
    let mut cases = Vec::new();
    for (pattern, source) in patterns {
        for (reads_zero, fetches_inactive) in [(false, false), (true, false), (false, true)] {
            let flags = format!("{} fi:{}", if reads_zero { "bound_ctrl:1" } else { "" }, u8::from(fetches_inactive));
            cases.push(gather(
                format!("v_sub_nc_u32_dpp v4, v8, v12 {pattern} row_mask:0xd bank_mask:0x7 {flags}"),
                move |state, lane| {
                    let value = fetch(state, lane, source, fetches_inactive).or(reads_zero.then_some(0))?;
                    (lane / 16 != 1 && lane % 16 < 12).then(|| value.wrapping_sub(state.v[12][lane]))
                },
            ));
        }
    }
    let eights: Source = |lane| lane / 8 * 8 + [7, 7, 0, 1, 5, 2, 3, 4][lane as usize % 8];
    for fetches_inactive in [false, true] {
        let assembly =
            format!("v_xor3_b32_e64_dpp v4, v8, v12, 1 dpp8:[7,7,0,1,5,2,3,4] fi:{}", u8::from(fetches_inactive));
        cases.push(gather(assembly, move |state, lane| {
            Some(fetch(state, lane, eights, fetches_inactive).unwrap_or(0) ^ state.v[12][lane] ^ 1)
        }));
    }
    cases.push(gather("v_cndmask_b32_dpp v4, -v8, |v12|, $vcc row_share:0 fi:1", |state, lane| {
        Some(if state.vcc >> lane & 1 == 1 {
            state.v[12][lane] % (1 << 31)
        } else {
            state.v[8][lane / 16 * 16] ^ 1 << 31
        })
    }));
    cases.push(Case::new("v_cmp_lt_u32_dpp $vcc, v8, v12 row_shl:3", move |state| {
        let passes =
            |&lane: &usize| fetch(state, lane, |lane| lane + 3, false).is_some_and(|value| value < state.v[12][lane]);
        state.vcc = state.active().into_iter().filter(passes).map(|lane| 1 << lane).sum();
    }));
    check_in_both_sizes(&cases);
}
