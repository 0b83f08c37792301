//! Hardware registers, messages, clocks and indexed scalar moves.

use std::sync::LazyLock;
use std::time::Instant;

use isa::apertures::{LDS_APERTURE, SCRATCH_APERTURE};
use isa::bits::{Word, low_bits};
use isa::decode::operand::Operand;
use isa::decode::operand::{scalar_input, scalar_output};
use isa::decode::scalar::Scalar;
use isa::float::Mode;
use isa::lanes::Type;
use isa::machine::HardwareRegister;
use isa::meaning::scalar::System;
use isa::meaning::vector::Relative;
use isa::registers::{FIRST_TTMP, M0, Registers, SCC, Slots, VCC};

use super::{Executor, Result};
use crate::FaultKind;

const GET_DOORBELL: u64 = 128;
const GET_REAL_TIME: u64 = 131;

/// The clocks follow the host's.
const SHADER_MHZ: u64 = 2500;

impl Executor<'_, '_> {
    pub(super) fn system(&mut self, pc: u64, system: System, instruction: &Scalar) -> Result<()> {
        let unsupported = |reason| {
            let kind = FaultKind::Unsupported { instruction: instruction.opcode.name.into(), reason };
            self.fault(kind, pc)
        };
        let size = self.wave.registers.size;
        let [first, second] = [0, 1].map(|position| self.wave.registers.read(instruction.input(position, size)));
        let field = Word(first as u32);
        let (id, offset, width) = (field.field(0, 6), field.field(6, 5), field.field(11, 5) + 1);
        let register = self.target.machine.hardware_register(id);
        let read = match system {
            System::GetRegister | System::SetRegister => {
                let register = register.ok_or_else(|| unsupported("that hardware register is not modelled"))?;
                u64::from(self.hardware_register(register) >> offset) & low_bits(width)
            }
            System::MessageWithReply if first == GET_REAL_TIME => ticks(self.target.machine.real_time_mhz),
            System::MessageWithReply if first == GET_DOORBELL => 0,
            System::Message | System::MessageWithReply => {
                return Err(unsupported("that message is not modelled"));
            }
            System::SetMode(_) | System::MoveRelative(_) => 0,
        };

        let registers = &mut self.wave.registers;
        match system {
            // A kernel can write no other hardware register.
            System::SetRegister if register == Some(HardwareRegister::Mode) => self.set_mode(offset, width, second),
            System::SetMode(offset) => self.set_mode(offset, 4, first),
            System::MoveRelative(relative) => move_relative(registers, instruction, relative),
            _ => registers.write(instruction.output(size), read),
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn read_clock(&mut self, output: Slots, is_steady: bool) {
        self.wave
            .registers
            .write(output, ticks(if is_steady { self.target.machine.real_time_mhz } else { SHADER_MHZ }));
    }

    fn hardware_register(&self, register: HardwareRegister) -> u32 {
        let (registers, seat, index) = (&self.wave.registers, self.common.seat as u32, self.wave.index as u32);
        match register {
            HardwareRegister::Mode => registers.mode.0 & self.target.machine.writable_mode(),
            HardwareRegister::Status => {
                let vcc = registers.read(scalar_input(Operand::Sgpr(VCC), Type::Mask, registers.size));
                let is_valid = 1 << 16;
                registers.scalar(SCC) | u32::from(registers.exec() == 0) << 9 | u32::from(vcc == 0) << 10 | is_valid
            }
            HardwareRegister::MemoryBases => (SCRATCH_APERTURE >> 48 | LDS_APERTURE >> 48 << 16) as u32,
            // The wave's slot and SIMD, its multiprocessor, and its shader engine. As on a card, the numbers have gaps.
            HardwareRegister::RdnaPlace => (index / 4) | (index % 4) << 8 | 1 << 10 | seat << 18,
            HardwareRegister::CdnaPlace => {
                (index / 4) | (index % 4) << 4 | (1 + 2 * (seat % 2)) << 8 | (seat / 2) << 13
            }
            HardwareRegister::Cycles { first, count } => (ticks(SHADER_MHZ) >> first & low_bits(count)) as u32,
            HardwareRegister::Inert => 0,
        }
    }

    fn set_mode(&mut self, offset: u32, width: u32, value: u64) {
        let mask = (low_bits(width) << offset) as u32 & self.target.machine.writable_mode();
        let Mode(mode) = &mut self.wave.registers.mode;
        *mode = *mode & !mask | (value << offset) as u32 & mask;
    }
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
