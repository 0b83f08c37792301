//! A change to the inputs of phis in optimised IR, as LLVM prints it.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

/// `%result = phi flags type [ value, %block ], ...`
struct Phi<'a> {
    /// The line up to the first input.
    head: &'a str,
    ty: &'a str,
    inputs: &'a str,
}

const BETWEEN_INPUTS: &str = "], [ ";

impl<'a> Phi<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut ty = line.strip_prefix("  %")?.split_once(" = ")?.1.strip_prefix("phi ")?;
        while let Some(("contract" | "nnan" | "ninf" | "nsz", rest)) = ty.split_once(' ') {
            ty = rest;
        }
        let (ty, inputs) = ty.split_once(" [ ")?;
        Some(Self { head: &line[..line.len() - inputs.len()], ty, inputs })
    }

    /// Each input's value, if that is a name, and what follows it.
    fn inputs(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.inputs.split(BETWEEN_INPUTS).map(|input| input.split_at(input.find(", ").unwrap_or(0)))
    }
}

fn result(line: &str) -> Option<&str> {
    Some(line.strip_prefix("  ")?.split_once(" = ")?.0)
}

fn copy_of(name: &str) -> String {
    format!("%\"input.{}\"", name[1..].trim_matches('"'))
}

/// Has each result reach its phis through a selection that does nothing. The pass that structures branches takes that
/// for work, and leaves it where it is. Instruction selection then drops it.
pub fn weigh_inputs(llvm: &str) -> String {
    let mut text = String::with_capacity(llvm.len());
    for function in llvm.split_inclusive("\n}\n") {
        let results: HashSet<_> =
            function.lines().filter(|line| Phi::parse(line).is_none()).filter_map(result).collect();
        let phis = function.lines().filter_map(Phi::parse);
        let inputs = phis.flat_map(|phi| phi.inputs().map(move |(value, _)| (value, phi.ty)));
        let types: HashMap<_, _> = inputs.filter(|(value, _)| results.contains(value)).collect();
        for line in function.lines() {
            if let Some(phi) = Phi::parse(line) {
                let weighed =
                    |(value, rest)| if types.contains_key(value) { copy_of(value) } else { value.into() } + rest;
                text.extend([phi.head, &phi.inputs().map(weighed).collect::<Vec<String>>().join(BETWEEN_INPUTS), "\n"]);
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
