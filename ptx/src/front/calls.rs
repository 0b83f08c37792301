//! The operands of `bra`, `brx.idx` and `call`.

use parser::ast::{self, Name, Statement};

use super::flaw::Flaw;
use super::link::Symbol;
use super::operands::Wanted;
use super::resolve::Resolver;
use super::scope::Binding;
use super::signature::{Signature, parameter_layout};
use crate::ir::{BlockId, FunctionId, Operand, OperandKind, Place, Space, Terminator, Type, Value};
use crate::{Kind, limits};

/// How the device runtime's functions start. They launch kernels from kernels.
const DEVICE_RUNTIME: &[&str] = &["cuda", "__cuda", "cnp"];

impl<'r, 'a> Resolver<'r, 'a> {
    fn label(&mut self, at: usize, name: &str) -> Result<BlockId, Flaw> {
        match self.find(name) {
            Some(Binding::Label(block)) => Ok(block),
            _ => Err(Flaw::invalid(at, format!("`{name}` is not a label"))),
        }
    }

    fn directive(&mut self, name: &str) -> Option<usize> {
        match self.find(name)? {
            Binding::Directive(index) => Some(index),
            _ => None,
        }
    }

    pub fn branch_target(&mut self, syntax: &ast::Instruction) -> Result<BlockId, Flaw> {
        match &syntax.operands[..] {
            [(at, ast::Operand::Name(label))] => self.label(*at, label.name),
            _ => Err(Flaw::invalid(syntax.at, "`bra` takes one label")),
        }
    }

    pub fn jump_table(&mut self, syntax: &ast::Instruction) -> Result<Terminator, Flaw> {
        let usage = || Flaw::invalid(syntax.at, "`brx.idx` takes an index and a `.branchtargets` list");
        let [(at, index), (_, ast::Operand::Name(list))] = &syntax.operands[..] else {
            return Err(usage());
        };
        let statements = self.statements;
        let Some(Statement::BranchTargets { at: list_at, targets, .. }) =
            self.directive(list.name).map(|index| &statements[index])
        else {
            return Err(usage());
        };
        let mut cases = Vec::new();
        for (name, count) in targets {
            for number in 0..count.unwrap_or(1) {
                let name = if count.is_some() { format!("{name}{number}") } else { (*name).to_owned() };
                if self.jump_targets + cases.len() >= limits::INDIRECT_TARGETS {
                    return Err(Flaw::invalid(
                        syntax.at,
                        format!("the function's jump tables pass the limit of {} targets", limits::INDIRECT_TARGETS),
                    ));
                }
                cases.push((cases.len() as u64, self.label(*list_at, &name)?));
            }
        }
        self.jump_targets += cases.len();
        let index = self.scalar(index, Wanted::input(*at, Type::U32))?;
        if let Some((_, target)) = index.immediate().and_then(|index| cases.get(index as usize)) {
            return Ok(Terminator::Jump(*target));
        }
        let (value, (_, default)) = index.register().zip(cases.pop()).ok_or_else(usage)?;
        Ok(Terminator::Switch { value, cases, default })
    }

