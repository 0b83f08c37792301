//! The sanitizer finds each kind of planted fault, at its instruction, and nothing in correct kernels.

use gpu::{Access, Alignment, Config, Dispatch, FaultKind, Operation, Space};

use crate::assembler::assemble;
use crate::buffer::Buffer;
use crate::kernel::Device;

/// What is found in two waves with 255 bytes each of global memory and LDS, and 15 of scratch. The
/// source is split at `!`, which marks the instruction that must be blamed. It gets four times the
/// work-item's number in v1, and 0 in v2.
fn findings_with(alignment: Alignment, source: &str) -> Vec<(FaultKind, u32)> {
    let source = format!("v_lshlrev_b32 v1, 2, v0; v_mov_b32 v2, 0; {source}");
    let run = |sanitize| {
        let device = Device::new(Config { sanitize, ..Config::default() });
        let (kernel, buffer) =
            (device.kernel(&source.replace('!', "")), Buffer::new(&device.space, &[0; 255], Access::ReadWrite));
        let dispatch = Dispatch {
            group_segment_size: 255,
            private_segment_size: 15,
            alignment,
            ..kernel.dispatch(2, 64, buffer.address())
        };
        (device.run(&dispatch).findings, kernel.pc(0))
    };
    assert_eq!(run(false).0, []);
    let (findings, start) = run(true);
    if let Some((before, _)) = source.split_once('!') {
        let marked = start + 4 * assemble(before, isa::WaveSize::Wave32).len() as u64;
        assert!(findings.iter().all(|finding| finding.pc == marked), "{findings:?}");
    }
    findings.into_iter().map(|finding| (finding.kind, finding.work_item[0])).collect()
}

fn findings(source: &str) -> Vec<(FaultKind, u32)> {
    findings_with(Alignment::Natural, source)
}

#[test]
fn one_byte_out_of_bounds() {
    for (source, space, work_item) in [
        ("global_store_b8 v1, v0, s[0:1] offset:2; ! global_store_b32 v1, v0, s[0:1]", Space::Global, 63),
        ("global_load_u16 v3, v1, s[0:1]; ! global_load_u16 v3, v1, s[0:1] offset:2", Space::Global, 63),
        ("s_load_b64 s[8:9], s[0:1], 244; ! s_load_b32 s8, s[0:1], 256", Space::Global, 0),
        ("ds_store_b8 v1, v0 offset:2; ! ds_store_b32 v1, v0", Space::Lds, 63),
        ("! ds_load_b32 v3, v1 offset:4096", Space::Lds, 0),
        ("scratch_store_b8 off, v0, off offset:14; ! scratch_store_b8 off, v0, off offset:15", Space::Scratch, 0),
    ] {
        let found = findings(source);
        let is_expected = matches!(&found[..], [(FaultKind::OutOfBounds { access, nearest }, item)]
            if access.space == space && *item == work_item && nearest.is_some() == (space == Space::Global));
        assert!(is_expected, "{source}: {found:?}");
    }
}

#[test]
fn a_scalar_load_that_was_widened_is_not_reported() {
    assert_eq!(findings("s_load_b32 s8, s[0:1], 252; s_load_b128 s[8:11], s[0:1], 240"), []);
}

#[test]
fn misalignment() {
    for (source, [any, natural]) in [
        ("! global_load_b32 v3, v2, s[0:1] offset:2", [0, 1]),
        ("! global_load_b64 v[3:4], v2, s[0:1] offset:4", [0, 1]),
        ("! global_load_b96 v[3:5], v2, s[0:1] offset:4", [0, 0]),
        ("v_cmpx_eq_u32 0, v0; ! ds_store_b16 v2, v0 offset:1", [0, 1]),
        ("! scratch_store_b64 off, v[0:1], off offset:4", [0, 0]),
        // Hardware ignores the low bits of a scalar address, so this one always goes wrong.
        ("! s_load_b32 s8, s[0:1], 1", [1, 1]),
    ] {
        for (alignment, count) in [(Alignment::Any, any), (Alignment::Natural, natural)] {
            let found = findings_with(alignment, source);
            assert!(
                found.len() == count && found.iter().all(|(kind, _)| matches!(kind, FaultKind::Misaligned { .. })),
                "{source}: {found:?}"
            );
        }
    }
}

