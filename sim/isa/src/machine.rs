//! The processors, with one row for each.

use std::sync::OnceLock;

pub use crate::encoding::HardwareRegister;
use crate::encoding::{self, Encoding, Family};
use crate::float::Mode;
use crate::meaning::memory::Class;
use crate::meaning::renames::{self, Renames};
use crate::opcodes::{OpcodeInfo, Opcodes};
use crate::registers::WaveSize;

pub struct Machine {
    pub name: &'static str,
    /// What follows the name in a target id.
    pub features: &'static str,
    /// The values of `EF_AMDGPU_MACH` whose code it runs: its own, and that of its generic target.
    pub elf_machines: &'static [u32],
    pub(crate) encoding: &'static Encoding,
    numbers: &'static str,
    renames: &'static [Renames],
    /// That of native code. Every processor can run waves of 64.
    pub wave: WaveSize,
    pub entry: Entry,
    pub simd: Simd,
    /// The bits of [`Mode::WIRED`] that it has.
    pub wired_mode: u32,
    /// The most LDS of a workgroup, and the blocks in which it is given out.
    pub lds_size: u32,
    pub lds_block: u32,
    /// Whether `ds_permute` and `ds_bpermute` reach across the two halves of a wave of 64.
    pub permutes_whole_wave: bool,
    /// Whether a load into half a register clears the other half, as it does with ECC.
    pub loads_whole_registers: bool,
    pub host_atomics: HostAtomics,
    /// Whether a plain store reaches other workgroups only by a write-back, and not once it has been waited for.
    pub needs_write_back: bool,
    pub timing: Timing,
    pub has_images: bool,
    /// The frequency of the steady clock.
    pub real_time_mhz: u64,
    /// The PCI id of a product that has it.
    pub chip: u32,
}

/// The first state of a wave.
#[derive(Clone, Copy)]
pub struct Entry {
    /// Whether a work-item's three coordinates share v0. Otherwise they are in v0 to v2.
    pub packs_work_item_ids: bool,
    /// Whether the workgroup's coordinates are in the trap handler's registers, and not after the user SGPRs.
    pub has_ids_in_trap_registers: bool,
    /// Whether kernels reach their scratch through a buffer descriptor and an offset that they are given.
    pub has_scratch_buffer: bool,
}

/// What limits the waves on a SIMD.
#[derive(Clone, Copy)]
pub struct Simd {
    /// The SIMDs of a compute unit.
    pub per_unit: usize,
    pub waves: usize,
    /// Its registers of the native wave's width, and the blocks in which they are given out.
    pub vgprs: usize,
    pub vgpr_block: usize,
}

/// The atomics that work on the host's fine-grained memory. The others do nothing there, and return 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HostAtomics {
    OfPcie,
    Integers,
    All,
}

/// Which set of hazards the processor leaves to software.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna2,
    Rdna3,
    /// RDNA3.5 and RDNA4, which wait for transcendental results by themselves.
    LaterRdna,
}

pub static MACHINES: [Machine; 7] = [GFX1030, GFX1100, GFX1151, GFX1201, GFX90A, GFX942, GFX950];

const PACKED_IDS: Entry =
    Entry { packs_work_item_ids: true, has_ids_in_trap_registers: false, has_scratch_buffer: false };

const GFX1100: Machine = Machine {
    name: "gfx1100",
    features: "",
    elf_machines: &[0x41, 0x54],
    encoding: &encoding::GFX11,
    numbers: include_str!("../opcodes/gfx1100.txt"),
    renames: &[renames::FROM_RDNA3],
    wave: WaveSize::Wave32,
    entry: PACKED_IDS,
    simd: Simd { per_unit: 2, waves: 16, vgprs: 1536, vgpr_block: 24 },
    wired_mode: 0,
    lds_size: 64 << 10,
    lds_block: 1024,
    permutes_whole_wave: false,
    loads_whole_registers: false,
    host_atomics: HostAtomics::OfPcie,
    needs_write_back: false,
    timing: Timing::Rdna3,
    has_images: true,
    real_time_mhz: 100,
    chip: 0x744c,
};

const GFX1030: Machine = Machine {
    name: "gfx1030",
    elf_machines: &[0x36, 0x53],
    encoding: &encoding::GFX10,
    numbers: include_str!("../opcodes/gfx1030.txt"),
    renames: &[renames::BEFORE_RDNA3],
    entry: Entry { packs_work_item_ids: false, has_scratch_buffer: true, ..PACKED_IDS },
    simd: Simd { vgprs: 1024, vgpr_block: 16, ..GFX1100.simd },
    timing: Timing::Rdna2,
    chip: 0x73bf,
    ..GFX1100
};

