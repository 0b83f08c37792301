//! From words to instructions.
//!
//! An instruction comes out in terms that all families share: registers by their slots, operations by their meanings.
//! For RDNA3 the decoder accepts what LLVM's disassembler accepts, so an encoding with a reserved bit set, or with an
//! operand that its opcode cannot take, is no instruction. For the other families it ignores some such bits.

mod kernel;
pub mod memory;
pub mod operand;
pub mod scalar;
pub mod vector;

pub use self::kernel::KernelDescriptor;
use self::memory::Memory;
use self::scalar::Scalar;
use self::vector::Vector;
use crate::bits::Word;
use crate::encoding::{Family, Format};
use crate::machine::Machine;
use crate::opcodes::Opcode;
use crate::registers::WaveSize;

/// The length of the longest instruction, in words.
pub const MAX_WORDS: usize = 5;

pub enum Instruction {
    Scalar(Scalar),
    Vector(Vector),
    /// Two vector operations that read their sources before either writes.
    Dual([Vector; 2]),
    Memory(Memory),
    /// Its operands are not decoded, and its length is unknown.
    Refused {
        name: &'static str,
        reason: &'static str,
    },
}

/// Decodes the instruction at the start of `words`, and gives its length in words.
pub fn decode(machine: &'static Machine, words: &[u32], wave: WaveSize) -> Option<(Instruction, usize)> {
    let bits = words.iter().take(4).rev().fold(0, |bits, &word| bits << 32 | u128::from(word));
    let mut reader = Reader { machine, words, bits, length: 0, literal: None, wave };
    let first = reader.word()?;
    let (encoded_as, number) = machine.encoding.identify(bits)?;
    let (format, number) =
        if encoded_as == Format::Vop3 { machine.encoding.short_form(number) } else { (encoded_as, number) };
    let instruction = match (machine.table().get(format, number)?, encoded_as) {
        (&Opcode::Refused { name, reason }, _) => Instruction::Refused { name, reason },
        (Opcode::Scalar(opcode), _) => Instruction::Scalar(scalar::decode(&mut reader, opcode, first, format)?),
        (Opcode::Memory(opcode), _) => Instruction::Memory(memory::decode(&mut reader, opcode, format)?),
        (Opcode::Vector(opcode), Format::Vopd) => Instruction::Dual(vector::decode_dual(&mut reader, opcode, first)?),
        (Opcode::Vector(opcode), Format::Vop3) => {
            Instruction::Vector(vector::decode_long(&mut reader, opcode, first, format)?)
        }
        (Opcode::Vector(opcode), Format::Vop3p) => {
            Instruction::Vector(vector::decode_packed(&mut reader, opcode, first)?)
        }
        (Opcode::Vector(opcode), _) => Instruction::Vector(vector::decode_short(&mut reader, opcode, first, format)?),
    };
    Some((instruction, reader.length))
}

/// Hands out the words of one instruction.
struct Reader<'a> {
    machine: &'static Machine,
    words: &'a [u32],
    /// The first four words, from which fields are taken.
    bits: u128,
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

    /// Takes words until the instruction has this many.
    fn extend_to(&mut self, length: usize) -> Option<()> {
        self.length = length;
        require(length <= self.words.len())
    }

    fn family(&self) -> Family {
        self.machine.family()
    }

    /// Ends decoding if `condition` fails and the family's reserved bits are checked.
    fn check_reserved(&self, condition: bool) -> Option<()> {
        require(condition || self.family() != Family::Gfx11)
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
