//! The modules that the program has loaded, and which of them each of its handles belongs to.

use std::collections::HashMap;
use std::ffi::CString;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use cuda_types::*;

use crate::module_files::{Files, Image};
use crate::tracker::Tracker;

#[derive(Default)]
pub struct Modules {
    count: u32,
    /// By the handle of a module, library, kernel or function.
    owners: HashMap<usize, Arc<Module>>,
    /// The names under which the program asked for kernels and functions. Older drivers cannot tell.
    names: HashMap<usize, String>,
    /// The stored PTX that each linker has been given.
    pub link_inputs: HashMap<CUlinkState, Vec<PathBuf>>,
    /// The same, by the hash of what a linker made of it.
    pub link_results: HashMap<blake3::Hash, Vec<PathBuf>>,
}

pub struct Module {
    pub number: u32,
    pub files: Files,
    contents: OnceLock<Contents>,
}

/// What a module declares.
#[derive(Default)]
pub struct Contents {
    pub variables: Vec<CString>,
    pub texture_references: Vec<CString>,
    pub surface_references: Vec<CString>,
    /// By kernel. Only PTX tells them.
    pub parameters: HashMap<String, Vec<ptx::Parameter>>,
    /// `false` only if its PTX has no image instruction.
    pub may_use_images: bool,
    /// The kernels that may set a graph's condition. Only PTX tells them.
    pub setters: Option<Vec<String>>,
}

impl Modules {
    pub fn owner(&self, handle: impl Handle) -> Option<Arc<Module>> {
        self.owners.get(&handle.bits()).cloned()
    }

    pub fn name(&self, handle: CUfunction) -> Option<String> {
        self.names.get(&handle.0).cloned()
    }

    /// The kernels and functions of that name, with their modules.
    pub fn named(&self, name: &str) -> Vec<(CUkernel, Arc<Module>)> {
        let handles = self.names.iter().filter(|(_, other)| *other == name).map(|(&handle, _)| CUkernel(handle));
        handles.filter_map(|handle| Some((handle, self.owner(handle)?))).collect()
    }

    pub fn add(&mut self, handle: impl Handle, module: Arc<Module>) {
        self.owners.insert(handle.bits(), module);
    }

    /// `child` was got from `parent`, under a name or else with its parent's.
    pub fn derive(&mut self, child: impl Handle, parent: impl Handle, name: Option<String>) {
        let (child, parent) = (child.bits(), parent.bits());
        // The driver may have used the handle for something else before.
        let (owner, name) = (self.owners.get(&parent).cloned(), name.or_else(|| self.names.get(&parent).cloned()));
        self.owners.remove(&child);
        self.names.remove(&child);
        self.owners.extend(owner.map(|owner| (child, owner)));
        self.names.extend(name.map(|name| (child, name)));
    }

    /// Forgets the module, and every handle that came from it.
    pub fn unload(&mut self, handle: impl Handle) {
        let Some(module) = self.owner(handle) else { return };
        for (handle, _) in self.owners.extract_if(|_, owner| Arc::ptr_eq(owner, &module)) {
            self.names.remove(&handle);
        }
    }
}

impl Tracker {
    /// Writes a module into the dump, before the driver has seen it.
    pub fn record_module(&self, image: &Image) -> Option<Module> {
        let (number, linked) = {
            let mut modules = self.modules.lock();
            modules.count += 1;
            let linked = match image {
                Image::Whole(bytes) if !modules.link_results.is_empty() => {
                    modules.link_results.get(&blake3::hash(bytes))
                }
                _ => None,
            };
            (modules.count, linked.cloned())
        };
        let mut files = self
            .write_module(number, image)
            .inspect_err(|error| log::warn!("module {number} is not in the dump: {error}"))
            .ok()?;
        if let Some(inputs) = linked {
            files.ptx = inputs;
        }
        Some(Module { number, files, contents: OnceLock::new() })
    }
}

impl Module {
    /// Read from the dump when a kernel of the module is first recorded.
    pub fn contents(&self) -> &Contents {
        self.contents.get_or_init(|| self.read_ptx().or_else(|| self.read_cubin()).unwrap_or_default())
    }

    fn read_ptx(&self) -> Option<Contents> {
        let read = |path| Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned());
        let texts: Vec<String> = self.files.ptx.iter().map(read).collect::<Option<_>>()?;
        let units: Vec<_> = texts.iter().map(|text| ptx::Unit { name: "module.ptx", text }).collect();
        let module = ptx::Module::link(&units).ok().filter(|_| !units.is_empty())?;
        let (info, has_setter) = (module.info(), texts.iter().any(|text| text.contains("cudaGraphSetConditional")));
        let may_set = |name: &String| {
            has_setter && module.usage(name).is_none_or(|usage| usage.sets_condition || usage.uses_function_addresses)
        };
        let references = |kind| {
            info.images
                .iter()
                .filter(|image| image.kind == kind)
                .filter_map(|image| CString::new(&*image.name).ok())
                .collect()
        };
        let opcodes = ["tex.", "tld4.", "txq.", "suld.", "sust.", "sured.", "suq."];
        Some(Contents {
            variables: info.variables.iter().filter_map(|variable| CString::new(&*variable.name).ok()).collect(),
            texture_references: references(ptx::ImageKind::Texture),
            surface_references: references(ptx::ImageKind::Surface),
            may_use_images: texts.iter().any(|text| opcodes.iter().any(|opcode| text.contains(opcode))),
            parameters: info.kernels.iter().map(|kernel| (kernel.name.clone(), kernel.parameters.clone())).collect(),
            setters: Some(info.kernels.iter().map(|kernel| kernel.name.clone()).filter(may_set).collect()),
        })
    }

    /// Only the symbol table is read. Whatever is not a variable, the driver will not find.
    fn read_cubin(&self) -> Option<Contents> {
        let file = std::fs::read(self.files.cubin.as_ref()?).ok()?;
        let elf = goblin::elf::Elf::parse(&file).ok()?;
        let is_data = |symbol: &goblin::elf::Sym| {
            let section =
                elf.section_headers.get(symbol.st_shndx).and_then(|section| elf.shdr_strtab.get_at(section.sh_name));
            symbol.st_size > 0 && section.is_some_and(|name| name.starts_with(".nv.global") || name == ".nv.constant3")
        };
        let variables =
            elf.syms.iter().filter(is_data).filter_map(|symbol| CString::new(elf.strtab.get_at(symbol.st_name)?).ok());
        Some(Contents { variables: variables.collect(), may_use_images: true, ..Contents::default() })
    }
}
