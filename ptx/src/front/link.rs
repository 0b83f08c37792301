//! Indexes the units of a module without reading function bodies, and gives each name its one definition.

use ptx_parser::ast::{self, Declaration, Element, Item, Linkage, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Class, Layout, range_elsewhere};
use super::source::{Flaw, Report, Source};
use crate::ir::{Function, FunctionId, Operand, Place, Position, Space, UnitId, VariableId};
use crate::{Diagnostic, Error, KernelInfo, Kind, ModuleInfo, Parameter, Unit, limits, runtime};

pub struct Linked<'a> {
    /// The user's units, then the runtime's.
    pub sources: Vec<Source<'a>>,
    pub functions: Vec<Declared<'a>>,
    pub info: ModuleInfo,
    pub(super) variables: Vec<Global<'a>>,
    /// What each unit can name.
    symbols: Vec<FxHashMap<&'a str, Symbol>>,
    /// What any unit can name once it declares it.
    exported: FxHashMap<&'a str, Symbol>,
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

/// The size of each result and each parameter, in 32-bit words.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    pub results: Vec<u32>,
    pub parameters: Vec<u32>,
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

/// How firmly an item claims its name. The firmer of two wins, and two strong ones conflict.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Claim {
    Declaration,
    Weak,
    Strong,
}

impl Claim {
    fn new(linkage: Linkage, is_definition: bool) -> Self {
        match linkage {
            _ if !is_definition => Self::Declaration,
            Linkage::Weak | Linkage::Common => Self::Weak,
            _ => Self::Strong,
        }
    }
}

impl Signature {
    /// What a call in `caller` passes.
    pub fn of_call(caller: &Function, results: &[Operand], arguments: &[Operand]) -> Self {
        let words = |list: &[Operand]| list.iter().map(|operand| caller.words(operand)).collect();
        Self { results: words(results), parameters: words(arguments) }
    }

    pub(super) fn of(syntax: &ast::Signature) -> Result<Self, Flaw> {
        let words = |list: &[Declaration]| -> Result<Vec<u32>, Flaw> {
            list.iter().map(|one| Ok(parameter_layout(one)?.size.div_ceil(4) as u32)).collect()
        };
        Ok(Self { results: words(&syntax.results)?, parameters: words(&syntax.parameters)? })
    }
}

pub(super) fn parameter_layout(declaration: &Declaration) -> Result<Layout, Flaw> {
    if !matches!(declaration.space, "reg" | "param") || declaration.names[0].count.is_some() {
        return Err(Flaw::invalid(declaration.at, "a parameter is one .param or .reg variable"));
    }
    Layout::of(declaration, &declaration.names[0])
}

/// The state that is needed only while linking.
struct Linker<'a, 'r> {
    linked: Linked<'a>,
    report: &'r mut Report,
}

