//! What the other families have and RDNA3 lacks, against values and formulas from their manuals.

use isa::MACHINES;

use crate::buffer::Buffer;
use crate::kernel::Device;
use crate::random::Random;

/// Runs one wave. `source` finds the lane's number in v0 and `inputs` in v8 and on. Gives `count` registers from v32 on.
fn run(machine: &str, source: &str, inputs: &[Vec<u32>], count: usize) -> Vec<Vec<u32>> {
    let device = Device::strict(machine);
    let machine = device.gpu.config().machine;
    let (lanes, word) = (machine.wave.lanes(), if machine.family() < isa::Family::Gfx11 { "dword" } else { "b32" });
    let wait = if machine.family() == isa::Family::Gfx12 { "s_wait_loadcnt 0" } else { "s_waitcnt 0" };
    let address = |register: usize| format!("v_lshl_add_u32 v1, {register}, {}, v2", (4 * lanes).ilog2());
    let loads =
        (0..inputs.len()).map(|index| format!("{}; global_load_{word} v{}, v1, s[0:1];", address(index), 8 + index));
    let stores =
        (0..count).map(|index| format!("{}; global_store_{word} v1, v{}, s[0:1];", address(index), 32 + index));
    let (loads, stores): (String, String) = (loads.collect(), stores.collect());
    let kernel =
        device.kernel(&format!("v_lshlrev_b32 v2, 2, v0; {loads} {wait}; {source}; s_nop 15; s_nop 3; {stores}"));
    let mut words = inputs.concat();
    words.resize(words.len().max(count * lanes), 0);
    let buffer = Buffer::of_words(&device.space, &words);
    assert_eq!(device.run(&kernel.dispatch(1, lanes as u16, buffer.address())).findings, [], "{source}");
    buffer.words().chunks(lanes).take(count).map(Vec::from).collect()
}

#[test]
fn every_opcode_of_every_machine_has_a_meaning_or_a_reason() {
    for machine in &MACHINES {
        let opcodes = machine.opcodes();
        assert!(opcodes.iter().filter(|opcode| opcode.refusal.is_none()).count() > 900, "{machine:?}");
    }
}

#[test]
#[rustfmt::skip]
fn single_instructions_give_the_values_of_the_manuals() {
    const NAN: u32 = 0x7fc0_0000;
    let float = f32::to_bits;
    // A processor, the code, v8 to v11, and what v32 and v33 then hold. They start as 0xaaaaaaaa.
    const OLD: u32 = 0xaaaa_aaaa;
    let cases: &[(&str, &str, [u32; 4], [u32; 2])] = &[
        ("gfx1030", "v_add_nc_u32_sdwa v32, sext(v8), v9 src0_sel:BYTE_1 src1_sel:WORD_1", [0xfe00, 0x5_0000, 0, 0], [3, OLD]),
        ("gfx1030", "v_mov_b32_sdwa v32, v8 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE", [0x1234, 0, 0, 0], [0xaa34_aaaa, OLD]),
        ("gfx1030", "v_mov_b32_sdwa v32, v8 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", [0x80, 0, 0, 0], [0xffff_8000, OLD]),
        ("gfx1030", "v_add_f16 v32, v8, v9", [0x3c00, 0x3c00, 0, 0], [0xaaaa_4000, OLD]),
        ("gfx942", "v_add_f16 v32, v8, v9", [0x3c00, 0x3c00, 0, 0], [0x4000, OLD]),
        ("gfx942", "v_fma_f16 v32, v8, v9, v9", [0x3c00, 0x3c00, 0, 0], [0xaaaa_4000, OLD]),
        ("gfx942", "v_pk_add_f32 v[32:33], v[8:9], v[10:11] op_sel:[1,0] op_sel_hi:[0,1] neg_hi:[0,1]", [1.0, 2.0, 4.0, 8.0].map(float), [6.0, -7.0].map(float)),
        ("gfx942", "v_pk_mov_b32 v[32:33], v[8:9], v[10:11] op_sel:[1,0]", [1, 2, 3, 4], [2, 3]),
        ("gfx942", "v_lshl_add_u64 v[32:33], v[8:9], 4, v[10:11]", [0x1000_0001, 0, 1, 1], [0x11, 2]),
        ("gfx942", "s_set_gpr_idx_on 2, gpr_idx(SRC0); v_mov_b32 v32, v8; s_set_gpr_idx_off", [1, 2, 3, 4], [3, OLD]),
        ("gfx942", "s_ff0_i32_b32 s8, 7; v_mov_b32 v32, s8", [0; 4], [3, OLD]),
        ("gfx942", "v_cvt_pk_fp8_f32 v32, v8, v9", [1.0, -240.0, 0.0, 0.0].map(float), [0xaaaa_ff40, OLD]),
        ("gfx942", "v_dot4c_i32_i8 v32, v8, v9", [0xff02, 0x0303, 0, 0], [OLD + 3, OLD]),
        ("gfx90a", "v_mad_f32 v32, v8, v8, v9", [0x3f80_0001, 0xbf80_0002, 0, 0], [0, OLD]),
        ("gfx1201", "v_cvt_pk_fp8_f32 v32, v8, v9", [1.0, -448.0, 0.0, 0.0].map(float), [0xaaaa_fe38, OLD]),
        ("gfx1201", "v_min_num_f32 v32, v8, v9; v_minimum_f32 v33, v8, v9", [NAN, float(1.0), 0, 0], [float(1.0), NAN]),
        ("gfx1201", "s_mov_b32 s8, 2.0; s_fmac_f32 s8, 4.0, 4.0; v_s_sqrt_f32 s9, 4.0; v_mov_b32 v32, s8; v_mov_b32 v33, s9", [0; 4], [18.0, 2.0].map(float)),
        ("gfx1201", "s_mul_u64 s[8:9], -1, 5; v_mov_b32 v32, s8; v_mov_b32 v33, s9", [0; 4], [-5i32 as u32, u32::MAX]),
        ("gfx1151", "s_cmp_lt_f32 1.0, 2.0; s_cselect_b32 s8, 7, 9; s_cvt_f16_f32 s9, 1.0; v_mov_b32 v32, s8; v_mov_b32 v33, s9", [0; 4], [7, 0x3c00]),
    ];
    for &(machine, source, inputs, wanted) in cases {
        let lanes = if machine.starts_with("gfx9") { 64 } else { 32 };
        let source = format!("v_mov_b32 v32, {OLD}; v_mov_b32 v33, {OLD}; {source}");
        let got = run(machine, &source, &inputs.map(|value| vec![value; lanes]), 2);
        assert_eq!(got, wanted.map(|value| vec![value; lanes]), "{machine}: {source}");
    }
}

