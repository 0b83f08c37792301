//! Writing a module into the dump, unpacked.

use std::ffi::CStr;
use std::path::PathBuf;

use config::settings;
use cuda_types::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
use dump::{Error, get, store};
use fatbin::{Architecture, Container, Format, Kind, Wrapper};

use crate::tracker::Tracker;

const ELF_HEADER_SIZE: usize = 64;

/// A module as the program gave it.
pub enum Image<'a> {
    Whole(&'a [u8]),
    /// A version 2 fatbin: what the device link made, and the units that it was made from.
    Linked {
        main: &'a [u8],
        units: Vec<&'a [u8]>,
    },
}

/// The stored files from which a module can be loaded again.
#[derive(Default)]
pub struct Files {
    /// The units that our driver would link.
    pub ptx: Vec<PathBuf>,
    /// What the driver was given, if that was more than PTX.
    pub image: Option<PathBuf>,
    /// One of its cubins, which name its variables.
    pub cubin: Option<PathBuf>,
}

impl<'a> Image<'a> {
    /// # Safety
    /// `start` is null, or an image that `cuModuleLoadData` or `cuLibraryLoadData` may read.
    pub unsafe fn at(start: *const u8) -> Option<Image<'a>> {
        if start.is_null() {
            return None;
        }
        // SAFETY: the caller's contract. Each kind of image states its own length.
        unsafe {
            let bytes = |start: u64, size| std::slice::from_raw_parts(start as *const u8, size);
            let container = |start: u64| {
                Some(bytes(start, Container::size(bytes((start != 0).then_some(start)?, Container::HEADER_SIZE)).ok()?))
            };
            // Text can be shorter than a magic number.
            let magic: Vec<u8> = (0..4).map(|index| start.add(index).read()).take_while(|&byte| byte != 0).collect();
            let address = start as u64;
            Some(match Format::of(&magic) {
                Format::Wrapper => match Wrapper::parse(bytes(address, Wrapper::SIZE)).ok()? {
                    Wrapper::Single { container: address } => Image::Whole(container(address)?),
                    Wrapper::Linked { linked, units } => {
                        let listed = (0..)
                            .map_while(|index| (units != 0).then(|| (units as *const u64).add(index).read_unaligned()));
                        Image::Linked { main: container(linked)?, units: listed.map_while(container).collect() }
                    }
                },
                Format::Container => Image::Whole(container(address)?),
                Format::Elf => Image::Whole(bytes(address, elf_size(|size| bytes(address, size))?)),
                Format::Text => Image::Whole(CStr::from_ptr(start.cast()).to_bytes()),
                Format::Pe | Format::Archive => return None,
            })
        }
    }
}

/// The end of the last table or section. `start` gives as many of the file's first bytes as are known to exist.
fn elf_size<'a>(start: impl Fn(usize) -> &'a [u8]) -> Option<usize> {
    use goblin::elf::section_header::{SHT_NOBITS, SHT_NULL};
    let header = goblin::elf::Elf::parse_header(start(ELF_HEADER_SIZE)).ok()?;
    let table_end = |offset: u64, count: u16, size: u16| offset.checked_add(u64::from(count) * u64::from(size));
    let tables = table_end(header.e_shoff, header.e_shnum, header.e_shentsize)?.max(table_end(
        header.e_phoff,
        header.e_phnum,
        header.e_phentsize,
    )?);
    let tables = Some(tables).filter(|&end| end <= fatbin::MAX_UNPACKED_SIZE)? as usize;
    let context = goblin::container::Ctx::new(header.container().ok()?, goblin::container::Endian::Little);
    let sections =
        goblin::elf::SectionHeader::parse(start(tables), header.e_shoff as usize, header.e_shnum.into(), context)
            .ok()?;
    // NVIDIA's own kinds of section may state a size that is not in the file.
    let stored = sections.iter().filter(|it| {
        ![SHT_NULL, SHT_NOBITS].contains(&it.sh_type) && it.sh_type < goblin::elf::section_header::SHT_LOOS
    });
    stored.filter_map(|section| Some(section.file_range()?.end)).chain([tables]).max()
}

