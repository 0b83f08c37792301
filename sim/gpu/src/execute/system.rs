//! Hardware registers, messages, clocks and indexed scalar moves.

use std::sync::LazyLock;
use std::time::Instant;

use isa::apertures::{LDS_APERTURE, SCRATCH_APERTURE};
use isa::bits::{Word, low_bits};
use isa::decode::operand::Operand;
use isa::decode::operand::{scalar_input, scalar_output};
use isa::decode::scalar::Scalar;
use isa::lanes::Type;
use isa::meaning::scalar::{Relative, System};
use isa::registers::{FIRST_TTMP, M0, Registers, SCC, VCC};

use super::{Executor, Result};
use crate::FaultKind;

const MODE: u32 = 1;
const STATUS: u32 = 2;
const TRAP_STATUS: u32 = 3;
const MEMORY_BASES: u32 = 15;
const HARDWARE_ID1: u32 = 23;
const HARDWARE_ID2: u32 = 24;
const SHADER_CYCLES: u32 = 29;

/// The bits of MODE that a kernel can set. The others enable traps.
const WRITABLE_MODE: u32 = 0x0080_03ff;

const GET_DOORBELL: u64 = 128;
const GET_REAL_TIME: u64 = 131;

/// Both clocks follow the host's.
const SHADER_MHZ: u64 = 2500;
const REAL_TIME_MHZ: u64 = 100;

impl Executor<'_, '_> {
    pub(super) fn system(&mut self, pc: u64, system: System, instruction: &Scalar) -> Result<()> {
        let unsupported = |reason| {
            let kind = FaultKind::Unsupported { instruction: instruction.opcode.name.clone(), reason };
            self.fault(kind, pc)
        };
        let size = self.wave.registers.size;
        let [first, second] = [0, 1].map(|position| self.wave.registers.read(instruction.input(position, size)));
        let field = Word(first as u32);
        let (id, offset, width) = (field.field(0, 6), field.field(6, 5), field.field(11, 5) + 1);
        let read = match system {
            System::GetRegister | System::SetRegister => {
                let value =
                    self.hardware_register(id).ok_or_else(|| unsupported("that hardware register is not modelled"))?;
                u64::from(value >> offset) & low_bits(width)
            }
            System::MessageWithReply if first == GET_REAL_TIME => ticks(REAL_TIME_MHZ),
            System::MessageWithReply if first == GET_DOORBELL => 0,
            System::Message | System::MessageWithReply => {
                return Err(unsupported("that message is not modelled"));
            }
            System::SetMode(_) | System::MoveRelative(_) => 0,
        };

        let registers = &mut self.wave.registers;
        match system {
            // A kernel can write no other hardware register.
            System::SetRegister if id == MODE => set_mode(registers, offset, width, second),
            System::SetMode(offset) => set_mode(registers, offset, 4, first),
            System::MoveRelative(relative) => move_relative(registers, instruction, relative),
            _ => registers.write(instruction.output(size), read),
        }
        Ok(())
    }

    fn hardware_register(&self, id: u32) -> Option<u32> {
        let registers = &self.wave.registers;
        Some(match id {
            MODE => registers.mode.0,
            STATUS => {
                let vcc = registers.read(scalar_input(Operand::Sgpr(VCC), Type::Mask, registers.size));
                let is_valid = 1 << 16;
                registers.scalar(SCC) | u32::from(registers.exec() == 0) << 9 | u32::from(vcc == 0) << 10 | is_valid
            }
            MEMORY_BASES => (SCRATCH_APERTURE >> 48 | LDS_APERTURE >> 48 << 16) as u32,
            // The wave's slot and its SIMD, on processor 0.
            HARDWARE_ID1 => (self.wave.index / 4 + self.wave.index % 4 * 256) as u32,
            TRAP_STATUS | HARDWARE_ID2 => 0,
            SHADER_CYCLES => ticks(SHADER_MHZ) as u32 & 0xf_ffff,
            _ => return None,
        })
    }
}

fn set_mode(registers: &mut Registers, offset: u32, width: u32, value: u64) {
    let mask = (low_bits(width) << offset) as u32 & WRITABLE_MODE;
    registers.mode.0 = registers.mode.0 & !mask | (value << offset) as u32 & mask;
}

fn ticks(megahertz: u64) -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    (START.elapsed().as_nanos() * u128::from(megahertz) / 1000) as u64
}

/// A source beyond the SGPRs and VCC reads s0, and a write there is dropped.
fn move_relative(registers: &mut Registers, instruction: &Scalar, relative: Relative) {
    let (size, of) = (registers.size, instruction.opcode.result.unwrap_or(Type::I32));
    let (source_offset, result_offset) = relative.offsets(registers.scalar(M0));
    let shifted = |code: u8, offset: u32| {
        let shifted = u8::try_from(u64::from(code) + u64::from(offset)).ok()?;
        (offset == 0 || shifted < FIRST_TTMP).then_some(shifted & !(of.registers(size) - 1))
    };
    let source = match instruction.sources[0] {
        Operand::Sgpr(code) => Operand::Sgpr(shifted(code, source_offset).unwrap_or(0)),
        other => other,
    };
    let value = registers.read(scalar_input(source, of, size));
    if let Some(code) = instruction.result.and_then(|code| shifted(code, result_offset)) {
        registers.write(scalar_output(code, of, size), value);
    }
}
