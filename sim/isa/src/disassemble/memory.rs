//! Memory instructions as text.

use super::{Line, immediate, operand, range, sgprs};
use crate::decode::memory::{
    Address, BufferAddress, DIMENSIONS, FlatAddress, ImageAddress, LdsAddress, Memory, ScalarAddress,
};
use crate::decode::operand::Vgprs;
use crate::format::DataFormat;
use crate::lanes::Type;
use crate::meaning::Format;
use crate::meaning::memory::{Action, Addressing};
use crate::meaning::scalar::ImmediateKind;
use crate::registers::{NULL, WaveSize};

pub fn text(instruction: &Memory) -> String {
    let mut line = Line::new(&instruction.opcode.name);
    match &instruction.address {
        Address::None => {}
        Address::Scalar(address) => scalar(&mut line, instruction, address),
        Address::Lds(address) => lds(&mut line, instruction, address),
        Address::Flat(address) => flat(&mut line, instruction, address),
        Address::Buffer(address) => buffer(&mut line, instruction, address),
        Address::Image(address) => image(&mut line, instruction, address),
    }
    line.finish()
}

fn vgprs(group: Vgprs) -> String {
    range("v", group.first, group.count)
}

fn or_off(text: Option<String>) -> String {
    text.unwrap_or("off".into())
}

fn cache(line: &mut Line, instruction: &Memory) {
    line.modifier_if(instruction.cache.glc, "glc");
    line.modifier_if(instruction.cache.slc, "slc");
    line.modifier_if(instruction.cache.dlc, "dlc");
}

fn scalar(line: &mut Line, instruction: &Memory, address: &ScalarAddress) {
    line.operand(match instruction.opcode.action {
        Action::Load(data) => sgprs(address.target, data.bytes / 4),
        _ => immediate::text(ImmediateKind::Count, address.target.into()),
    });
    line.operand(sgprs(address.base, if instruction.opcode.addressing == Addressing::Buffer { 4 } else { 2 }));
    let offset = format!("{}{:#x}", if address.offset < 0 { "-" } else { "" }, address.offset.unsigned_abs());
    if address.offset_register == NULL && address.offset != 0 {
        line.operand(offset);
    } else {
        line.operand(sgprs(address.offset_register, 1));
        line.modifier_if(address.offset != 0, format!("offset:{offset}"));
    }
    cache(line, instruction);
}

fn lds(line: &mut Line, instruction: &Memory, address: &LdsAddress) {
    let groups = [instruction.result, address.vgpr].into_iter().chain(instruction.data);
    line.operands.extend(groups.flatten().map(vgprs));
    let offset = address.offset;
    if let Addressing::TwoOffsets(_) = instruction.opcode.addressing {
        for (index, part) in offset.to_le_bytes().into_iter().enumerate() {
            line.modifier_if(part != 0, format!("offset{index}:{part}"));
        }
    } else if let Action::Swizzle = instruction.opcode.action {
        line.modifier_if(offset != 0, format!("offset:{}", immediate::swizzle(offset)));
    } else {
        line.modifier_if(offset != 0, format!("offset:{offset}"));
    }
    line.modifier_if(address.is_gds, "gds");
}

fn flat(line: &mut Line, instruction: &Memory, address: &FlatAddress) {
    line.operands.extend(instruction.result.map(vgprs));
    if instruction.opcode.addressing != Addressing::LaneId {
        line.operand(or_off(address.vgprs.map(vgprs)));
    }
    line.operands.extend(instruction.data[0].map(vgprs));
    if address.segment != Format::Flat {
        line.operand(or_off(
            address.sgpr.map(|code| sgprs(code, if address.segment == Format::Scratch { 1 } else { 2 })),
        ));
    }
    line.modifier_if(address.offset != 0, format!("offset:{}", address.offset));
    cache(line, instruction);
}

fn buffer(line: &mut Line, instruction: &Memory, address: &BufferAddress) {
    line.operands.extend(instruction.data[0].or(instruction.result).map(vgprs));
    line.operand(or_off(address.vgprs.map(vgprs)));
    line.operand(sgprs(address.descriptor, 4));
    line.operand(operand(address.scalar_offset, Type::I32, WaveSize::Wave32));
    if let Some(code) = address.format {
        line.modifier_if(code != 1, format!("format:{}", format_name(code)));
    }
    line.modifier_if(address.has_index, "idxen");
    line.modifier_if(address.has_offset, "offen");
    line.modifier_if(address.offset != 0, format!("offset:{}", address.offset));
    cache(line, instruction);
    line.modifier_if(address.reports_residency, "tfe");
}

fn format_name(code: u8) -> String {
    match DataFormat::from_code(code.into()) {
        Some(DataFormat { channels, number }) => {
            let widths: String = channels.iter().rev().map(|bits| format!("{bits}_")).collect();
            format!("[BUF_FMT_{widths}{number:?}]").to_uppercase()
        }
        None if code == 0 => "[BUF_FMT_INVALID]".into(),
        None => code.to_string(),
    }
}

fn image(line: &mut Line, instruction: &Memory, address: &ImageAddress) {
    line.operands.extend(instruction.data[0].or(instruction.result).map(vgprs));
    line.operand(match address.vgprs[..] {
        [group] => vgprs(group),
        _ => {
            format!("[{}]", address.vgprs.iter().copied().map(vgprs).collect::<Vec<_>>().join(", "))
        }
    });
    line.operand(sgprs(address.descriptor, 8));
    line.modifier_if(address.mask != 0, format!("dmask:{:#x}", address.mask));
    line.modifiers.push(format!("dim:SQ_RSRC_IMG_{}", DIMENSIONS[usize::from(address.dimension)].0));
    line.modifier_if(address.is_unnormalized, "unorm");
    cache(line, instruction);
    line.modifier_if(address.has_short_descriptor, "r128");
    line.modifier_if(address.has_short_coordinates, "a16");
    line.modifier_if(address.reports_residency, "tfe");
    line.modifier_if(address.reports_lod, "lwe");
    line.modifier_if(address.has_short_data, "d16");
}