const GFX1151: Machine = Machine {
    name: "gfx1151",
    elf_machines: &[0x4a, 0x54],
    numbers: include_str!("../opcodes/gfx1151.txt"),
    host_atomics: HostAtomics::Integers,
    timing: Timing::LaterRdna,
    chip: 0x1586,
    ..GFX1100
};

const GFX1201: Machine = Machine {
    name: "gfx1201",
    elf_machines: &[0x4e, 0x59],
    encoding: &encoding::GFX12,
    numbers: include_str!("../opcodes/gfx1201.txt"),
    renames: &[renames::FROM_RDNA3, renames::RDNA4],
    entry: Entry { has_ids_in_trap_registers: true, ..PACKED_IDS },
    wired_mode: Mode::ALWAYS_SCALES,
    permutes_whole_wave: true,
    host_atomics: HostAtomics::All,
    timing: Timing::LaterRdna,
    chip: 0x7550,
    ..GFX1100
};

const GFX942: Machine = Machine {
    name: "gfx942",
    features: ":sramecc+:xnack-",
    elf_machines: &[0x4c, 0x5f],
    encoding: &encoding::GFX940,
    numbers: include_str!("../opcodes/gfx942.txt"),
    renames: &[renames::BEFORE_RDNA3, renames::CDNA],
    wave: WaveSize::Wave64,
    entry: PACKED_IDS,
    simd: Simd { per_unit: 4, waves: 8, vgprs: 512, vgpr_block: 8 },
    wired_mode: Mode::UNSIGNED_SMALL_ZERO,
    lds_size: 64 << 10,
    lds_block: 512,
    permutes_whole_wave: true,
    loads_whole_registers: true,
    host_atomics: HostAtomics::All,
    needs_write_back: true,
    timing: Timing::Cdna3,
    has_images: false,
    real_time_mhz: 100,
    chip: 0x74a1,
};

const GFX90A: Machine = Machine {
    name: "gfx90a",
    elf_machines: &[0x3f],
    encoding: &encoding::GFX90A,
    numbers: include_str!("../opcodes/gfx90a.txt"),
    renames: &[renames::BEFORE_RDNA3, renames::CDNA, renames::CDNA2],
    entry: Entry { has_scratch_buffer: true, ..PACKED_IDS },
    wired_mode: Mode::FLUSHES_SHORT_FACTORS,
    host_atomics: HostAtomics::OfPcie,
    needs_write_back: false,
    timing: Timing::Cdna2,
    has_images: true,
    real_time_mhz: 25,
    chip: 0x740f,
    ..GFX942
};

const GFX950: Machine = Machine {
    name: "gfx950",
    elf_machines: &[0x4f, 0x5f],
    numbers: include_str!("../opcodes/gfx950.txt"),
    wired_mode: 0,
    lds_size: 160 << 10,
    lds_block: 1280,
    timing: Timing::Cdna4,
    chip: 0x75a0,
    ..GFX942
};

impl Machine {
    pub fn named(name: &str) -> Option<&'static Machine> {
        MACHINES.iter().find(|machine| machine.name == name)
    }

    pub fn family(&self) -> Family {
        self.encoding.family
    }

    /// Whether it is an Instinct card's: with accumulation registers, and a workgroup on one compute unit.
    pub fn is_cdna(&self) -> bool {
        self.family() == Family::Gfx9
    }

    /// Every opcode, ordered by format and number.
    pub fn opcodes(&self) -> Vec<OpcodeInfo> {
        self.table().list()
    }

    /// What the register with this number in `s_getreg` holds, if it is modelled.
    pub fn hardware_register(&self, number: u32) -> Option<HardwareRegister> {
        self.encoding.hardware_registers.iter().find(|row| row.0 == number)?.2
    }

    /// The bits of MODE that a kernel can set. The others enable traps.
    pub fn writable_mode(&self) -> u32 {
        0xff | Mode::F16_OVERFLOW | if self.family() == Family::Gfx12 { 0 } else { Mode::DX10_CLAMP | Mode::IEEE }
    }

    pub(crate) fn table(&self) -> &'static Opcodes {
        static TABLES: [OnceLock<Opcodes>; 7] = [const { OnceLock::new() }; 7];
        let index = MACHINES.iter().position(|machine| std::ptr::eq(machine, self)).expect("all machines are listed");
        TABLES[index].get_or_init(|| Opcodes::new(self.numbers, self.renames, self.family()))
    }
}

impl std::fmt::Debug for Machine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

impl HostAtomics {
    pub fn include(self, class: Class) -> bool {
        match self {
            Self::OfPcie => matches!(class, Class::Add | Class::Swap | Class::CompareSwap),
            Self::Integers => class != Class::Float,
            Self::All => true,
        }
    }
}
