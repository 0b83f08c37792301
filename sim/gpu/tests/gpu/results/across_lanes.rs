//! Cases for the instructions that move values between lanes or between registers.

use isa::OpcodeInfo;

use super::integer::sad;
use super::{Case, vector};
use crate::state::State;

pub fn cases(opcode: &OpcodeInfo) -> Option<Vec<Case>> {
    let name = opcode.name;
    Some(match name {
        "v_readfirstlane_b32" => {
            let case = Case::new("v_readfirstlane_b32 s16, v8", |state| {
                state.s[16] = state.v[8][*state.active().first().unwrap_or(&0)]
            });
            vec![case.given(|state, random| state.exec &= random.pick(&[0, u64::MAX << 5, u64::MAX << 40]))]
        }
        "v_readlane_b32" => {
            vec![Case::new("v_readlane_b32 s16, v8, s24", |state| state.s[16] = state.v[8][chosen_lane(state)])]
        }
        "v_writelane_b32" => vec![Case::new("v_writelane_b32 v4, s28, s24", |state| {
            let lane = chosen_lane(state);
            state.v[4][lane] = state.s[28];
        })],
        "v_permlane16_b32" => permlane(name, [0, 1, 2, 3]),
        "v_permlanex16_b32" => permlane(name, [1, 0, 3, 2]),
        "v_permlane64_b32" => vec![gather("v_permlane64_b32 v4, v8", |state, lane| {
            (state.lanes == 64).then(|| state.v[8][(lane + 32) % 64])
        })],
        "v_swap_b32" => vec![swap("v_swap_b32 v4, v8", 32, 4, 8)],
        "v_swap_b16" => vec![swap("v_swap_b16 v4, v8", 16, 4, 8)],
        "v_swaprel_b32" => vec![with_m0(swap("v_swaprel_b32 v4, v8", 32, 6, 13), 0x0002_0005)],
        "v_movreld_b32" => {
            vec![relative_move(name, 3, 8, Some(7)), relative_move(name, 100, 8, None)]
        }
        "v_movrels_b32" => {
            vec![relative_move(name, 3, 11, Some(4)), relative_move(name, 100, 0, Some(4))]
        }
        "v_movrelsd_b32" => vec![relative_move(name, 3, 11, Some(7))],
        "v_movrelsd_2_b32" => vec![relative_move(name, 0x0002_0005, 13, Some(6))],
        "v_mqsad_u32_u8" => {
            vec![Case::new("v_mqsad_u32_u8 v[4:7], v[8:9], v12, v[16:19]", |state| {
                for (lane, window) in
                    state.active().into_iter().flat_map(|lane| (0..4).map(move |window| (lane, window)))
                {
                    let sum = sad((state.get(8, lane, 64) >> (8 * window)) as i128, state.v[12][lane].into(), 8, true);
                    state.v[4 + window][lane] = state.v[16 + window][lane].wrapping_add(sum as u32);
                }
            })]
        }
        "v_fma_mixhi_f16" => {
            let model = vector::model("fma_mixhi_f16")?;
            let inputs = model.clone();
            let case = gather("v_fma_mixhi_f16 v4, v8, v12, v16", move |state, lane| {
                let (half, _) = model.evaluate([8, 12, 16].map(|vgpr| state.get(vgpr, lane, 32)), state, lane, false);
                Some(state.v[4][lane] % 0x1_0000 + ((half as u32) << 16))
            });
            vec![case.given(move |state, random| inputs.prepare(state, random))]
        }
        "ds_bpermute_b32" => vec![gather("ds_bpermute_b32 v4, v12, v8 offset:8", |state, lane| {
            Some(value_or_zero(state, addressed_lane(state, lane)))
        })],
        "ds_permute_b32" => vec![gather("ds_permute_b32 v4, v12, v8 offset:8", |state, lane| {
            let sender = state.active().into_iter().rfind(|&sender| addressed_lane(state, sender) == lane);
            Some(sender.map_or(0, |sender| state.v[8][sender]))
        })],
        "ds_swizzle_b32" => swizzles(),
        _ => return None,
    })
}

