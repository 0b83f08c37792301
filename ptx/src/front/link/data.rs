//! Lays the module's variables out in its two blocks, and works out their initial bytes.

use parser::ast::{Element, Linkage, Name, Number};

use super::{Global, Linked, Symbol};
use crate::front::flaw::Flaw;
use crate::front::layout::{Class, encode};
use crate::front::report::Report;
use crate::ir::{Place, Space, Type};
use crate::{Block, BlockInfo, Chunk, ImageInfo, Kind, ModuleInfo, Relocation, VariableInfo, limits};

fn block_of(info: &mut ModuleInfo, block: Block) -> &mut BlockInfo {
    match block {
        Block::Device => &mut info.device,
        Block::Managed => &mut info.managed,
    }
}

impl Linked<'_> {
    pub(super) fn lay_out_blocks(&mut self, report: &mut Report) {
        let mut order: Vec<usize> = (0..self.variables.len()).collect();
        let is_constant = |global: &Global| global.layout.class == Class::Memory(Space::Const);
        order.sort_by_key(|index| !is_constant(&self.variables[*index]));
        for &index in &order {
            let global = &mut self.variables[index];
            match place(global, &mut self.info) {
                Ok(place) => global.place = place,
                Err(flaw) => report.add(&self.sources[global.unit], flaw),
            }
            if is_constant(global) {
                self.info.constant_size = self.info.device.size;
            }
        }
        for index in order {
            if let Err(flaw) = self.initialize(index) {
                report.add(&self.sources[self.variables[index].unit], flaw);
            }
        }
    }

    fn initialize(&mut self, index: usize) -> Result<(), Flaw> {
        let Global { unit, at, layout, place: Some(Place::Block(block, offset)), .. } = self.variables[index] else {
            return Ok(());
        };
        let Some(elements) = self.variables[index].initializer.take() else { return Ok(()) };
        let size = layout.ty.bytes() as usize;
        let mut bytes = Vec::with_capacity(elements.len() * size);
        let mut relocations = Vec::new();
        for element in &elements {
            let bits = match element {
                Element::Number(number) => encode(*number, layout.ty).map_err(|message| Flaw::invalid(at, message))?,
                Element::Bytes(values) if size == 1 && layout.ty != Type::Pred => {
                    bytes.extend_from_slice(values);
                    continue;
                }
                Element::Bytes(values) => {
                    for &value in values {
                        let bits = encode(Number::Signed(value.into()), layout.ty)
                            .map_err(|message| Flaw::invalid(at, message))?;
                        bytes.extend_from_slice(&u128::from(bits).to_le_bytes()[..size]);
                    }
                    continue;
                }
                Element::Field => {
                    return Err(Flaw::invalid(at, "only a texture, surface or sampler reference has named fields"));
                }
                Element::Address(name) => match self.symbol(unit, name.name) {
                    Some(Symbol::Function(function)) => {
                        self.pointed_to.insert(function);
                        let address = self.address_of(function);
                        name.byte.map_or(address, |byte| address >> (8 * byte) & 0xFF)
                    }
                    Some(Symbol::Variable(target)) => {
                        relocations.push(relocation(
                            &self.variables[target],
                            name,
                            offset + bytes.len() as u64,
                            size,
                            at,
                        )?);
                        0
                    }
                    None => {
                        return Err(Flaw::invalid(at, format!("`{}` is not declared", name.name)));
                    }
                },
            };
            bytes.extend_from_slice(&u128::from(bits).to_le_bytes()[..size]);
        }
        let block = block_of(&mut self.info, block);
        block.chunks.push(Chunk { offset, bytes });
        block.relocations.append(&mut relocations);
        Ok(())
    }
}

fn relocation(target: &Global, name: &Name, offset: u64, size: usize, at: usize) -> Result<Relocation, Flaw> {
    let (block, start) = match target.place {
        Some(Place::Block(block, start)) => (block, start),
        Some(_) => {
            return Err(Flaw::invalid(at, format!("the address of `{}` is not constant", name.name)));
        }
        None => {
            return Err(Flaw { kind: Kind::Link, at, message: format!("no unit defines `{}`", name.name) });
        }
    };
    let addend = (start as i64).wrapping_add(displacement(name, target.layout.stride()));
    let size = if name.byte.is_some() { 1 } else { size.min(8) as u8 };
    Ok(Relocation { offset, target: block, addend, first_byte: name.byte.unwrap_or(0), size })
}

/// The bytes that `name[index] + offset` lies past the start of the variable.
pub fn displacement(name: &Name, stride: i64) -> i64 {
    name.index.unwrap_or(0).wrapping_mul(stride).wrapping_add(name.offset)
}

/// Finds room for a variable, and lists it.
fn place(global: &Global, info: &mut ModuleInfo) -> Result<Option<Place>, Flaw> {
    let Global { layout, name, .. } = *global;
    let block = if layout.is_managed { Block::Managed } else { Block::Device };
    match (layout.class, global.linkage) {
        (Class::Memory(Space::Shared), Linkage::Extern) => return Ok(Some(Place::DynamicShared)),
        (Class::Memory(Space::Shared), _) => {
            return Ok(Some(Place::Shared(global.unit, global.at as u32)));
        }
        (_, Linkage::Extern) => return Ok(None),
        (Class::Memory(Space::Local), _) => return Ok(Some(Place::Frame)),
        _ => {}
    }
    let memory = block_of(info, block);
    let offset = memory.size.next_multiple_of(layout.align.into());
    if offset + layout.size > limits::GLOBAL_SIZE {
        return Err(Flaw::invalid(
            global.at,
            format!("the module's variables pass the limit of {} bytes", limits::GLOBAL_SIZE),
        ));
    }
    memory.size = offset + layout.size.max(1);
    memory.align = memory.align.max(layout.align.into());
    if let Class::Image(kind) = layout.class {
        info.images.push(ImageInfo { name: name.to_owned(), kind, offset });
        return Ok(Some(Place::Image(offset)));
    }
    if !global.is_nested {
        let is_constant = layout.class == Class::Memory(Space::Const);
        info.variables.push(VariableInfo { name: name.to_owned(), block, offset, size: layout.size, is_constant });
    }
    Ok(Some(Place::Block(block, offset)))
}
