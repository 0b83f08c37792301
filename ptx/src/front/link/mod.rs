//! The units of a module, indexed without reading function bodies and linked to each other.

pub(super) mod data;
mod linker;

use parser::ast::{self, Element, Linkage};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flaw::Flaw;
use super::layout::Layout;
use super::report::Report;
use super::signature::{Signature, describe_kernel};
use super::source::Source;
use crate::ir::{FunctionId, Place, Position, UnitId, VariableId};
use crate::{Diagnostic, Error, KernelInfo, Kind, ModuleInfo, Unit, limits, runtime};

pub struct Linked<'a> {
    /// The user's units, then the runtime's.
    pub sources: Vec<Source<'a>>,
    pub functions: Vec<Declared<'a>>,
    pub info: ModuleInfo,
    pub(super) variables: Vec<Global<'a>>,
    /// What each unit can name.
    pub(super) symbols: Vec<FxHashMap<&'a str, Symbol>>,
    /// What any unit can name once it declares it.
    pub(super) exported: FxHashMap<&'a str, Symbol>,
    /// The `.global` and `.const` variables that are declared inside functions, by where they are.
    pub(super) nested: FxHashMap<(UnitId, usize), VariableId>,
    /// The functions that initial values point to.
    pub(super) pointed_to: FxHashSet<FunctionId>,
    kernels: FxHashMap<&'a str, FunctionId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symbol {
    Function(FunctionId),
    Variable(VariableId),
}

impl Symbol {
    fn function(self) -> Option<FunctionId> {
        match self {
            Self::Function(function) => Some(function),
            Self::Variable(_) => None,
        }
    }
}

/// A function's definition, or its first declaration if it has none.
pub struct Declared<'a> {
    pub unit: UnitId,
    pub syntax: ast::Function<'a>,
    pub signature: Signature,
}

/// A variable at module scope, or one in a function that lives as long.
pub(super) struct Global<'a> {
    pub unit: UnitId,
    pub at: usize,
    pub name: &'a str,
    pub linkage: Linkage,
    pub layout: Layout,
    pub initializer: Option<Vec<Element<'a>>>,
    pub is_nested: bool,
    /// `None` until the blocks are laid out, and after that if no unit defines it.
    pub place: Option<Place>,
}

/// `libcudadevrt` is linked into each program whose kernels launch kernels. It speaks to NVIDIA's hardware, and our own
/// runtime takes its place. Its first declarations bear the name of its source file.
fn is_nvidias_device_runtime(text: &str) -> bool {
    text[..text.floor_char_boundary(4096)].contains("_22_cuda_device_runtime_cu_")
}

