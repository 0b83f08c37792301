//! Memory instructions as text.

use super::{Line, Printer, immediate, vgprs};
use crate::decode::memory::{
    Address, BufferAddress, DIMENSIONS, FlatAddress, ImageAddress, LdsAddress, Memory, ScalarAddress, Segment,
};
use crate::encoding::{Family, Policies};
use crate::lanes::Type;
use crate::meaning::memory::{Action, Addressing};
use crate::meaning::scalar::ImmediateKind;
use crate::registers::NULL;
use crate::resource::DataFormat;

impl Printer {
    pub(super) fn memory(self, instruction: &Memory) -> String {
        let mut line = Line::new(instruction.opcode.name);
        match &instruction.address {
            Address::None => self.cache(&mut line, instruction),
            Address::Scalar(address) => self.scalar_memory(&mut line, instruction, address),
            Address::Lds(address) => lds(&mut line, instruction, address),
            Address::Flat(address) => self.flat(&mut line, instruction, address),
            Address::Buffer(address) => self.buffer(&mut line, instruction, address),
            Address::Image(address) => self.image(&mut line, instruction, address),
        }
        let is_redirected = matches!(
            (instruction.action, instruction.opcode.action),
            (Action::LoadToLds(_), Action::Load(_) | Action::LoadFormatted(..))
        );
        line.modifier_if(is_redirected, "lds");
        line.finish()
    }

    fn cache(self, line: &mut Line, instruction: &Memory) {
        let fields = instruction.cache.fields;
        let names = match self.machine.encoding.policies {
            Policies::Cdna3 if !matches!(instruction.address, Address::Scalar(_)) => ["sc0", "nt", "sc1"],
            Policies::Cdna2 | Policies::Cdna3 => ["glc", "slc", "scc"],
            Policies::Rdna2 | Policies::Rdna3 => ["glc", "slc", "dlc"],
            Policies::Rdna4 => {
                line.modifier_if(fields[0] != 0, format!("th:{}", temporal_hint(instruction)));
                let scope = ["CU", "SE", "DEV", "SYS"][usize::from(fields[1])];
                return line.modifier_if(fields[1] != 0, format!("scope:SCOPE_{scope}"));
            }
        };
        fields.into_iter().zip(names).for_each(|(field, name)| line.modifier_if(field != 0, name));
    }

    fn scalar_memory(self, line: &mut Line, instruction: &Memory, address: &ScalarAddress) {
        let hint = immediate::text(self.machine, ImmediateKind::Count, address.target.into());
        let base = self.sgprs(address.base, if instruction.opcode.addressing == Addressing::Buffer { 4 } else { 2 });
        let offset = format!("{}{:#x}", if address.offset < 0 { "-" } else { "" }, address.offset.unsigned_abs());
        let register = self.sgprs(address.offset_register, 1);
        match instruction.action {
            Action::Clock { .. } => return line.operand(self.sgprs(address.target, 2)),
            Action::Load(data) => line.operand(self.sgprs(address.target, data.bytes.div_ceil(4))),
            _ if instruction.opcode.name.contains("prefetch") => {
                line.operands.extend((!instruction.opcode.name.ends_with("pc_rel")).then_some(base));
                return line.operands.extend([offset, register, hint]);
            }
            _ => line.operand(hint),
        }
        line.operand(base);
        let shows_offset = address.offset != 0 || address.shows_offset;
        if address.offset_register == NULL && (shows_offset || self.machine.family() == Family::Gfx12) {
            line.operand(offset);
        } else {
            line.operand(register);
            line.modifier_if(shows_offset || self.machine.family() == Family::Gfx12, format!("offset:{offset}"));
        }
        self.cache(line, instruction);
    }

    fn flat(self, line: &mut Line, instruction: &Memory, address: &FlatAddress) {
        line.operands.extend(instruction.result.map(vgprs));
        if instruction.opcode.addressing != Addressing::LaneId {
            line.operand(or_off(address.vgprs.map(vgprs)));
        }
        line.operands.extend(instruction.data[0].map(vgprs));
        if address.segment != Segment::Flat {
            let count = if address.segment == Segment::Scratch { 1 } else { 2 };
            line.operand(or_off(address.sgpr.map(|slot| self.sgprs(slot, count))));
        }
        line.modifier_if(address.offset != 0, format!("offset:{}", address.offset));
        self.cache(line, instruction);
    }

