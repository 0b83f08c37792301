//! Reads the top level of each unit, and gives each name its one definition.

use parser::ast::{self, Declaration, Item, Linkage, Statement};

use super::{Declared, Global, Linked, Symbol};
use crate::Kind;
use crate::front::flaw::Flaw;
use crate::front::layout::{Class, Layout, range_elsewhere};
use crate::front::report::Report;
use crate::front::signature::Signature;
use crate::ir::{FunctionId, Space, UnitId, VariableId};

pub(super) fn add_units(linked: &mut Linked, report: &mut Report) {
    let units = (0..linked.sources.len() as u32).map(UnitId);
    let mut linker = Linker { linked, report };
    units.for_each(|unit| linker.add_unit(unit));
}

struct Linker<'a, 'r> {
    linked: &'r mut Linked<'a>,
    report: &'r mut Report,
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

impl<'a> Linker<'a, '_> {
    fn add_unit(&mut self, unit: UnitId) {
        let parsed = parser::parse_module(self.linked.sources[unit].unit.text);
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
            let shared = name.strip_suffix("_ptsz").filter(|_| name.starts_with("__cudaCDP2")).unwrap_or(name);
            symbol = *self.linked.exported.entry(shared).or_insert(symbol);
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
        let Some(body) = body.filter(|body| parser::may_declare_globals(text, *body)) else {
            return;
        };
        for statement in parser::parse_body(text, body).items {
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