impl<'a> Linked<'a> {
    /// Fails at once if a unit is not PTX at all. Other errors go to the report, and linking carries on.
    pub fn new(units: &[Unit<'a>], report: &mut Report) -> Result<Self, Error> {
        for unit in units {
            if unit.text.len() > limits::UNIT_SIZE {
                let message = format!("{} is larger than the limit of {} bytes", unit.name, limits::UNIT_SIZE);
                return Err(Diagnostic::new(Kind::Invalid, message).into());
            }
            if !ptx_parser::starts_as_ptx(unit.text) {
                return Err(Diagnostic::new(
                    Kind::NotPtx,
                    format!("{} is not PTX: it does not start with `.version`", unit.name),
                )
                .into());
            }
        }
        let own = runtime::UNITS.iter().map(|unit| Source::new(*unit, true));
        let sources: Vec<_> = units.iter().map(|unit| Source::new(*unit, false)).chain(own).collect();
        let linked = Self {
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
        let mut linker = Linker { linked, report };
        for unit in 0..linker.linked.sources.len() {
            linker.add_unit(UnitId(unit as u32));
        }
        let mut linked = linker.linked;
        linked.describe_kernels(report);
        linked.lay_out_blocks(report);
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
        let mut taken = self.pointed_to.clone();
        for Declared { unit, syntax, .. } in &self.functions {
            let names = syntax
                .body
                .into_iter()
                .flat_map(|body| ptx_parser::names_outside_calls(self.sources[*unit].unit.text, body));
            for name in names {
                if let Some(Symbol::Function(function)) = self.symbol(*unit, name) {
                    taken.insert(function);
                }
            }
        }
        let is_callable = |syntax: &ast::Function| syntax.body.is_some() && !syntax.is_kernel;
        self.function_ids().filter(|id| taken.contains(id) && is_callable(&self.functions[*id].syntax)).collect()
    }

    fn describe_kernels(&mut self, report: &mut Report) {
        for id in self.function_ids() {
            let Declared { unit, syntax, .. } = &self.functions[id];
            if syntax.is_kernel && syntax.body.is_some() && !self.kernels.contains_key(syntax.name) {
                self.kernels.insert(syntax.name, id);
                match describe_kernel(syntax) {
                    Ok(kernel) => self.info.kernels.push(kernel),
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

fn describe_kernel(syntax: &ast::Function) -> Result<KernelInfo, Flaw> {
    let mut kernel = KernelInfo { name: syntax.name.to_owned(), ..KernelInfo::default() };
    if let Some(result) = syntax.signature.results.first() {
        return Err(Flaw::invalid(result.at, "a kernel has no result"));
    }
    for declaration in &syntax.signature.parameters {
        let Layout { size, align, class, .. } = parameter_layout(declaration)?;
        let offset = kernel.parameter_size.next_multiple_of(align);
        if class == Class::Register {
            return Err(Flaw::invalid(declaration.at, "a kernel's parameters are .param variables"));
        }
        if u64::from(offset) + size > limits::PARAMETER_SIZE {
            return Err(Flaw::invalid(
                declaration.at,
                format!("the parameters pass the limit of {} bytes", limits::PARAMETER_SIZE),
            ));
        }
        kernel.parameters.push(Parameter { offset, size: size as u32, align });
        kernel.parameter_size = offset + size as u32;
    }
    for ast::Directive { at, name, values } in &syntax.directives {
        let extent = || match values.len() {
            1..=3 if values.iter().all(|value| (1..=u32::MAX.into()).contains(value)) => {
                Ok(Some([0, 1, 2].map(|axis| values.get(axis).map_or(1, |value| *value as u32))))
            }
            _ => Err(Flaw::invalid(*at, format!("`.{name}` takes one to three positive numbers"))),
        };
        match *name {
            "maxntid" => kernel.max_threads = extent()?,
            "reqntid" => kernel.required_threads = extent()?,
            "maxnreg" | "minnctapersm" | "maxnctapersm" | "reqnctapercluster" | "maxclusterrank"
            | "explicitcluster" | "blocksareclusters" => {}
            _ => {
                return Err(Flaw::invalid(*at, format!("`.{name}` is not a directive of a kernel")));
            }
        }
    }
    Ok(kernel)
}

impl<'a> Linker<'a, '_> {
    fn add_unit(&mut self, unit: UnitId) {
        let parsed = ptx_parser::parse_module(self.linked.sources[unit].unit.text);
        let mut flaws: Vec<Flaw> = parsed.errors.into_iter().map(Flaw::from).collect();
        let mut aliases = Vec::new();
        for item in parsed.items {
            flaws.extend(self.linked.sources[unit].read_header(&item).err());
            match item {
                Item::Function(function) => flaws.extend(self.add_function(unit, function).err()),
                Item::Variables(declaration) => {
                    for global in globals(unit, declaration) {
                        flaws.extend(global.and_then(|global| self.add_variable(global)).err());
                    }
                }
                Item::Alias { at, alias, target } => aliases.push((at, alias, target)),
                _ => {}
            }
        }
        for (at, alias, target) in aliases {
            flaws.extend(self.add_alias(unit, at, alias, target).err());
        }
        let source = &self.linked.sources[unit];
        if source.target == 0 {
            flaws.push(Flaw::invalid(0, "`.target` is missing"));
        }
        flaws.into_iter().for_each(|flaw| self.report.add(source, flaw));
    }

    /// What a name already stands for. It stands for `fresh` from now on if it is new.
    fn bind(&mut self, unit: UnitId, name: &'a str, linkage: Linkage, fresh: Symbol) -> Symbol {
        let mut symbol = self.linked.symbol(unit, name).unwrap_or(fresh);
        if linkage != Linkage::Internal {
            symbol = *self.linked.exported.entry(name).or_insert(symbol);
        }
        self.linked.symbols[unit].insert(name, symbol);
        symbol
    }

    fn add_function(&mut self, unit: UnitId, syntax: ast::Function<'a>) -> Result<(), Flaw> {
        let (at, name) = (syntax.at, syntax.name);
        let new = Declared { unit, signature: Signature::of(&syntax.signature)?, syntax };
        self.add_nested_variables(unit, new.syntax.body);
        let fresh = FunctionId(self.linked.functions.len() as u32);
        let id = match self.bind(unit, name, new.syntax.linkage, Symbol::Function(fresh)) {
            Symbol::Function(id) if id == fresh => {
                self.linked.functions.push(new);
                return Ok(());
            }
            Symbol::Function(id) => id,
            Symbol::Variable(_) => {
                return Err(Flaw::invalid(at, format!("`{name}` is already a variable")));
            }
        };
        let old = &mut self.linked.functions[id];
        let claim = |one: &Declared| Claim::new(one.syntax.linkage, one.syntax.body.is_some());
        if claim(old) == Claim::Strong && claim(&new) == Claim::Strong {
            return Err(conflict(old.unit == unit, at, format!("`{name}` is defined twice")));
        }
        let differs = old.signature != new.signature || old.syntax.is_kernel != new.syntax.is_kernel;
        if differs && !self.linked.sources[unit].is_runtime {
            return Err(conflict(old.unit == unit, at, format!("`{name}` was declared with other parameters")));
        }
        if claim(&new) > claim(old) {
            *old = new;
        }
        Ok(())
    }

    fn add_variable(&mut self, new: Global<'a>) -> Result<(), Flaw> {
        let (at, name) = (new.at, new.name);
        if matches!(new.layout.class, Class::Register | Class::Memory(Space::Param)) {
            return Err(Flaw::invalid(at, format!("`{name}` must be declared inside a function")));
        }
        let fresh = VariableId(self.linked.variables.len() as u32);
        let id = match self.bind(new.unit, name, new.linkage, Symbol::Variable(fresh)) {
            Symbol::Variable(id) if id == fresh => {
                self.linked.variables.push(new);
                return Ok(());
            }
            Symbol::Variable(id) => id,
            Symbol::Function(_) => {
                return Err(Flaw::invalid(at, format!("`{name}` is already a function")));
            }
        };
        let old = &mut self.linked.variables[id];
        let claim = |one: &Global| Claim::new(one.linkage, one.linkage != Linkage::Extern);
        if claim(old) == Claim::Strong && claim(&new) == Claim::Strong {
            return Err(conflict(old.unit == new.unit, at, format!("`{name}` is defined twice")));
        }
        if old.layout.class != new.layout.class {
            return Err(conflict(old.unit == new.unit, at, format!("`{name}` was declared in another state space")));
        }
        let align = old.layout.align.max(new.layout.align);
        let is_larger_common =
            old.linkage == Linkage::Common && new.linkage == Linkage::Common && new.layout.size > old.layout.size;
        if claim(&new) > claim(old) || is_larger_common {
            *old = new;
        }
        old.layout.align = align;
        Ok(())
    }

    /// The blocks hold a function's own `.global` and `.const` variables too, so a body that may have some is parsed.
    /// Its errors are reported when it is resolved.
    fn add_nested_variables(&mut self, unit: UnitId, body: Option<ast::Body>) {
        let text = self.linked.sources[unit].unit.text;
        let Some(body) = body.filter(|body| ptx_parser::may_declare_globals(text, *body)) else {
            return;
        };
        for statement in ptx_parser::parse_body(text, body).items {
            if let Statement::Variables(declaration) = statement
                && matches!(declaration.space, "global" | "const")
            {
                for global in globals(unit, *declaration).into_iter().flatten() {
                    self.linked.nested.insert((unit, global.at), VariableId(self.linked.variables.len() as u32));
                    self.linked.variables.push(Global { is_nested: true, ..global });
                }
            }
        }
    }

    fn add_alias(&mut self, unit: UnitId, at: usize, alias: &str, target: &str) -> Result<(), Flaw> {
        let functions = &self.linked.functions;
        let (Some(Symbol::Function(from)), Some(Symbol::Function(to))) =
            (self.linked.symbol(unit, alias), self.linked.symbol(unit, target))
        else {
            return Err(Flaw::invalid(at, "`.alias` names two functions"));
        };
        if functions[from].syntax.body.is_some() || functions[from].signature != functions[to].signature {
            return Err(Flaw::invalid(at, format!("`{alias}` must have no body, and the parameters of `{target}`")));
        }
        for symbols in self.linked.symbols.iter_mut().chain([&mut self.linked.exported]) {
            if let Some(symbol) = symbols.get_mut(alias).filter(|symbol| **symbol == Symbol::Function(from)) {
                *symbol = Symbol::Function(to);
            }
        }
        Ok(())
    }
}

fn conflict(in_one_unit: bool, at: usize, message: String) -> Flaw {
    Flaw { kind: if in_one_unit { Kind::Invalid } else { Kind::Link }, at, message }
}

fn globals(unit: UnitId, mut declaration: Declaration<'_>) -> Vec<Result<Global<'_>, Flaw>> {
    let declarators = std::mem::take(&mut declaration.names).into_iter();
    let linkage = declaration.linkage;
    declarators
        .map(|declarator| {
            let layout = Layout::of(&declaration, &declarator)?;
            let ast::Declarator { at, name, initializer, count, .. } = declarator;
            if count.is_some() {
                return Err(range_elsewhere(at));
            }
            Ok(Global { unit, at, name, linkage, layout, initializer, is_nested: false, place: None })
        })
        .collect()
}
