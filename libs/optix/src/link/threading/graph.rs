//! The call graph of all units, and the registers that each function owns, takes and returns.

use std::collections::HashMap;
use std::ops::Range;

use parser::ast::{self, Element, Item, Linkage, Operand, Qualifier, Statement};

use super::PREFIX;
use crate::link::text::start_of;

/// The node that stands for every function that a pointer can reach.
const INDIRECT: usize = 0;

/// A bit for each of a graph's registers.
pub type Set = u128;

#[derive(Default)]
pub struct Graph<'a> {
    /// Each with its type.
    registers: Vec<(String, &'a str)>,
    pub nodes: Vec<Node>,
    exported: HashMap<&'a str, usize>,
    /// The functions that each unit can name.
    functions: Vec<HashMap<&'a str, usize>>,
}

#[derive(Default)]
pub struct Node {
    pub owned: Set,
    /// What it needs of its caller's. This includes `returned`.
    pub taken: Set,
    pub returned: Set,
    callers: Vec<usize>,
}

/// A call, or a prototype for one.
pub struct Site {
    pub caller: usize,
    pub callee: usize,
    /// The callee's name, or a prototype's `_`. The results come before it, and the arguments after it.
    pub name: Range<usize>,
    pub results: Results,
    pub is_prototype: bool,
}

#[derive(Clone, Copy)]
pub enum Results {
    Absent,
    /// Where the list opens.
    At(usize),
}