impl<'a> Linked<'a> {
    /// Fails at once if a unit is not PTX at all. Other errors go to the report, and linking carries on.
    pub fn new(units: &[Unit<'a>], report: &mut Report) -> Result<Self, Error> {
        for unit in units {
            if unit.text.len() > limits::UNIT_SIZE {
                let message = format!("{} is larger than the limit of {} bytes", unit.name, limits::UNIT_SIZE);
                return Err(Diagnostic::new(Kind::Invalid, message).into());
            }
            if !parser::starts_as_ptx(unit.text) {
                return Err(Diagnostic::new(
                    Kind::NotPtx,
                    format!("{} is not PTX: it does not start with `.version`", unit.name),
                )
                .into());
            }
        }
        let units: Vec<_> = units.iter().copied().filter(|unit| !is_nvidias_device_runtime(unit.text)).collect();
        let own = runtime::UNITS.iter().map(|unit| Source::new(*unit, true));
        let sources: Vec<_> = units.iter().map(|unit| Source::new(*unit, false)).chain(own).collect();
        let mut linked = Self {
            symbols: vec![FxHashMap::default(); sources.len()],
            sources,
            functions: Vec::new(),
            info: ModuleInfo::default(),
            variables: Vec::new(),
            exported: FxHashMap::default(),
            nested: FxHashMap::default(),
            pointed_to: FxHashSet::default(),
            kernels: FxHashMap::default(),
        };
        linker::add_units(&mut linked, report);
        linked.describe_kernels(report);
        linked.lay_out_blocks(report);
        linked.info.asked_about = linked.find_kernels_asked_about(units.len());
        let user = &linked.sources[..units.len()];
        linked.info.version = user.iter().map(|source| source.version).max().unwrap_or_default();
        linked.info.target = user.iter().map(|source| source.target).max().unwrap_or_default();
        Ok(linked)
    }

    pub(super) fn symbol(&self, unit: UnitId, name: &str) -> Option<Symbol> {
        self.symbols[unit].get(name).copied()
    }

    pub(super) fn exported_function(&self, name: &str) -> Option<FunctionId> {
        self.exported.get(name)?.function()
    }

    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.functions.len() as u32).map(FunctionId)
    }

    /// The text of a function's body. It is empty for one that is only declared.
    pub fn body(&self, function: FunctionId) -> &str {
        let Declared { unit, syntax, .. } = &self.functions[function];
        syntax.body.map_or("", |body| &self.sources[*unit].unit.text[body.start..body.end])
    }

    /// Whether a function is not the runtime's.
    pub fn is_users(&self, function: FunctionId) -> bool {
        !self.sources[self.functions[function].unit].is_runtime
    }

    pub fn diagnose(&self, position: Position, kind: Kind, message: String) -> Diagnostic {
        self.sources[position.unit].diagnose(Flaw { kind, at: position.at as usize, message })
    }

    pub fn kernel(&self, name: &str) -> Option<FunctionId> {
        self.kernels.get(name).copied()
    }

    /// A function of the runtime's units.
    pub fn routine(&self, name: &str) -> Option<FunctionId> {
        let mut own = self.sources.iter().zip(&self.symbols).filter(|(source, _)| source.is_runtime);
        own.find_map(|(_, symbols)| symbols.get(name)?.function())
    }

    /// The defined functions that a pointer can hold, in order. This reads the tokens of every body.
    pub fn address_taken(&self) -> Vec<FunctionId> {
        let (taken, is_callable) = (self.named_as_values(), |it: &ast::Function| it.body.is_some() && !it.is_kernel);
        self.function_ids().filter(|id| taken.contains(id) && is_callable(&self.functions[*id].syntax)).collect()
    }

    /// What a pointer to a function holds. A kernel's also tells the device runtime what it needs for a launch.
    pub fn address_of(&self, function: FunctionId) -> u64 {
        if !self.functions[function].syntax.is_kernel {
            return function.address();
        }
        let kernel = self.kernel_info(function);
        let threads = kernel.max_threads.map_or(u32::MAX, |size| size.into_iter().fold(1, u32::saturating_mul));
        function.address() | u64::from(kernel.parameter_size) << 32 | u64::from(threads.min(1024)) << 48
    }

    fn find_kernels_asked_about(&self, user_units: usize) -> Vec<usize> {
        let asks = |name: &&str| name.starts_with("__cudaCDP2Occupancy") || *name == "__cudaCDP2FuncGetAttributes";
        if !self.symbols[..user_units].iter().flat_map(FxHashMap::keys).any(asks) {
            return Vec::new();
        }
        let taken = self.named_as_values();
        let is_taken =
            |index: &usize| self.kernel(&self.info.kernels[*index].name).is_some_and(|it| taken.contains(&it));
        (0..self.info.kernels.len()).filter(is_taken).collect()
    }

    fn named_as_values(&self) -> FxHashSet<FunctionId> {
        let mut taken = self.pointed_to.clone();
        for Declared { unit, syntax, .. } in &self.functions {
            let names = syntax
                .body
                .into_iter()
                .flat_map(|body| parser::names_outside_calls(self.sources[*unit].unit.text, body));
            for name in names {
                if let Some(Symbol::Function(function)) = self.symbol(*unit, name) {
                    taken.insert(function);
                }
            }
        }
        taken
    }

    fn describe_kernels(&mut self, report: &mut Report) {
        for id in self.function_ids() {
            let Declared { unit, syntax, .. } = &self.functions[id];
            if syntax.is_kernel && syntax.body.is_some() && !self.kernels.contains_key(syntax.name) {
                self.kernels.insert(syntax.name, id);
                match describe_kernel(syntax) {
                    Ok(kernel) => self.info.kernels.push(KernelInfo { address: self.address_of(id), ..kernel }),
                    Err(flaw) => report.add(&self.sources[*unit], flaw),
                }
            }
        }
    }

    /// A kernel's parameters and bounds.
    pub fn kernel_info(&self, kernel: FunctionId) -> KernelInfo {
        describe_kernel(&self.functions[kernel].syntax).unwrap_or_default()
    }
}