#[test]
fn cdna_moves_data_across_the_halves_of_a_wave() {
    const KEPT: u32 = 99;
    type SourceLane = fn(u32) -> u32;
    let cases: [(&str, SourceLane); 5] = [
        ("v_mov_b32_dpp v32, v0 wave_shr:1", |lane| lane.checked_sub(1).unwrap_or(KEPT)),
        ("v_mov_b32_dpp v32, v0 wave_rol:1", |lane| (lane + 1) % 64),
        ("v_mov_b32_dpp v32, v0 row_bcast:15 row_mask:0xa", |lane| if lane & 16 != 0 { (lane & 48) - 1 } else { KEPT }),
        ("v_mov_b32_dpp v32, v0 row_bcast:31 row_mask:0xc", |lane| if lane >= 32 { 31 } else { KEPT }),
        ("v_xor_b32 v32, 0xfc, v2; ds_bpermute_b32 v32, v32, v0; s_waitcnt 0", |lane| 63 - lane),
    ];
    for (source, wanted) in cases {
        let got = run("gfx942", &format!("v_mov_b32 v32, {KEPT}; s_nop 1; {source}"), &[], 1);
        assert_eq!(got[0], (0..64).map(wanted).collect::<Vec<_>>(), "{source}");
    }
}

/// The layouts are the formulas of section 7.1.4 of CDNA3's manual, which the executor does not use.
#[test]
fn mfma_has_the_layouts_of_the_manual() {
    let mut random = Random(5);
    for (name, side, depth, blocks) in [
        ("4x4x4_16b", 4, 4, 16),
        ("16x16x4_4b", 16, 4, 4),
        ("32x32x4_2b", 32, 4, 2),
        ("16x16x32", 16, 32, 1),
        ("32x32x16", 32, 16, 1),
    ] {
        let (piece, items) = (depth * side * blocks / 64, side * side * blocks / 64);
        let inputs: Vec<Vec<u32>> = (0..4).map(|_| (0..64).map(|_| random.word()).collect()).collect();
        let element = |first: usize, block: usize, line: usize, k: usize| {
            let (lane, item) = (line + side * (block + blocks * (k / piece)), k % piece);
            i32::from((inputs[first + item / 4][lane] >> (8 * (item % 4))) as i8)
        };
        let [a, b] =
            [8, 10].map(|first| if piece == 4 { format!("v{first}") } else { format!("v[{first}:{}]", first + 1) });
        let got = run("gfx942", &format!("v_mfma_i32_{name}_i8 v[32:{}], {a}, {b}, 3", 31 + items), &inputs, items);

        let blocks_in_item = 64usize.div_ceil(side * side / 4);
        let rows_in_item = 64 / blocks_in_item / side;
        let groups = side / (4 * rows_in_item);
        for (block, i, j) in (0..blocks * side * side).map(|at| (at / side / side, at / side % side, at % side)) {
            let item = i % 4 + 4 * (i / (4 * rows_in_item) + groups * (block / blocks_in_item));
            let lane = j + side * (i / 4 % rows_in_item + rows_in_item * (block % blocks_in_item));
            let wanted: i32 = (0..depth).map(|k| element(0, block, i, k) * element(2, block, j, k)).sum();
            assert_eq!(got[item][lane] as i32, wanted + 3, "{name}: D[{block}, {i}, {j}]");
        }
    }
}
