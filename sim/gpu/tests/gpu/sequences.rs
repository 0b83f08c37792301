//! What lowering carries from one instruction to the next, and the short cuts for memory where they must decline.

use gpu::{Config, Dispatch};

use crate::kernel::Device;

/// Runs one wave of gfx1100, which finds its lane's number in v0 and four times that in v1. Gives v8.
fn run(source: &str) -> Vec<u32> {
    let results = [false, true].map(|portable| {
        let device = Device::new(Config { portable, ..Config::default() });
        let kernel = device.kernel(&format!("v_lshlrev_b32 v1, 2, v0; {source}; global_store_b32 v1, v8, s[0:1]"));
        let buffer = device.zeros(32);
        buffer.write(0, &[5]);
        let dispatch = kernel.dispatch(1, 32, buffer.address());
        device.run(&Dispatch { private_segment_size: 256, group_segment_size: 1024, ..dispatch });
        buffer.words()
    });
    assert_eq!(results[0], results[1], "{source}");
    results[0].clone()
}

fn check(source: &str, wanted: impl Fn(u32) -> u32) {
    assert_eq!(run(source), (0..32).map(wanted).collect::<Vec<_>>(), "{source}");
}

#[test]
fn a_scalar_is_read_again_after_each_kind_of_write() {
    for (write, value) in [
        ("s_nop 0", 1),
        ("s_mov_b32 s8, 7", 7),
        ("s_mov_b64 s[8:9], 9", 9),
        ("s_load_b32 s8, s[0:1], 0", 5),
        ("v_readlane_b32 s8, v0, 6", 6),
        ("v_cmp_gt_u32 s8, 2, v0", 3),
        // It reads the old value beside a new constant.
        ("v_cmp_gt_u32 s8, 33, s8", u32::MAX),
        ("s_mov_b32 m0, 0; s_movreld_b32 s8, 11", 11),
    ] {
        check(&format!("s_mov_b32 s8, 1; v_mov_b32 v8, s8; {write}; v_add_nc_u32 v8, s8, v8"), |_| {
            value.wrapping_add(1)
        });
    }
}

#[test]
fn more_scalars_than_rows_are_all_right() {
    let sums: String = (100..140).map(|term| format!("v_add_nc_u32 v8, {term}, v8;")).collect();
    check(&format!("v_mov_b32 v8, 0; {sums} {sums}"), |_| 2 * (100..140).sum::<u32>());
}

#[test]
fn scratch_holds_the_same_bytes_for_each_way_to_it() {
    let fill =
        "v_add_nc_u32 v4, 0x03020100, v0; v_mov_b32 v5, 0x07060504; scratch_store_b64 off, v[4:5], off offset:16";
    check(&format!("{fill}; scratch_load_b32 v8, off, off offset:18"), |_| 0x0504_0302);
    check(&format!("{fill}; scratch_load_u8 v8, off, off offset:16"), |lane| lane);
    check(&format!("{fill}; v_and_b32 v2, 4, v1; scratch_load_b32 v8, v2, off offset:16"), |lane| {
        if lane % 2 == 0 { 0x0302_0100 + lane } else { 0x0706_0504 }
    });
    check(&format!("{fill}; v_and_b32 v2, 3, v0; scratch_load_u16 v8, v2, off offset:17"), |lane| {
        0x0201 + 0x0101 * (lane % 4)
    });
}

#[test]
fn lanes_beyond_the_lds_read_zero_beside_those_within() {
    let fill = "v_add_nc_u32 v2, 1, v0; ds_store_b32 v1, v2 offset:896";
    check(&format!("{fill}; ds_load_b32 v8, v1 offset:960"), |lane| if lane < 16 { 17 + lane } else { 0 });
    check(&format!("{fill}; ds_load_2addr_b32 v[7:8], v1 offset0:224 offset1:225"), |lane| (lane + 2) % 33);
}
