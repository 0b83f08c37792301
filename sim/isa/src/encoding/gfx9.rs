//! The encodings of CDNA2, and of CDNA3 and 4.

use super::Format::*;
use super::HardwareRegister::*;
use super::{
    BufferFields, CounterFields, Encoding, Family, FlatFields, ImageFields, LdsFields, Policies, ScalarFields, pattern,
    segment,
};
use crate::bits::Bits;

pub const GFX90A: Encoding = Encoding {
    family: Family::Gfx9,
    patterns: &[
        pattern(Vop3p, 0b1_1010_0111, 9, Bits(16, 7)),
        pattern(Vop3, 0b11_0100, 6, Bits(16, 10)),
        pattern(Smem, 0b11_0000, 6, Bits(18, 8)),
        pattern(Ds, 0b11_0110, 6, Bits(17, 8)),
        segment(0, 0b11_0111, Bits(14, 2), Bits(18, 7)),
        segment(1, 0b11_0111, Bits(14, 2), Bits(18, 7)),
        segment(2, 0b11_0111, Bits(14, 2), Bits(18, 7)),
        pattern(Mubuf, 0b11_1000, 6, Bits(18, 7)),
        pattern(Mtbuf, 0b11_1010, 6, Bits(15, 4)),
        pattern(Mimg, 0b11_1100, 6, Bits(18, 7)),
    ],
    long_vop1: 320,
    scalar: ScalarFields {
        policy: [Bits::at(16), Bits::NONE, Bits::NONE],
        offset: Bits(32, 21),
        has_immediate: Bits::at(17),
        has_register: Bits::at(14),
    },
    lds: LdsFields { gds: Bits::at(16), accumulators: Bits::at(25) },
    flat: FlatFields {
        words: 2,
        policy: [Bits::at(16), Bits::at(17), Bits::at(25)],
        offset: Bits(0, 13),
        address: Bits(32, 8),
        data: Bits(40, 8),
        result: Bits(56, 8),
        base: Bits(48, 7),
        has_address: Bits::NONE,
        accumulators: Bits::at(55),
    },
    buffer: BufferFields {
        words: 2,
        policy: [Bits::at(14), Bits::at(17), Bits::at(15)],
        typed_policy: [Bits::at(14), Bits::at(54), Bits::at(53)],
        offset: Bits(0, 12),
        has_offset: Bits::at(12),
        has_index: Bits::at(13),
        address: Bits(32, 8),
        data: Bits(40, 8),
        descriptor: (Bits(48, 5), 4),
        scalar_offset: Bits(56, 8),
        format: Bits(19, 7),
        residency: Bits::NONE,
        to_lds: Bits::at(16),
        accumulators: Bits::at(55),
    },
    image: ImageFields {
        words: 2,
        policy: [Bits::at(13), Bits::at(25), Bits::at(7)],
        mask: Bits(8, 4),
        dimension: Bits::NONE,
        is_array: Bits::at(14),
        unnormalized: Bits::at(12),
        short_descriptor: Bits::NONE,
        short_coordinates: Bits::at(15),
        short_data: Bits::at(63),
        residency: [Bits::NONE; 2],
        lod_warning: Bits::at(17),
        extra_words: Bits::NONE,
        address: Bits(32, 8),
        data: Bits(40, 8),
        descriptor: (Bits(48, 5), 4),
        sampler: (Bits(53, 5), 4),
        accumulators: Bits::at(16),
    },
    policies: Policies::Cdna2,
    counters: CounterFields { loads: [Bits(0, 4), Bits(14, 2)], exports: Bits(4, 3), lds_and_scalar: Bits(8, 4) },
    hardware_registers: HARDWARE_REGISTERS.split_at(12).0,
};

pub const GFX940: Encoding = Encoding {
    flat: FlatFields { has_address: Bits::at(13), ..GFX90A.flat },
    policies: Policies::Cdna3,
    hardware_registers: HARDWARE_REGISTERS,
    ..GFX90A
};

/// CDNA2 has the first twelve.
const HARDWARE_REGISTERS: &[(u32, &str, Option<super::HardwareRegister>)] = &[
    (1, "MODE", Some(Mode)),
    (2, "STATUS", Some(Status)),
    (3, "TRAPSTS", Some(Inert)),
    (4, "HW_ID", Some(CdnaPlace)),
    (5, "GPR_ALLOC", None),
    (6, "LDS_ALLOC", None),
    (7, "IB_STS", None),
    (15, "SH_MEM_BASES", Some(MemoryBases)),
    (16, "TBA_LO", None),
    (17, "TBA_HI", None),
    (18, "TMA_LO", None),
    (19, "TMA_HI", None),
    (20, "XCC_ID", Some(Inert)),
    (21, "SQ_PERF_SNAPSHOT_DATA", None),
    (22, "SQ_PERF_SNAPSHOT_DATA1", None),
    (23, "SQ_PERF_SNAPSHOT_PC_LO", None),
    (24, "SQ_PERF_SNAPSHOT_PC_HI", None),
];
