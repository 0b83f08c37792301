//! A processor's opcodes: the numbers of `opcodes/*.txt`, each joined with its meaning.

use std::collections::BTreeMap;

use crate::encoding::Family;
use crate::encoding::Format::{self, *};
use crate::meaning::memory::MemoryOpcode;
use crate::meaning::renames::{Renames, shared_name};
use crate::meaning::scalar::ScalarOpcode;
use crate::meaning::vector::{Trait, VectorOpcode};
use crate::meaning::{MEANINGS, refused};

const FORMATS: [Format; 23] = [
    Sop1, Sop2, Sopc, Sopk, Sopp, Smem, Vop1, Vop2, Vopc, Vop3, Vop3p, Vopd, Ds, Flat, Global, Scratch, Mubuf, Mtbuf,
    Mimg, Vsample, Vinterp, Ldsdir, Exp,
];

pub struct Opcodes(BTreeMap<(Format, u32), (OpcodeInfo, Opcode)>);

pub enum Opcode {
    Scalar(ScalarOpcode),
    Vector(VectorOpcode),
    Memory(MemoryOpcode),
    /// The software GPU knows it only by name.
    Refused {
        name: &'static str,
        reason: &'static str,
    },
}

#[derive(Clone, Debug)]
pub struct OpcodeInfo {
    pub name: &'static str,
    /// The name under which its meaning is declared, which is RDNA3's for what that has too.
    pub shared_name: String,
    /// The microcode format, as RDNA3's manual spells it.
    pub format: String,
    pub number: u32,
    /// Why the software GPU does not run it, if so.
    pub refusal: Option<&'static str>,
}

impl Opcodes {
    /// Each line of `numbers` has a format, a number and a name.
    pub fn new(numbers: &'static str, renames: &[Renames], family: Family) -> Self {
        let formats = BTreeMap::from(FORMATS.map(|format| (format!("{format:?}").to_lowercase(), format)));
        let row = |line: &'static str| {
            let mut words = line.split(' ');
            let (word, number, name) = (words.next()?, words.next()?.parse().ok()?, words.next()?);
            let (format, shared_name) = (*formats.get(word)?, shared_name(name, renames));
            let refused = || Some(Opcode::Refused { name, reason: refused::reason(name)? });
            let opcode = meaning(format, name, &shared_name, family).or_else(refused)?;
            let refusal = if let Opcode::Refused { reason, .. } = opcode { Some(reason) } else { None };
            Some((
                (format, number),
                (OpcodeInfo { name, shared_name, format: word.to_uppercase(), number, refusal }, opcode),
            ))
        };
        Self(numbers.lines().map(|line| row(line).unwrap_or_else(|| panic!("`{line}` has no meaning"))).collect())
    }

    pub fn get(&self, format: Format, number: u32) -> Option<&Opcode> {
        self.0.get(&(format, number)).map(|(_, opcode)| opcode)
    }

    /// Ordered by format and number.
    pub fn list(&self) -> Vec<OpcodeInfo> {
        self.0.values().map(|(info, _)| info.clone()).collect()
    }
}

fn meaning(format: Format, name: &'static str, shared: &str, family: Family) -> Option<Opcode> {
    let memory = |key: &str| Some(Opcode::Memory(MemoryOpcode { name, ..*MEANINGS.memory.get(key)? }));
    match format {
        Sop1 | Sop2 | Sopc | Sopk | Sopp => {
            Some(Opcode::Scalar(ScalarOpcode { name, ..MEANINGS.scalar.get(shared)?.clone() }))
        }
        Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vopd => {
            let mut opcode = MEANINGS.vector.get(shared)?.clone();
            opcode.name = name;
            // The 16-bit instructions that CDNA has inherited do not keep the other half of their register.
            if family == Family::Gfx9 && (matches!(format, Vop1 | Vop2) || name.contains("_legacy_")) {
                opcode.with(Trait::ClearsHighHalf);
            }
            Some(Opcode::Vector(opcode))
        }
        Smem | Ds | Mimg | Vsample => memory(shared),
        Flat | Global | Scratch | Mubuf | Mtbuf => memory(shared.split_once('_')?.1),
        Vinterp | Ldsdir | Exp => None,
    }
}