    fn buffer(self, line: &mut Line, instruction: &Memory, address: &BufferAddress) {
        line.operands.extend(instruction.data[0].or(instruction.result).map(vgprs));
        line.operand(or_off(address.vgprs.map(vgprs)));
        line.operand(self.sgprs(address.descriptor, 4));
        line.operand(self.operand(address.scalar_offset, Type::I32));
        if let Some(code) = address.format {
            line.modifier_if(code != 1, format!("format:{}", self.format_name(code)));
        }
        line.modifier_if(address.has_index, "idxen");
        line.modifier_if(address.has_offset, "offen");
        line.modifier_if(address.offset != 0, format!("offset:{}", (address.offset << 8) as i32 >> 8));
        self.cache(line, instruction);
        line.modifier_if(address.reports_residency, "tfe");
    }

    fn format_name(self, code: u8) -> String {
        let widths =
            |format: DataFormat| format.channels.iter().rev().map(u32::to_string).collect::<Vec<_>>().join("_");
        if self.machine.is_cdna() {
            let layout = match DataFormat::from_code(Family::Gfx9, u32::from(code & 15 | 4 << 4)) {
                Some(format) => widths(format),
                None => if code & 15 == 0 { "INVALID" } else { "RESERVED_15" }.into(),
            };
            let number =
                ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"][usize::from(code >> 4)];
            let parts = [
                (layout != "8").then(|| format!("BUF_DATA_FORMAT_{layout}")),
                (number != "UNORM").then(|| format!("BUF_NUM_FORMAT_{number}")),
            ];
            return format!("[{}]", super::list(parts.into_iter().flatten()));
        }
        match DataFormat::from_code(self.machine.family(), code.into()) {
            Some(format) => format!("[BUF_FMT_{}_{:?}]", widths(format), format.number).to_uppercase(),
            None if code == 0 => "[BUF_FMT_INVALID]".into(),
            None => code.to_string(),
        }
    }

    fn image(self, line: &mut Line, instruction: &Memory, address: &ImageAddress) {
        line.operands.extend(instruction.data[0].or(instruction.result).map(vgprs));
        line.operand(match address.vgprs[..] {
            [group] => vgprs(group),
            _ => format!("[{}]", address.vgprs.iter().copied().map(vgprs).collect::<Vec<_>>().join(", ")),
        });
        if let Action::IntersectRay { .. } = instruction.action {
            line.operand(self.sgprs(address.descriptor, 4));
            return line.modifier_if(address.has_short_coordinates, "a16");
        }
        line.operand(self.sgprs(address.descriptor, 8));
        line.operands.extend(address.sampler.map(|slot| self.sgprs(slot, 4)));
        line.modifier_if(address.mask != 0, format!("dmask:{:#x}", address.mask));
        line.modifiers.extend(
            address.dimension.map(|dimension| format!("dim:SQ_RSRC_IMG_{}", DIMENSIONS[usize::from(dimension)].0)),
        );
        line.modifier_if(address.is_unnormalized, "unorm");
        self.cache(line, instruction);
        line.modifier_if(address.has_short_descriptor, "r128");
        line.modifier_if(address.has_short_coordinates, "a16");
        line.modifier_if(address.reports_residency, "tfe");
        line.modifier_if(address.reports_lod, "lwe");
        line.modifier_if(address.is_array, "da");
        line.modifier_if(address.has_short_data, "d16");
    }
}

fn or_off(text: Option<String>) -> String {
    text.unwrap_or("off".into())
}

fn temporal_hint(instruction: &Memory) -> String {
    let [hint, scope, _] = instruction.cache.fields.map(usize::from);
    let (kind, names) = match instruction.action {
        Action::Atomic(_) if hint >= 4 && scope < 2 => return format!("TH_ATOMIC_{hint:#x}"),
        Action::Atomic(_) => {
            ("ATOMIC", ["", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "CASCADE_RT", "CASCADE_NT", "CASCADE_NT"])
        }
        Action::Store(_) | Action::StoreFormatted(..) => {
            ("STORE", ["", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"])
        }
        _ if hint == 7 => return "0x7".into(),
        _ => ("LOAD", ["", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""]),
    };
    format!("TH_{kind}_{}", if (hint, scope) == (3, 3) && kind != "ATOMIC" { "BYPASS" } else { names[hint] })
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
