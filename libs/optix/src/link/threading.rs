//! Turns registers that are declared at module scope into parameters and results.
//!
//! The intrinsics share a ray's state through such registers, in whichever function they are called. A function that
//! declares one again owns it, for itself and all that it calls. Any other takes those that it or its callees name, and
//! returns those that they write. So the state stays in registers, and LLVM drops what a pipeline does not use.
//! A kernel owns all that reach it, and they start as zeros.
//!
//! Functions that a pointer can reach, and the calls through pointers, all get the same additions.

use std::collections::HashMap;

use parser::ast::{self, Element, Item, Linkage, Operand, Qualifier, Statement};

use super::text::{Edits, end_of_statement, start_of};

/// How the names of these registers start.
pub const PREFIX: &str = "%$";
/// While this one is not zero, each function returns, up to the one that owns it.
const VERDICT: &str = "%$verdict";
/// The node that stands for every function that a pointer can reach.
const INDIRECT: usize = 0;

/// Indices into [`Graph::registers`].
type Set = u128;

/// `texts` are all the units of a module. They have no comments, and the parser accepts them.
pub fn thread_registers(texts: &[&str]) -> Vec<String> {
    let items: Vec<_> = texts.iter().map(|text| parser::parse_module(text).items).collect();
    let mut graph = Graph { nodes: vec![Node::default()], ..Graph::default() };
    items.iter().for_each(|items| graph.declare(items));
    let sites: Vec<_> = (0..texts.len()).map(|unit| graph.read_unit(unit, texts[unit], &items[unit])).collect();
    graph.propagate();
    let rewrite = |unit: usize| {
        let mut editor = Editor { graph: &graph, text: texts[unit], edits: Edits::default() };
        items[unit].iter().for_each(|item| editor.item(unit, item));
        sites[unit].iter().for_each(|site| editor.site(site));
        editor.edits.apply(texts[unit])
    };
    (0..texts.len()).map(rewrite).collect()
}

#[derive(Default)]
struct Graph<'a> {
    /// Each with its type.
    registers: Vec<(String, &'a str)>,
    nodes: Vec<Node>,
    exported: HashMap<&'a str, usize>,
    /// The functions that each unit can name.
    functions: Vec<HashMap<&'a str, usize>>,
}

#[derive(Default)]
struct Node {
    owned: Set,
    /// What it needs of its caller's. This includes `returned`.
    taken: Set,
    returned: Set,
    callers: Vec<usize>,
}

/// A call, or a prototype for one.
struct Site {
    caller: usize,
    callee: usize,
    /// The callee's name, or a prototype's `_`. The results come before it, and the arguments after it.
    name: std::ops::Range<usize>,
    results: Results,
    is_prototype: bool,
}

#[derive(Clone, Copy)]
enum Results {
    Absent,
    /// Where the list opens.
    At(usize),
}

impl<'a> Graph<'a> {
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