impl Tracker {
    pub fn write_module(&self, number: u32, image: &Image) -> Result<Files, Error> {
        let (stem, mut files) = (format!("module_{number:04}"), Files::default());
        match *image {
            Image::Linked { main, ref units } => {
                self.write_containers(&format!("{stem}_main"), main, &mut files)?;
                files.ptx.clear();
                for (number, unit) in (1..).zip(units) {
                    self.write_containers(&format!("{stem}_sub_{number:03}"), unit, &mut files)?;
                }
                files.image = Some(self.store.put(main)?);
            }
            Image::Whole(text) if Format::of(text) == Format::Text => {
                files.ptx.push(self.write_ptx(&stem, text.split(|&byte| byte == 0).next().unwrap_or_default())?);
            }
            Image::Whole(cubin) if fatbin::cubin_architecture(cubin).is_some() => {
                files.cubin = Some(self.write_file(&format!("{stem}.elf"), cubin)?);
                files.image = files.cubin.clone();
            }
            Image::Whole(file) => {
                self.write_containers(&stem, file, &mut files)?;
                files.image = Some(self.store.put(file)?);
            }
        }
        Ok(files)
    }

    /// The entries of a fatbin, or of all those in a host file or archive, numbered from 1.
    fn write_containers(&self, stem: &str, file: &[u8], files: &mut Files) -> Result<(), Error> {
        let found = match fatbin::scan(file) {
            Ok(host) => host.containers,
            Err(error) => return self.write_file(&format!("{stem}.log"), format!("{error}\n").as_bytes()).map(drop),
        };
        let mut numbers = 1..;
        for container in found.iter().map(|found| &found.container) {
            let chosen = container.choose_ptx(settings::CC.get().architecture()).ok();
            for (entry, number) in container.entries().iter().zip(&mut numbers) {
                if entry.kind == Kind::Cubin && files.cubin.is_some() && self.leaves_packed(entry.architecture) {
                    continue;
                }
                let name = format!("{stem}_{number:02}");
                match (entry.kind, entry.unpack()) {
                    (_, Err(error)) => drop(self.write_file(&format!("{name}.log"), format!("{error}\n").as_bytes())?),
                    (Kind::Ptx, Ok(text)) => {
                        let stored = self.write_ptx(&name, &text)?;
                        files.ptx.extend(chosen.is_some_and(|chosen| std::ptr::eq(chosen, entry)).then_some(stored));
                    }
                    (Kind::Cubin, Ok(cubin)) => {
                        files.cubin.get_or_insert(self.write_file(&format!("{name}.elf"), &cubin)?);
                    }
                    (_, Ok(other)) => drop(self.write_file(&format!("{name}.bin"), &other)?),
                }
            }
        }
        Ok(())
    }

    /// In a big run, machine code for absent GPUs would outweigh the buffers. It stays in the stored image.
    fn leaves_packed(&self, architecture: Architecture) -> bool {
        let major = |device| {
            // SAFETY: the output is valid.
            unsafe { get!(self.driver, cuDeviceGetAttribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)) }
                .ok()
        };
        self.snapshots.in_chunks && !(0..).map_while(major).any(|major: i32| major as u32 == architecture.number / 10)
    }

    /// With a log of what our compiler refuses in it, if anything.
    fn write_ptx(&self, stem: &str, text: &[u8]) -> Result<PathBuf, Error> {
        let name = format!("{stem}.ptx");
        let stored = self.write_file(&name, text)?;
        let diagnostics = ptx::verify_unlinked(ptx::Unit { name: &name, text: &String::from_utf8_lossy(text) })
            .unwrap_or_else(|error| error.diagnostics);
        if !diagnostics.is_empty() {
            self.write_file(
                &format!("{stem}.log"),
                diagnostics.iter().map(|it| format!("{it}\n")).collect::<String>().as_bytes(),
            )?;
        }
        Ok(stored)
    }

    fn write_file(&self, name: &str, bytes: &[u8]) -> Result<PathBuf, Error> {
        let stored = self.store.put(bytes)?;
        store::link(&stored, &self.dir.join(name)).map(|()| stored)
    }
}
