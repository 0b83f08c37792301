//! Links the object files that LLVM makes of our IR into a code object.
//!
//! Starting lld takes longer than compiling a small kernel, and LLVM's library does not have it. Our objects need little of a
//! linker: they have no writable data, and reach everything relative to the program counter. Whatever else is refused.

mod exports;
mod image;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use goblin::elf::section_header::{SHF_ALLOC, SHN_ABS, SHN_UNDEF, SHT_NOBITS};
use goblin::elf::sym::{STB_LOCAL, STB_WEAK, STT_FILE, STT_SECTION};
use goblin::elf::{Elf, Reloc, Sym};

use image::{Image, Symbol};

#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("an object file is damaged")]
    Damaged,
    #[error("the object files are for different GPUs")]
    Mixed,
    #[error("undefined symbol {0}")]
    Undefined(String),
    #[error("duplicate symbol {0}")]
    Duplicate(String),
    #[error("no place for section {0}")]
    Section(String),
    #[error("relocation {kind} against {symbol:?} needs the loader's help")]
    Relocation { kind: u32, symbol: String },
}

pub fn link(files: &[&[u8]]) -> Result<Vec<u8>, Flaw> {
    let elves: Vec<_> = files.iter().map(|file| Elf::parse(file)).collect::<Result<_, _>>().or(Err(Flaw::Damaged))?;
    let header = elves.first().ok_or(Flaw::Damaged)?.header;
    if elves.iter().any(|elf| (elf.header.e_ident, elf.header.e_flags) != (header.e_ident, header.e_flags)) {
        return Err(Flaw::Mixed);
    }
    let mut image = Image::new(header);
    let objects: Vec<_> =
        elves.into_iter().zip(files).map(|(elf, file)| Object::add(elf, file, &mut image)).collect::<Result<_, _>>()?;
    let symbols = Symbols::resolve(&objects)?;
    image.lay_out(&symbols.all);
    objects.iter().try_for_each(|object| object.relocate(&symbols, &mut image))?;
    Ok(image.into_file())
}

struct Object<'a> {
    elf: Elf<'a>,
    /// For each section that is kept, the image's section and the offset in it.
    places: Vec<Option<(usize, u64)>>,
}

impl<'a> Object<'a> {
    fn add(elf: Elf<'a>, file: &[u8], image: &mut Image) -> Result<Self, Flaw> {
        let mut places = Vec::new();
        for header in &elf.section_headers {
            let name = elf.shdr_strtab.get_at(header.sh_name).ok_or(Flaw::Damaged)?;
            let is_needed = header.sh_flags & u64::from(SHF_ALLOC) != 0 && header.sh_size > 0;
            places.push(match image.section_for(name).filter(|_| header.sh_type != SHT_NOBITS) {
                Some(section) => {
                    let bytes = file.get(header.file_range().unwrap_or_default()).ok_or(Flaw::Damaged)?;
                    Some((section, image.append(section, bytes, header.sh_addralign)))
                }
                None if is_needed => return Err(Flaw::Section(name.into())),
                None => None,
            });
        }
        Ok(Self { elf, places })
    }

    fn name(&self, sym: &Sym) -> &'a str {
        self.elf.strtab.get_at(sym.st_name).unwrap_or_default()
    }

    /// With its section and its value as the image has them. `None` if it is not defined in what is kept of this object.
    fn defined(&self, sym: Sym) -> Option<Symbol<'a>> {
        let (section, start) =
            if sym.st_shndx == SHN_ABS as usize { (sym.st_shndx, 0) } else { (*self.places.get(sym.st_shndx)?)? };
        Some(Symbol { name: self.name(&sym), sym: Sym { st_shndx: section, st_value: start + sym.st_value, ..sym } })
    }

    fn relocate(&self, symbols: &Symbols, image: &mut Image) -> Result<(), Flaw> {
        for (index, relocations) in &self.elf.shdr_relocs {
            let patched = self.elf.section_headers[*index].sh_info as usize;
            let Some(&Some((section, start))) = self.places.get(patched) else { continue };
            for relocation in relocations {
                let sym = self.elf.syms.get(relocation.r_sym).ok_or(Flaw::Damaged)?;
                let name = self.name(&sym);
                let symbol = if sym.st_bind() == STB_LOCAL { self.defined(sym) } else { symbols.global(name) };
                let symbol = symbol.ok_or_else(|| Flaw::Undefined(name.into()))?;
                apply(image, section, start + relocation.r_offset, &relocation, &symbol)?;
            }
        }
        Ok(())
    }
}

struct Symbols<'a> {
    all: Vec<Symbol<'a>>,
    globals: HashMap<&'a str, usize>,
}

impl<'a> Symbols<'a> {
    /// A weak definition gives way to a strong one, and to an earlier weak one.
    fn resolve(objects: &[Object<'a>]) -> Result<Self, Flaw> {
        let (mut all, mut globals) = (Vec::<Symbol>::new(), HashMap::new());
        let is_named =
            |sym: &Sym| sym.st_shndx != SHN_UNDEF as usize && ![STT_SECTION, STT_FILE].contains(&sym.st_type());
        for symbol in
            objects.iter().flat_map(|it| it.elf.syms.iter().filter(is_named).filter_map(|sym| it.defined(sym)))
        {
            let index = match symbol.sym.st_bind() {
                STB_LOCAL => all.len(),
                _ => *globals.entry(symbol.name).or_insert(all.len()),
            };
            match all.get_mut(index) {
                None => all.push(symbol),
                Some(_) if symbol.sym.st_bind() == STB_WEAK => {}
                Some(earlier) if earlier.sym.st_bind() == STB_WEAK => *earlier = symbol,
                Some(_) => return Err(Flaw::Duplicate(symbol.name.into())),
            }
        }
        Ok(Self { all, globals })
    }

    fn global(&self, name: &str) -> Option<Symbol<'a>> {
        self.globals.get(name).map(|index| self.all[*index])
    }
}

/// The kinds are those of `R_AMDGPU_*`.
fn apply(image: &mut Image, section: usize, offset: u64, relocation: &Reloc, symbol: &Symbol) -> Result<(), Flaw> {
    const ABS32_LO: u32 = 1;
    const ABS32_HI: u32 = 2;
    const ABS64: u32 = 3;
    const REL32: u32 = 4;
    const REL64: u32 = 5;
    const ABS32: u32 = 6;
    const REL32_LO: u32 = 10;
    const REL32_HI: u32 = 11;

    let absolute = image.value(&symbol.sym).wrapping_add_signed(relocation.r_addend.ok_or(Flaw::Damaged)?);
    let relative = absolute.wrapping_sub(image.address(section) + offset);
    let is_fixed = symbol.sym.st_shndx == SHN_ABS as usize || !Image::is_loaded(section);
    let (value, bytes) = match relocation.r_type {
        REL32 | REL32_LO => (relative, 0..4),
        REL32_HI => (relative, 4..8),
        REL64 => (relative, 0..8),
        ABS32 | ABS32_LO if is_fixed => (absolute, 0..4),
        ABS32_HI if is_fixed => (absolute, 4..8),
        ABS64 if is_fixed => (absolute, 0..8),
        kind => return Err(Flaw::Relocation { kind, symbol: symbol.name.into() }),
    };
    image.patch(section, offset, &value.to_le_bytes()[bytes]).ok_or(Flaw::Damaged)
}