    /// The results; and the function followed by the arguments.
    pub fn call(&mut self, syntax: &ast::Instruction<'a>) -> Result<(Vec<Operand>, Vec<Operand>), Flaw> {
        let usage = || Flaw::invalid(syntax.at, "a call is written `call (results), function, (arguments)`");
        let (results, rest) = optional_list(&syntax.operands);
        let [(at, ast::Operand::Name(callee)), rest @ ..] = rest else { return Err(usage()) };
        let (arguments, rest) = optional_list(rest);
        let target = self.scalar(&ast::Operand::Name(*callee), Wanted::input(*at, Type::U64))?;
        let (signature, declared) = match (target.parts[0], rest) {
            (Value::Function(function), []) => {
                (Some(self.callable(*at, function)?), Some(&self.linked.functions[function].syntax.signature))
            }
            (Value::Register(_), [(at, ast::Operand::Name(prototype))]) => {
                let declared = self.prototype(*at, prototype.name)?;
                (declared.map(Signature::of).transpose()?, declared)
            }
            _ => return Err(usage()),
        };
        // A constant or a sink takes the type that is declared for it.
        let mut pass = |given: &[ast::Operand],
                        declared: Option<&Vec<ast::Declaration>>,
                        is_output|
         -> Result<Vec<Operand>, Flaw> {
            let one = |(index, operand): (usize, &ast::Operand)| {
                let layout = declared.and_then(|list| list.get(index)).map(parameter_layout).transpose()?;
                self.passed(
                    operand,
                    Wanted { is_output, ..Wanted::input(*at, layout.map_or(Type::B32, |layout| layout.ty)) },
                )
            };
            given.iter().enumerate().map(one).collect()
        };
        let outputs = pass(results, declared.map(|declared| &declared.results), true)?;
        let inputs = [vec![target], pass(arguments, declared.map(|declared| &declared.parameters), false)?].concat();
        if signature.is_some_and(|signature| signature != Signature::of_call(&self.function, &outputs, &inputs[1..])) {
            return Err(Flaw::invalid(
                *at,
                format!("the results and arguments of this call do not fit `{}`", callee.name),
            ));
        }
        Ok((outputs, inputs))
    }

    fn callable(&self, at: usize, function: FunctionId) -> Result<Signature, Flaw> {
        let declared = &self.linked.functions[function];
        let name = declared.syntax.name;
        let (kind, why) = match declared.syntax.body {
            _ if declared.syntax.is_kernel => (Kind::Invalid, "is a kernel, and cannot be called"),
            Some(_) => return Ok(declared.signature.clone()),
            None if DEVICE_RUNTIME.iter().any(|start| name.starts_with(start)) => (
                Kind::Unsupported,
                "is a part of the device runtime that is not supported; for dynamic parallelism, build with CUDA 12 or later",
            ),
            None => (Kind::Link, "is defined in no unit"),
        };
        Err(Flaw { kind, at, message: format!("`{name}` {why}") })
    }

    /// The signature that an indirect call names. A table of functions has none.
    fn prototype(&mut self, at: usize, name: &str) -> Result<Option<&'r ast::Signature<'a>>, Flaw> {
        let statements = self.statements;
        let symbol = |resolver: &Self, name| resolver.linked.symbol(resolver.position.unit, name);
        match self.directive(name).map(|index| &statements[index]) {
            Some(Statement::Prototype { signature, .. }) => Ok(Some(signature)),
            Some(Statement::CallTargets { targets, .. }) => match symbol(self, targets[0]) {
                Some(Symbol::Function(first)) => Ok(Some(&self.linked.functions[first].syntax.signature)),
                _ => Err(Flaw::invalid(at, format!("`{}` is not a function", targets[0]))),
            },
            _ if matches!(symbol(self, name), Some(Symbol::Variable(_))) => Ok(None),
            _ => Err(Flaw::invalid(at, format!("`{name}` is no prototype and no list of targets"))),
        }
    }

    /// An argument or a result: a `.param` variable, or values.
    fn passed(&mut self, syntax: &ast::Operand, wanted: Wanted) -> Result<Operand, Flaw> {
        if let ast::Operand::Name(Name { name, .. }) = syntax
            && let Some(Binding::Variable { id, .. }) = self.find(name)
            && let variable = self.function.variables[id]
            && variable.space == Space::Param
            && (variable.place == Place::Frame || !wanted.is_output)
        {
            return Ok(Operand { kind: OperandKind::Contents, ..Operand::scalar(Type::B8, Value::Variable(id, 0)) });
        }
        self.any(syntax, wanted)
    }
}

/// The list in parentheses that may come first, and the operands after it.
fn optional_list<'s, 'a>(
    operands: &'s [(usize, ast::Operand<'a>)],
) -> (&'s [ast::Operand<'a>], &'s [(usize, ast::Operand<'a>)]) {
    match operands {
        [(_, ast::Operand::List(items)), rest @ ..] => (items, rest),
        _ => (&[], operands),
    }
}
