//! From words to instructions.
//!
//! The decoder accepts what LLVM's disassembler accepts: an encoding with a reserved bit set, or
//! with an operand that its opcode cannot take, is no instruction.

pub mod memory;
pub mod operand;
pub mod scalar;
pub mod vector;

use crate::bits::Word;
use crate::meaning::{Format, ISA, Refused};
use crate::registers::WaveSize;
use memory::Memory;
use scalar::Scalar;
use vector::Vector;

/// The length of the longest instruction, in words.
pub const MAX_WORDS: usize = 3;

pub enum Instruction {
    Scalar(Scalar),
    Vector(Vector),
    /// Two vector operations that read their sources before either writes.
    Dual([Vector; 2]),
    Memory(Memory),
    /// Its operands are not decoded, and its length is unknown.
    Refused(&'static Refused),
}

/// Decodes the instruction at the start of `words`, and gives its length in words.
pub fn decode(words: &[u32], wave: WaveSize) -> Option<(Instruction, usize)> {
    let mut reader = Reader { words, length: 0, literal: None, wave };
    let first = reader.word()?;
    let (format, number) = identify(first)?;
    let instruction = match format {
        _ if let Some(refused) = ISA.refused.get(&(format, number)) => Instruction::Refused(refused),
        Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp => {
            Instruction::Scalar(scalar::decode(&mut reader, first, format, number)?)
        }
        Format::Vop1 | Format::Vop2 | Format::Vopc => {
            Instruction::Vector(vector::decode_short(&mut reader, first, format, number)?)
        }
        Format::Vop3 => Instruction::Vector(vector::decode_long(&mut reader, first, number)?),
        Format::Vop3p => Instruction::Vector(vector::decode_packed(&mut reader, first, number)?),
        Format::Vopd => Instruction::Dual(vector::decode_dual(&mut reader, first)?),
        _ => Instruction::Memory(memory::decode(&mut reader, first, format, number)?),
    };
    Some((instruction, reader.length))
}

/// The format of an instruction and its opcode's number.
fn identify(word: Word) -> Option<(Format, u32)> {
    use Format::*;
    let (format, low, width) = match word.field(23, 9) {
        0x0f8..=0x0fb => (Vopc, 17, 8),
        0x0fc..=0x0ff => (Vop1, 9, 8),
        0x000..=0x0f7 => (Vop2, 25, 6),
        0x100..=0x15f => (Sop2, 23, 7),
        0x160..=0x17c => (Sopk, 23, 5),
        0x17d => (Sop1, 8, 8),
        0x17e => (Sopc, 16, 7),
        0x17f => (Sopp, 16, 7),
        0x190..=0x197 => (Vopd, 22, 4),
        0x198 => (Vop3p, 16, 7),
        0x19a => (Vinterp, 16, 7),
        0x19c..=0x19d => (Ldsdir, 20, 2),
        0x1a8..=0x1af => (Vop3, 16, 10),
        0x1b0..=0x1b7 => (Ds, 18, 8),
        0x1b8..=0x1bf => (*[Flat, Scratch, Global].get(word.field(16, 2) as usize)?, 18, 7),
        0x1c0..=0x1c7 => (Mubuf, 18, 8),
        0x1d0..=0x1d7 => (Mtbuf, 15, 4),
        0x1e0..=0x1e7 => (Mimg, 18, 8),
        0x1e8..=0x1ef => (Smem, 18, 8),
        0x1f0..=0x1f7 => (Exp, 0, 0),
        _ => return None,
    };
    Some((format, word.field(low, width)))
}

/// Hands out the words of one instruction.
struct Reader<'a> {
    words: &'a [u32],
    length: usize,
    literal: Option<u32>,
    wave: WaveSize,
}

impl Reader<'_> {
    fn word(&mut self) -> Option<Word> {
        let word = *self.words.get(self.length)?;
        self.length += 1;
        Some(Word(word))
    }

    /// The word after the instruction, which all its literal operands share.
    fn literal(&mut self) -> Option<u32> {
        if self.literal.is_none() {
            self.literal = Some(self.word()?.0);
        }
        self.literal
    }
}

/// Ends decoding unless `condition` holds.
fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