/// Each active lane of v4 gets a value, or keeps its own.
pub fn gather(assembly: impl Into<String>, value: impl Fn(&State, usize) -> Option<u32> + 'static) -> Case {
    Case::new(assembly, move |state| {
        let before = state.clone();
        for lane in before.active() {
            state.v[4][lane] = value(&before, lane).unwrap_or(before.v[4][lane]);
        }
    })
}

fn chosen_lane(state: &State) -> usize {
    state.s[24] as usize % state.lanes
}

fn value_or_zero(state: &State, lane: usize) -> u32 {
    if state.is_active(lane) { state.v[8][lane] } else { 0 }
}

/// A wave64 permutes each of its halves on its own.
fn addressed_lane(state: &State, lane: usize) -> usize {
    lane / 32 * 32 + (state.v[12][lane] as usize + 8) / 4 % 32
}

fn permlane(name: &str, source_rows: [usize; 4]) -> Vec<Case> {
    let case = |[fetches_inactive, reads_zero]: [u8; 2]| {
        gather(format!("{name} v4, v8, s24, s25 op_sel:[{fetches_inactive},{reads_zero}]"), move |state, lane| {
            let source = 16 * source_rows[lane / 16] + (state.scalar(24, 64) >> (lane % 16 * 4)) as usize % 16;
            if fetches_inactive == 1 || state.is_active(source) {
                Some(state.v[8][source])
            } else {
                (reads_zero == 1).then_some(0)
            }
        })
    };
    [[0, 0], [1, 0], [0, 1]].map(case).into()
}

fn swap(assembly: &str, bits: u32, a: usize, b: usize) -> Case {
    Case::new(assembly, move |state| {
        for lane in state.active() {
            let (first, second) = (state.get(a, lane, bits), state.get(b, lane, bits));
            state.set(a, lane, bits, second);
            state.set(b, lane, bits, first);
        }
    })
}

fn with_m0(case: Case, m0: u32) -> Case {
    case.given(move |state, _| state.m0 = m0)
}

fn relative_move(name: &str, m0: u32, from: usize, to: Option<usize>) -> Case {
    let case = Case::new(format!("{name} v4, v8"), move |state| {
        for (lane, to) in state.active().into_iter().filter_map(|lane| Some((lane, to?))) {
            state.v[to][lane] = state.v[from][lane];
        }
    });
    with_m0(case, m0)
}

fn swizzles() -> Vec<Case> {
    type Source = fn(usize) -> usize;
    let patterns: [(&str, Source); 8] = [
        ("swizzle(SWAP,4)", |lane| if lane % 8 < 4 { lane + 4 } else { lane - 4 }),
        ("swizzle(REVERSE,8)", |lane| lane / 8 * 8 + 7 - lane % 8),
        ("swizzle(BROADCAST,16,5)", |lane| lane / 16 * 16 + 5),
        ("swizzle(QUAD_PERM,2,0,3,3)", |lane| lane / 4 * 4 + [2, 0, 3, 3][lane % 4]),
        // Rotations to the left and to the right, and the manual's two tables for the FFT mode.
        ("0xc060", |lane| (lane + 3) % 32),
        ("0xc420", |lane| (lane + 31) % 32),
        ("0xe000", |lane| [0, 16, 8, 24, 4, 20, 12, 28][lane % 8] + [0, 2, 1, 3][lane / 8]),
        ("0xe010", |lane| [0, 8, 4, 12, 2, 10, 6, 14][lane % 8] + [0, 1, 16, 17][lane / 8]),
    ];
    let case = |(pattern, source): (&str, Source)| {
        gather(format!("ds_swizzle_b32 v4, v8 offset:{pattern}"), move |state, lane| {
            Some(value_or_zero(state, lane / 32 * 32 + source(lane % 32)))
        })
    };
    patterns.map(case).into()
}