    fn register(&self, name: &str) -> Set {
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
    fn list(&self, set: Set, write: impl Fn(&str, &str, Set) -> String) -> Vec<String> {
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
fn results_before(text: &str, name: usize, signature: &ast::Signature) -> Results {
    let is_empty_list = || text[..name].trim_end().strip_suffix(')').is_some_and(|it| it.trim_end().ends_with('('));
    match signature.results.first() {
        Some(first) => Results::At(start_of("(", text, first.at)),
        None if is_empty_list() => Results::At(start_of("(", text, name)),
        None => Results::Absent,
    }
}

struct Editor<'e> {
    graph: &'e Graph<'e>,
    text: &'e str,
    edits: Edits,
}

impl Editor<'_> {
    fn item(&mut self, unit: usize, item: &Item) {
        match item {
            Item::Function(function) => {
                self.header(function, &self.graph.nodes[self.graph.functions[unit][function.name]])
            }
            Item::Variables(declaration) if declaration.space == "reg" => {
                self.edits.replace(declaration.at..end_of_statement(self.text, declaration.at), "");
            }
            _ => {}
        }
    }

    /// A register that is returned has its own name as a result, and one that is only taken as a parameter.
    fn header(&mut self, function: &ast::Function, node: &Node) {
        if let Some(body) = function.body.filter(|_| function.is_kernel) {
            let zeros = self.graph.list(node.taken, |name, ty, _| format!(".reg .{ty} {name}; mov.{ty} {name}, 0; "));
            return self.edits.insert(body.start, zeros.concat());
        }
        let outer =
            |name: &str, bit: Set| if node.owned & bit == 0 { name.to_owned() } else { format!("{name}$outer") };
        let suffix = |bit: Set| if node.returned & bit == 0 { "" } else { "$in" };
        let results = self.graph.list(node.returned, |name, ty, bit| format!(".reg .{ty} {}", outer(name, bit)));
        let parameters =
            self.graph.list(node.taken, |name, ty, bit| format!(".reg .{ty} {}{}", outer(name, bit), suffix(bit)));
        let name = function.at..function.at + function.name.len();
        self.extend(name, results_before(self.text, function.at, &function.signature), &results, &parameters, "");
        if let Some(body) = function.body {
            let copies =
                self.graph.list(node.returned, |name, ty, bit| format!("mov.{ty} {0}, {0}$in; ", outer(name, bit)));
            self.edits.insert(body.start, copies.concat());
        }
    }

    fn site(&mut self, site: &Site) {
        let (graph, callee) = (self.graph, &self.graph.nodes[site.callee]);
        let write = |name: &str, ty: &str, _| if site.is_prototype { format!(".reg .{ty} _") } else { name.to_owned() };
        let (results, arguments) = (graph.list(callee.returned, write), graph.list(callee.taken, write));
        self.extend(site.name.clone(), site.results, &results, &arguments, if site.is_prototype { "" } else { "," });
        if !site.is_prototype && callee.returned & !graph.nodes[site.caller].owned & graph.register(VERDICT) != 0 {
            let leave = format!(" {{ .reg .pred %$ends; setp.ne.u32 %$ends, {VERDICT}, 0; @%$ends ret; }}");
            self.edits.insert(end_of_statement(self.text, site.name.end), leave);
        }
    }

    /// Adds to the front of the lists around a name. `joint` is what stands between the name and each list.
    fn extend(
        &mut self,
        name: std::ops::Range<usize>,
        place: Results,
        results: &[String],
        inputs: &[String],
        joint: &str,
    ) {
        match place {
            _ if results.is_empty() => {}
            Results::At(list) => self.prepend(list, results),
            Results::Absent => self.edits.insert(name.start, format!("({}){joint} ", results.join(", "))),
        }
        let after = self.text[name.end..].trim_start().strip_prefix(joint).map(str::trim_start);
        match after.filter(|after| after.starts_with('(')) {
            _ if inputs.is_empty() => {}
            Some(list) => self.prepend(self.text.len() - list.len(), inputs),
            None => self.edits.insert(name.end, format!("{joint} ({})", inputs.join(", "))),
        }
    }

    fn prepend(&mut self, list: usize, additions: &[String]) {
        let is_empty = self.text[list + 1..].trim_start().starts_with(')');
        self.edits.insert(list + 1, additions.join(", ") + if is_empty { "" } else { ", " });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = ".version 8.0 .target sm_50 .address_size 64 ";

    /// The units without their heads, once the compiler has accepted them.
    fn threaded(units: &[&str]) -> Vec<String> {
        let texts: Vec<_> = units.iter().map(|unit| format!("{HEAD}{unit}")).collect();
        let texts = thread_registers(&texts.iter().map(String::as_str).collect::<Vec<_>>());
        let units: Vec<_> = texts.iter().map(|text| ptx::Unit { name: "test", text }).collect();
        ptx::verify(&units).unwrap_or_else(|error| panic!("{error}"));
        texts.iter().map(|text| text[HEAD.len()..].trim().to_owned()).collect()
    }

    #[test]
    fn registers_pass_through_other_units_and_stop_at_their_owner() {
        let ours = ".reg .b32 %$a, %$b; .visible .func put() { mov.b32 %$a, %$b; } \
            .extern .func middle(); .entry top() { .reg .b32 %$a, %$b; call middle; }";
        let theirs = ".extern .func put(); .visible .func middle { call (), put, (); } .func apart() { ret; }";
        let [ours, theirs] = &threaded(&[ours, theirs])[..] else { panic!() };
        assert!(ours.ends_with(".entry top() { .reg .b32 %$a, %$b; call (%$a), middle, (%$a, %$b); }"), "{ours}");
        assert!(theirs.ends_with("{mov.b32 %$a, %$a$in;  call (%$a), put, (%$a, %$b); } .func apart() { ret; }"));
    }

    #[test]
    fn all_that_a_pointer_reaches_fits_the_prototype() {
        let text = ".reg .b32 %$a; .func (.param .b32 r_) writes(.reg .b32 x) { mov.b32 %$a, x; } \
            .func (.param .b32 r) owns(.reg .b32 x) { .reg .b32 %$a; } .global .u64 table[2] = {writes, owns}; \
            .entry top() { .reg .b32 %$a, y; .reg .b64 f; p_: .callprototype (.param .b32 _) _ (.reg .b32 _); \
            ld.global.u64 f, [table]; call (y), f, (y), p_; }";
        let [text] = &threaded(&[text])[..] else { panic!() };
        assert!(text.contains("(.reg .b32 %$a$outer, .param .b32 r) owns(.reg .b32 %$a$outer$in, .reg .b32 x)"));
        assert!(text.contains("(.reg .b32 _, .param .b32 _) _ (.reg .b32 _, .reg .b32 _);"), "{text}");
    }
}
