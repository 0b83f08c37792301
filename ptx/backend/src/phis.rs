//! The phis of optimised IR as LLVM prints it, and a change to their inputs.

use std::collections::{HashMap, HashSet};
use std::fmt::{Display, Write};

/// `%result = phi flags type [ value, %block ], ...`
pub struct Phi<'a> {
    pub result: &'a str,
    /// The flags and the type.
    kind: &'a str,
    ty: &'a str,
    inputs: &'a str,
    metadata: &'a str,
}

const BETWEEN_INPUTS: &str = " ], [ ";

impl<'a> Phi<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (result, instruction) = line.strip_prefix("  ")?.split_once(" = ")?;
        let (kind, inputs) = instruction.strip_prefix("phi ")?.split_once(" [ ")?;
        let mut ty = kind;
        while let Some(("contract" | "nnan" | "ninf" | "nsz", rest)) = ty.split_once(' ') {
            ty = rest;
        }
        let (inputs, metadata) = inputs.rsplit_once(" ]")?;
        Some(Self { result, kind, ty, inputs, metadata })
    }

    /// Each value, with the name of the block that it comes from.
    pub fn edges(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.inputs.split(BETWEEN_INPUTS).filter_map(|input| input.rsplit_once(", %"))
    }

    /// The line of a phi that is otherwise like this one.
    pub fn print<'b>(&self, result: &str, edges: impl IntoIterator<Item = (impl Display, &'b str)>) -> String {
        let inputs: Vec<_> = edges.into_iter().map(|(value, from)| format!("{value}, %{from}")).collect();
        format!("  {result} = phi {} [ {} ]{}\n", self.kind, inputs.join(BETWEEN_INPUTS), self.metadata)
    }
}

fn result(line: &str) -> Option<&str> {
    Some(line.strip_prefix("  ")?.split_once(" = ")?.0)
}

/// A new name for a value or a block. Neither name has its `%`.
pub fn derived(role: &str, name: &str) -> String {
    format!("\"{role}.{}\"", name.trim_matches('"'))
}

fn copy_of(name: &str) -> String {
    format!("%{}", derived("input", &name[1..]))
}

/// Has each result reach its phis through a selection that does nothing. The pass that structures branches takes that
/// for work, and leaves it where it is. Instruction selection then drops it.
pub fn weigh_inputs(llvm: &str) -> String {
    let mut text = String::with_capacity(llvm.len());
    for function in llvm.split_inclusive("\n}\n") {
        let results: HashSet<_> =
            function.lines().filter(|line| Phi::parse(line).is_none()).filter_map(result).collect();
        let phis = function.lines().filter_map(Phi::parse);
        let inputs = phis.flat_map(|phi| phi.edges().map(move |(value, _)| (value, phi.ty)));
        let types: HashMap<_, _> = inputs.filter(|(value, _)| results.contains(value)).collect();
        for line in function.lines() {
            if let Some(phi) = Phi::parse(line) {
                let weighed = |value| if types.contains_key(value) { copy_of(value) } else { value.into() };
                text += &phi.print(phi.result, phi.edges().map(|(value, from)| (weighed(value), from)));
                continue;
            }
            text.extend([line, "\n"]);
            if let Some((name, ty)) = result(line).and_then(|name| types.get_key_value(name)) {
                _ = writeln!(text, "  {} = select i1 true, {ty} {name}, {ty} {name}", copy_of(name));
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_are_weighed_but_not_constants_arguments_or_phis() {
        let function = "define void @f(<2 x float> %a) {
  %p = phi contract <2 x float> [ %a, %0 ], [ <float 1.0, float 2.0>, %b ], [ %p, %c ], [ %7, %d ], !dbg !3
  %7 = fneg <2 x float> %p
}
";
        let weighed = function
            .replace("[ %7,", "[ %\"input.7\",")
            .replace("%p\n", "%p\n  %\"input.7\" = select i1 true, <2 x float> %7, <2 x float> %7\n");
        let other = "define void @g() {\n  %7 = add i32 1, 2\n}\n";
        assert_eq!(super::weigh_inputs(&format!("{function}{other}")), format!("{weighed}{other}"));
    }
}
