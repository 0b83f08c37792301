//! What a profiled dispatch tells about its instructions and its occupancy.

use gpu::{Config, Dispatch, Profile};
use isa::Machine;

use crate::kernel::Device;

fn profile(machine: &str, source: &str, lds: u32) -> Profile {
    let device = Device::new(Config { machine: Machine::named(machine).unwrap(), ..Config::default() });
    let kernel = device.kernel(source);
    let dispatch = Dispatch { is_profiled: true, group_segment_size: lds, ..kernel.dispatch(5, 64, 0) };
    let outcome = device.run(&dispatch);
    let profile = outcome.profile.unwrap();
    assert_eq!(profile.opcodes.values().sum::<u64>(), outcome.wave_instructions);
    profile
}

#[test]
fn a_loop_is_counted_by_block_and_mnemonic() {
    let source = "s_mov_b32 s8, 3; v_mul_lo_u32 v1, v1, v1; s_nop 0; v_dual_mov_b32 v2, v0 :: v_dual_mov_b32 v3, v1; \
        s_add_i32 s8, s8, -1; s_cmp_lg_u32 s8, 0; s_cbranch_scc1 -8";
    let (profile, waves) = (profile("gfx1100", source, 0), 10);
    assert_eq!(profile.blocks, [(0, waves), (4, 2 * waves), (36, waves)]);
    assert_eq!([profile.opcodes["v_dual"], profile.opcodes["v_mul_lo_u32"]], [3 * waves; 2]);
    assert_eq!(profile.cost, waves * (1 + 3 * (4 + 1 + 1 + 1 + 3) + 1));
}

#[test]
fn matrix_products_cost_their_cycles() {
    for (machine, source, waves, cost) in [
        ("gfx1100", "v_wmma_i32_16x16x16_iu8 v[0:7], v[8:11], v[12:15], v[0:7]", 10, 32),
        ("gfx1201", "v_wmma_i32_16x16x16_iu8 v[0:7], v[8:9], v[12:13], v[0:7]", 10, 8),
        ("gfx942", "v_mfma_f32_16x16x16_f16 v[0:3], v[8:9], v[12:13], v[0:3]", 5, 4),
        ("gfx942", "v_mfma_f32_32x32x4_2b_f16 v[0:31], v[40:41], v[42:43], v[0:31]", 5, 16),
    ] {
        assert_eq!(profile(machine, source, 0).cost, waves * (cost + 1), "{source}");
    }
}

#[test]
fn registers_and_lds_limit_the_waves() {
    assert_eq!(profile("gfx1100", "s_nop 0", 0).waves, 16);
    assert_eq!(profile("gfx1100", "s_nop 0", 20 << 10).waves, 3);
    let cdna = profile("gfx942", "s_nop 0", 0);
    assert_eq!((cdna.vgprs, cdna.waves), (128, 4));
}