#[test]
fn reads_of_lds_that_was_never_written() {
    for source in [
        "ds_store_b8 v1, v0; ds_load_u8 v3, v1; ! ds_load_u16 v3, v1",
        "! ds_add_u32 v2, v0",
        // What the first workgroup wrote does not count for the second.
        "s_cmp_lg_u32 s2, 0; s_cbranch_scc1 1f; ds_store_b8 v1, v0; 1: ! ds_load_u8 v3, v1",
    ] {
        assert!(matches!(findings(source)[..], [(FaultKind::Uninitialized { .. }, 0)]), "{source}");
    }
}

#[test]
fn bitwise_atomics_may_initialize_lds() {
    assert_eq!(findings("ds_and_b32 v2, v2; s_barrier; ds_load_b32 v3, v2"), []);
}

/// Clears the first words of LDS, and gives the address of the other wave's element in v4.
const CLEARED: &str =
    "ds_store_b16 v1, v2; ds_store_b8 v1, v2 offset:2; v_cmp_gt_u32 vcc_lo, 8, v0; s_and_saveexec_b32 s8, vcc_lo
    ds_store_b32 v1, v2; s_mov_b32 exec_lo, s8; s_barrier; v_xor_b32 v4, 128, v1";
const FIRST_WAVE_ONLY: &str = "v_cmpx_gt_u32 32, v0";
const SECOND_WAVE_ONLY: &str = "s_mov_b32 exec_lo, -1; v_cmpx_le_u32 32, v0";

#[test]
fn races_between_waves() {
    use Operation::{Atomic, Read, Write};
    let (read, write, atomic) = ("ds_load_u8 v3, v2 offset:1", "ds_store_b16 v2, v0", "ds_add_u32 v2, v0");
    for (first, other, second) in [
        (write, Write, read),
        (read, Read, write),
        (write, Write, write),
        (atomic, Atomic, write),
        (write, Write, atomic),
    ] {
        let found = findings(&format!("{CLEARED}; {FIRST_WAVE_ONLY}; {first}; {SECOND_WAVE_ONLY}; ! {second}"));
        let is_expected = matches!(&found[..], [(FaultKind::Race { other_operation, other_work_item: [31, 0, 0], .. }, 32)] if *other_operation == other);
        assert!(is_expected, "{first}, {second}: {found:?}");
        assert_eq!(
            findings(&format!("{CLEARED}; {FIRST_WAVE_ONLY}; {first}; s_barrier; {SECOND_WAVE_ONLY}; {second}")),
            []
        );
    }
}

#[test]
fn what_is_no_race() {
    for source in [
        "ds_load_u8 v3, v1; ds_load_u8 v3, v4",
        "ds_add_u32 v2, v0; ds_load_b32 v3, v2",
        // Lanes of one wave, and different bytes of one word.
        "v_xor_b32 v5, 4, v1; ds_store_b8 v1, v0; ds_load_u8 v3, v5",
        "ds_store_b8 v1, v0; ds_store_b8 v4, v0 offset:1",
        // A barrier made of an atomic counter, in word 1.
        "v_mov_b32 v5, 1
        v_cmp_ne_u32 vcc_lo, 1, v0; s_and_saveexec_b32 s8, vcc_lo; ds_store_b8 v1, v0; s_mov_b32 exec_lo, s8
        ds_add_u32 v2, v5 offset:4; 1: s_sleep 1; ds_load_b32 v3, v2 offset:4; v_cmp_ne_u32 vcc_lo, 64, v3; s_cbranch_vccnz 1b
        ds_load_u8 v3, v4",
    ] {
        assert_eq!(findings(&format!("{CLEARED}; {source}")), [], "{source}");
    }
}
