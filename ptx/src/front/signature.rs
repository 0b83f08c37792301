//! What the header of a function or a kernel declares.

use parser::ast::{self, Declaration};

use super::flaw::Flaw;
use super::layout::{Class, Layout};
use crate::ir::{Function, Operand};
use crate::{KernelInfo, Parameter, limits};

/// The size of each result and each parameter, in 32-bit words.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    pub results: Vec<u32>,
    pub parameters: Vec<u32>,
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

pub(super) fn describe_kernel(syntax: &ast::Function) -> Result<KernelInfo, Flaw> {
    let length = syntax.body.map_or(0, |body| body.end - body.start);
    let mut kernel = KernelInfo { name: syntax.name.to_owned(), length, ..KernelInfo::default() };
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
