//! The instruction set, declared once: each opcode's number, name, operands and meaning.
//!
//! The decoder, the disassembler, the executor and the list of instructions all read these tables.

mod compare;
mod float;
pub mod integer;
pub mod memory;
pub mod packed;
pub mod refused;
pub mod scalar;
pub mod vector;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use memory::MemoryOpcode;
use scalar::ScalarOpcode;
use vector::VectorOpcode;

pub static ISA: LazyLock<Isa> = LazyLock::new(|| {
    let mut isa = Isa::default();
    scalar::declare(&mut isa.scalar);
    for declare in [integer::declare, float::declare, compare::declare, packed::declare, vector::declare] {
        declare(&mut vector::Rows(&mut isa.vector));
    }
    memory::declare(&mut isa.memory);
    refused::declare(&mut isa.refused);
    isa
});

#[derive(Default)]
pub struct Isa {
    pub scalar: Table<ScalarOpcode>,
    pub vector: Table<VectorOpcode>,
    pub memory: Table<MemoryOpcode>,
    pub refused: Table<Refused>,
}

/// Opcodes by format and number.
pub type Table<T> = BTreeMap<(Format, u32), T>;

/// An instruction that the software GPU knows only by name.
pub struct Refused {
    pub name: String,
    pub reason: &'static str,
}

/// The manual's microcode formats. Each numbers its opcodes on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vopd,
    Ds,
    Flat,
    Global,
    Scratch,
    Mubuf,
    Mtbuf,
    Mimg,
    Vinterp,
    Ldsdir,
    Exp,
}

/// An opcode of gfx1100.
#[derive(Clone, Debug)]
pub struct OpcodeInfo {
    pub name: &'static str,
    /// The microcode format, as the manual spells it.
    pub format: String,
    pub number: u32,
    /// Why the software GPU does not run it, if so.
    pub refusal: Option<&'static str>,
}

/// Every opcode of gfx1100, ordered by format and number.
pub fn opcodes() -> Vec<OpcodeInfo> {
    let isa: &'static Isa = &ISA;
    let mut all = BTreeMap::new();
    all.extend(isa.scalar.iter().map(|(key, opcode)| (key, (&opcode.name, None))));
    all.extend(isa.vector.iter().map(|(key, opcode)| (key, (&opcode.name, None))));
    all.extend(isa.memory.iter().map(|(key, opcode)| (key, (&opcode.name, None))));
    all.extend(isa.refused.iter().map(|(key, opcode)| (key, (&opcode.name, Some(opcode.reason)))));
    all.into_iter()
        .map(|(&(format, number), (name, refusal))| OpcodeInfo {
            name,
            format: format!("{format:?}").to_uppercase(),
            number,
            refusal,
        })
        .collect()
}

/// Adds an opcode to its table.
fn insert<T>(table: &mut Table<T>, format: Format, number: u32, opcode: T) -> &mut T {
    assert!(!table.contains_key(&(format, number)), "{format:?} {number} is declared twice");
    table.entry((format, number)).or_insert(opcode)
}
