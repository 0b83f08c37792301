//! Writes the additions into a unit's headers, prototypes and calls.

use std::ops::Range;

use parser::ast::{self, Item};

use super::graph::{Graph, Node, Results, Set, Site, results_before};
use crate::link::text::{Edits, end_of_statement};

/// While this one is not zero, each function returns, up to the one that owns it.
const VERDICT: &str = "%$verdict";

pub fn rewrite(graph: &Graph, unit: usize, text: &str, items: &[Item], sites: &[Site]) -> String {
    let mut editor = Editor { graph, text, edits: Edits::default() };
    items.iter().for_each(|item| editor.item(unit, item));
    sites.iter().for_each(|site| editor.site(site));
    editor.edits.apply(text)
}

struct Editor<'e> {
    graph: &'e Graph<'e>,
    text: &'e str,
    edits: Edits,
}

impl Editor<'_> {
    fn item(&mut self, unit: usize, item: &Item) {
        match item {
            Item::Function(function) => self.header(function, self.graph.function(unit, function.name)),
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
    fn extend(&mut self, name: Range<usize>, place: Results, results: &[String], inputs: &[String], joint: &str) {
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