impl<'a> Graph<'a> {
    /// With the sites of each unit.
    pub fn of(texts: &[&str], items: &[Vec<Item<'a>>]) -> (Self, Vec<Vec<Site>>) {
        let mut graph = Self { nodes: vec![Node::default()], ..Self::default() };
        items.iter().for_each(|items| graph.declare(items));
        let sites = (0..texts.len()).map(|unit| graph.read_unit(unit, texts[unit], &items[unit])).collect();
        graph.propagate();
        (graph, sites)
    }

    pub fn function(&self, unit: usize, name: &str) -> &Node {
        &self.nodes[self.functions[unit][name]]
    }

    fn declare(&mut self, items: &[Item<'a>]) {
        let mut functions = HashMap::new();
        for item in items {
            match item {
                Item::Function(function) => {
                    let fresh = self.nodes.len();
                    self.nodes.push(Node::default());
                    let node = functions.entry(function.name).or_insert(fresh);
                    if function.linkage != Linkage::Internal {
                        *node = *self.exported.entry(function.name).or_insert(*node);
                    }
                }
                Item::Variables(declaration) if declaration.space == "reg" => {
                    let Some(Qualifier::Word(ty)) = declaration.qualifiers.first() else { continue };
                    self.registers.extend(declared_names(declaration).map(|name| (name, *ty)));
                }
                _ => {}
            }
        }
        assert!(self.registers.len() <= Set::BITS as usize);
        self.functions.push(functions);
    }

    pub fn register(&self, name: &str) -> Set {
        let find = || self.registers.iter().position(|(register, _)| register == name);
        name.starts_with(PREFIX).then(find).flatten().map_or(0, |index| 1 << index)
    }

    fn declared(&self, declaration: &ast::Declaration) -> Set {
        let is_ours = declaration.names.iter().any(|one| one.name.starts_with(PREFIX));
        if is_ours { declared_names(declaration).fold(0, |set, name| set | self.register(&name)) } else { 0 }
    }

    /// Gives two nodes the same additions.
    fn tie(&mut self, one: usize, other: usize) {
        self.nodes[one].callers.push(other);
        self.nodes[other].callers.push(one);
    }

    fn note_address(&mut self, unit: usize, name: &str) {
        if let Some(&function) = self.functions[unit].get(name) {
            self.tie(function, INDIRECT);
        }
    }

    fn read_initializers(&mut self, unit: usize, declaration: &ast::Declaration) {
        for element in declaration.names.iter().flat_map(|one| one.initializer.iter().flatten()) {
            if let Element::Address(address) = element {
                self.note_address(unit, address.name);
            }
        }
    }

    fn read_unit(&mut self, unit: usize, text: &str, items: &[Item]) -> Vec<Site> {
        let mut sites = Vec::new();
        for item in items {
            match item {
                Item::Function(function) => self.read_function(unit, text, function, &mut sites),
                Item::Variables(declaration) => self.read_initializers(unit, declaration),
                Item::Alias { alias, target, .. } => {
                    if let [Some(&one), Some(&other)] = [alias, target].map(|name| self.functions[unit].get(name)) {
                        self.tie(one, other);
                    }
                }
                _ => {}
            }
        }
        sites
    }

    fn read_function(&mut self, unit: usize, text: &str, function: &ast::Function, sites: &mut Vec<Site>) {
        let Some(body) = function.body else { return };
        let caller = self.functions[unit][function.name];
        let mut owned = function.signature.parameters.iter().fold(0, |set, one| set | self.declared(one));
        let (mut named, mut written) = (0, 0);
        for statement in parser::parse_body(text, body).items {
            match statement {
                Statement::Variables(declaration) => {
                    owned |= self.declared(&declaration);
                    self.read_initializers(unit, &declaration);
                }
                Statement::Prototype { at, signature, .. } => sites.push(prototype(text, at, &signature, caller)),
                Statement::Instruction(instruction) => {
                    let is_call = instruction.mnemonic.starts_with("call");
                    for (index, (_, operand)) in instruction.operands.iter().enumerate() {
                        each_name(operand, &mut |name| {
                            let is_output = index == 0 && !matches!(operand, Operand::Address(_));
                            named |= self.register(name);
                            written |= if is_output { self.register(name) } else { 0 };
                            if !is_call {
                                self.note_address(unit, name);
                            }
                        });
                    }
                    sites.extend(is_call.then(|| self.read_call(unit, caller, &instruction)).flatten());
                }
                _ => {}
            }
        }
        let node = &mut self.nodes[caller];
        node.owned |= owned;
        node.taken |= named & !owned;
        node.returned |= written & !owned;
    }

    fn read_call(&mut self, unit: usize, caller: usize, call: &ast::Instruction) -> Option<Site> {
        let (results, rest) = match &call.operands[..] {
            [(at, Operand::List(_)), rest @ ..] => (Results::At(*at), rest),
            all => (Results::Absent, all),
        };
        let [(at, Operand::Name(target)), rest @ ..] = rest else { return None };
        let callee = match rest.last() {
            Some((_, Operand::Name(_))) => INDIRECT,
            // A function that is declared inside a body has no item in its unit.
            _ => *self.functions[unit].get(target.name).or(self.exported.get(target.name))?,
        };
        self.nodes[callee].callers.push(caller);
        Some(Site { caller, callee, name: *at..at + target.name.len(), results, is_prototype: false })
    }

    fn propagate(&mut self) {
        let mut pending: Vec<_> = (0..self.nodes.len()).collect();
        while let Some(callee) = pending.pop() {
            let Node { taken, returned, .. } = self.nodes[callee];
            for index in 0..self.nodes[callee].callers.len() {
                let id = self.nodes[callee].callers[index];
                let caller = &mut self.nodes[id];
                // What a pointer reaches has the additions of all its kin, even those that it owns.
                let hidden = if callee == INDIRECT && caller.callers.contains(&INDIRECT) { 0 } else { caller.owned };
                let before = (caller.taken, caller.returned);
                caller.taken |= taken & !hidden;
                caller.returned |= returned & !hidden;
                if before != (caller.taken, caller.returned) {
                    pending.push(id);
                }
            }
        }
    }

    /// What `write` makes of each member's name, type and bit.
    pub fn list(&self, set: Set, write: impl Fn(&str, &str, Set) -> String) -> Vec<String> {
        let members = self.registers.iter().enumerate().filter(|(index, _)| set >> index & 1 == 1);
        members.map(|(index, (name, ty))| write(name, ty, 1 << index)).collect()
    }
}

fn declared_names(declaration: &ast::Declaration) -> impl Iterator<Item = String> {
    declaration.names.iter().flat_map(|one| {
        let numbered = (0..one.count.unwrap_or(0)).map(|number| format!("{}{number}", one.name));
        numbered.chain(one.count.is_none().then(|| one.name.to_owned()))
    })
}

fn each_name(operand: &Operand, visit: &mut impl FnMut(&str)) {
    match operand {
        Operand::Name(name) => visit(name.name),
        Operand::Vector(parts) | Operand::Address(parts) | Operand::List(parts) => {
            parts.iter().for_each(|part| each_name(part, visit));
        }
        Operand::Pair(parts) => parts.iter().for_each(|part| each_name(part, visit)),
        Operand::Number(_) | Operand::Sink | Operand::Invalid => {}
    }
}

fn prototype(text: &str, at: usize, signature: &ast::Signature, caller: usize) -> Site {
    let find = |mark: &str, from: usize| text[from..].find(mark).map_or(from, |length| from + length);
    let keyword = find(".callprototype", at);
    let name = find("_", signature.results.last().map_or(keyword, |result| find(")", result.names[0].at)));
    Site {
        caller,
        callee: INDIRECT,
        name: name..name + 1,
        results: results_before(text, name, signature),
        is_prototype: true,
    }
}

/// Where the results of a header or a prototype are, whose name is at a place.
pub fn results_before(text: &str, name: usize, signature: &ast::Signature) -> Results {
    let is_empty_list = || text[..name].trim_end().strip_suffix(')').is_some_and(|it| it.trim_end().ends_with('('));
    match signature.results.first() {
        Some(first) => Results::At(start_of("(", text, first.at)),
        None if is_empty_list() => Results::At(start_of("(", text, name)),
        None => Results::Absent,
    }
}
