//! What a wave starts with, and how a grid is covered.

use gpu::{Config, Dispatch};
use isa::Family;
use isa::WaveSize;
use isa::resource::{Geometry, Image, ImageError};

use crate::assembler::assemble;
use crate::kernel::{Device, Kernel, descriptor};

#[test]
fn each_work_item_of_an_uneven_grid_runs_once() {
    // Counts at the work-item's position in a grid 13 wide and 7 high, of workgroups of 5 by 3 by 4.
    let source = "v_bfe_u32 v1, v0, 0, 10; v_bfe_u32 v2, v0, 10, 10; v_bfe_u32 v3, v0, 20, 10
        v_mad_u32_u24 v1, s2, 5, v1; v_mad_u32_u24 v2, s3, 3, v2; v_mad_u32_u24 v3, s4, 4, v3
        v_mad_u32_u24 v2, v3, 7, v2; v_mad_u32_u24 v1, v2, 13, v1; v_lshlrev_b32 v1, 2, v1
        v_mov_b32 v2, 1; global_atomic_add_u32 v1, v2, s[0:1]; s_endpgm";
    for (wave, shuffle_seed) in [(WaveSize::Wave32, None), (WaveSize::Wave64, None), (WaveSize::Wave32, Some(7))] {
        let device = Device::new(Config { shuffle_seed, threads: 3, ..Config::default() });
        let (kernel, counts) =
            (Kernel::new(&device.space, descriptor(wave), &assemble(source, wave)), device.zeros(13 * 7 * 4001));
        let outcome = device.run(&Dispatch {
            grid_size: [13, 7, 4001],
            workgroup_size: [5, 3, 4],
            ..kernel.dispatch(1, 1, counts.address())
        });
        assert!(counts.words().iter().all(|&count| count == 1));
        // Only the 4000 groups of 60 items and the 2000 of 36 have two waves.
        let waves = if wave == WaveSize::Wave32 { 9 * 1001 + 6000 } else { 9 * 1001 };
        assert_eq!(outcome.wave_instructions, 12 * waves);
    }
}

#[test]
fn user_sgprs_follow_the_descriptor() {
    let (device, wave) = (Device::plain(), WaveSize::Wave32);
    let mut padded = descriptor(wave);
    padded[13] = 13 << 1 | 1 << 8 | 1 << 10;
    padded[14] |= 0b101_1110;
    let stores: String = (0..15)
        .map(|sgpr| format!("v_mov_b32 v1, s{sgpr}; global_store_b32 v0, v1, s[4:5] offset:{};", 4 * sgpr))
        .collect();
    let (kernel, output) =
        (Kernel::new(&device.space, padded, &assemble(&(stores + "s_endpgm"), wave)), device.zeros(15));
    let addresses = Dispatch {
        packet_address: 0x2_0000_0001,
        queue_address: 0x4_0000_0003,
        dispatch_id: 9,
        ..kernel.dispatch(1, 1, output.address())
    };
    device.run(&Dispatch { grid_size: [1, 3, 1], private_segment_size: 48, ..addresses });
    let words = output.words();
    assert_eq!([&words[..4], &words[6..9], &words[13..]].concat(), [1, 2, 3, 4, 9, 0, 48, 2, 0x8000_0001]);
}

#[test]
fn registers_lds_and_scratch_start_as_garbage() {
    let device = Device::plain();
    let kernel = device.kernel(
        "v_mov_b32 v1, v30; v_mov_b32 v2, s30; ds_load_b32 v3, v0; scratch_load_b32 v4, off, off offset:200
        global_store_b128 v0, v[1:4], s[0:1]
        v_mov_b32 v30, 0; s_mov_b32 s30, 0; ds_store_b32 v0, v30; scratch_store_b32 off, v30, off offset:200",
    );
    // The second workgroup gets the storage that the first has zeroed.
    let output = device.zeros(4);
    device.run(&Dispatch {
        group_segment_size: 4,
        private_segment_size: 256,
        ..kernel.dispatch(2, 1, output.address())
    });
    assert!(!output.words().contains(&0), "{:x?}", output.words());
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_hosts_flush_mode_does_not_reach_kernels() {
    let device = Device::plain();
    let (kernel, output) = (device.kernel("v_add_f32 v1, 3, 4; global_store_b32 v0, v1, s[0:1]"), device.zeros(1));
    let (flushing, mut after) = (0x9fc0u32, 0u32);
    // SAFETY: this thread does no floating-point work of its own, and ends with the test.
    unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &flushing) };
    device.run(&kernel.dispatch(1, 1, output.address()));
    // SAFETY: the pointer is valid for the write.
    unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &mut after) };
    assert_eq!((output.words()[0], after), (7, flushing));
}

#[test]
fn images_are_sized_or_refused() {
    let image = Image {
        geometry: Geometry::D2,
        channel_type: 15,
        channel_order: 8,
        width: 17,
        height: 3,
        depth: 0,
        row_pitch: None,
    };
    assert_eq!(image.data_size(), Ok(3 * 512));
    assert_eq!(Image { row_pitch: Some(1024), ..image }.data_size(), Ok(3 * 1024));
    assert_eq!(Image { geometry: Geometry::D3, depth: 2, ..image }.data_size(), Ok(6 * 512));
    assert_eq!(Image { geometry: Geometry::Buffer, ..image }.data_size(), Ok(17 * 16));
    assert_eq!(Image { row_pitch: Some(256), ..image }.data_size(), Err(ImageError::Pitch));
    assert_eq!(Image { width: 0, ..image }.data_size(), Err(ImageError::Size));
    assert_eq!(Image { height: 16385, ..image }.data_size(), Err(ImageError::Size));
    assert_eq!(Image { channel_order: 99, ..image }.data_size(), Err(ImageError::Format));
    assert_eq!(image.descriptor(Family::Gfx11, 0x1080), Err(ImageError::Alignment));
}
