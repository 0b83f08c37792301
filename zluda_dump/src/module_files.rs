//! Writing a module into the dump, unpacked.

use std::ffi::c_char;
use std::path::PathBuf;

use config::settings;
use cuda_types::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
use dump::{Error, get, store};
use fatbin::{Architecture, Format, InMemory, Kind};
use ffi::In;

use crate::tracker::Tracker;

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
    /// `start` is an image that `cuModuleLoadData` or `cuLibraryLoadData` may read.
    pub fn at(start: &'a In<c_char>) -> Option<Image<'a>> {
        // SAFETY: the walk asks only for the parts of the program's image.
        let memory = |address, size| unsafe { std::slice::from_raw_parts(address as *const u8, size) };
        Some(match InMemory::at(start.address(), memory).ok()? {
            InMemory::Text => Image::Whole(start.text().ok()?.to_bytes()),
            InMemory::Container(bytes) | InMemory::Elf(bytes) => Image::Whole(bytes),
            InMemory::Linked { main, units } => Image::Linked { main: main?, units },
            InMemory::Other => return None,
        })
    }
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
