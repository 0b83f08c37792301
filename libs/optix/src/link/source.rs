//! One module's text, checked and made ready for a pipeline.
//!
//! Each program becomes a function that is exported under its id, the intrinsics are declared, and the launch parameters
//! become one variable with those of the other modules.

use std::collections::HashMap;
use std::fmt::{Display, Write};

use parser::ast::{self, Item, Linkage, Operand, Qualifier, Statement};
use shim::prelude::*;

use super::program::{Program, Role};
use super::text::{Edits, start_of, without_comments};
use super::{PREFIX, intrinsics, threading, vectors};
use crate::status::{OPTIX_ERROR_INVALID_INPUT, failure};

pub struct Source {
    /// It depends on the text alone, as the programs' ids do. So the same pipeline is the same kernel in each run.
    pub name: String,
    pub text: String,
    /// Whether it calls an intrinsic of cooperative vectors.
    pub has_vectors: bool,
    programs: HashMap<String, Program>,
}

impl Source {
    /// `parameters` names the variable that a launch fills.
    pub fn read(bytes: &[u8], parameters: Option<&str>) -> Result<Self> {
        let text = without_comments(bytes);
        if !parser::starts_as_ptx(&text) {
            return Err(broken("the module is not PTX; if it is OptiX-IR, build it with `nvcc --ptx` instead"));
        }
        if let Some(prefix) = [PREFIX, threading::PREFIX].iter().find(|prefix| has_name_with(&text, prefix)) {
            return Err(broken(format_args!("the module has a name with `{prefix}`, and those are reserved")));
        }
        let hash = blake3::hash(text.as_bytes());
        let name = format!("module-{}.ptx", &hash.to_hex()[..12]);
        let mut reader =
            Reader { text: &text, hash, edits: Edits::default(), appendix: String::new(), programs: HashMap::new() };
        let parsed = parser::parse_module(&text);
        // The compiler has the better words for what the parser rejects.
        for item in parsed.items.iter().filter(|_| parsed.errors.is_empty()) {
            match item {
                Item::Function(function) => reader.function(function)?,
                Item::Variables(declaration) if declaration.space == "reg" => {
                    return Err(broken("the module declares a register outside its functions"));
                }
                Item::Variables(declaration) => reader.variables(declaration, parameters)?,
                _ => {}
            }
        }
        let has_vectors = text.split(intrinsics::PREFIX).skip(1).any(vectors::has);
        let text =
            [&reader.edits.apply(&text), "\n", &reader.appendix, &intrinsics::declarations(has_vectors)].concat();
        ptx::verify_unlinked(ptx::Unit { name: &name, text: &text }).map_err(|error| broken(error.headline()))?;
        Ok(Self { name, text, has_vectors, programs: reader.programs })
    }

    pub fn program(&self, name: &str) -> Option<Program> {
        self.programs.get(name).copied()
    }
}

fn broken(cause: impl Display) -> Error {
    failure(OPTIX_ERROR_INVALID_INPUT, cause)
}

/// Strings, such as the paths of source files, may hold anything.
fn has_name_with(text: &str, part: &str) -> bool {
    text.contains(part) && text.lines().flat_map(|line| line.split('"').step_by(2)).any(|code| code.contains(part))
}

struct Reader<'t> {
    text: &'t str,
    hash: blake3::Hash,
    edits: Edits,
    appendix: String,
    programs: HashMap<String, Program>,
}

impl Reader<'_> {
    fn function(&mut self, function: &ast::Function) -> Result {
        let (Some(body), name) = (function.body, function.name) else { return Ok(()) };
        let role = Role::of(name).filter(|role| function.is_kernel == (*role != Role::DirectCallable));
        let text = self.text;
        let header = || start_of_linkage(text, function.linkage, start_of(".entry", text, function.at));
        let Some(role) = role else {
            if function.is_kernel {
                self.edits.replace(header()..body.end + 1, "");
                return Ok(());
            }
            return self.body(name, None, body).map(drop);
        };
        let local_size = self.body(name, Some(role), body)?;
        let program = Program::new(&self.hash, name, role, local_size);
        if role == Role::DirectCallable {
            self.edits.insert(body.start, format!(".reg .b64 %$record; call {PREFIX}enter_callable;"));
            let symbol = program.symbol();
            let _ = writeln!(self.appendix, ".visible .func (.reg .b64 %a) {symbol}() {{ mov.u64 %a, {name}; }}");
        } else if function.signature.parameters.is_empty() {
            self.edits.replace(header()..body.start, format!(".visible .func {}() {{", program.symbol()));
        } else {
            return Err(broken(format_args!("`{name}` has parameters, and a {role} takes none")));
        }
        self.programs.insert(name.to_owned(), program);
        Ok(())
    }

    /// Gives the bytes of its `.local` variables.
    fn body(&mut self, function: &str, role: Option<Role>, body: ast::Body) -> Result<usize> {
        let mut local_size = 0;
        for statement in parser::parse_body(self.text, body).items {
            if let Statement::Variables(declaration) = &statement
                && declaration.space == "local"
            {
                local_size = size_of_variables(declaration).saturating_add(local_size);
            }
            let Statement::Instruction(ast::Instruction { at, mnemonic, operands, .. }) = statement else { continue };
            if mnemonic.trim_end() == "exit" {
                self.edits.replace(at..at + mnemonic.len(), format!("call {PREFIX}exit"));
            } else if mnemonic.starts_with("call")
                && let Some(callee) = operands.iter().find_map(|(_, operand)| intrinsic(operand))
            {
                if !intrinsics::exists(callee) {
                    return Err(Error::unsupported(format_args!(
                        "the intrinsic `{callee}`, which `{function}` calls,"
                    )));
                }
                if let Some(role) = role.filter(|role| !intrinsics::is_allowed(callee, *role)) {
                    return Err(broken(format_args!("`{function}` calls `{callee}`, which no {role} may")));
                }
            }
        }
        Ok(local_size)
    }

    fn variables(&mut self, declaration: &ast::Declaration, parameters: Option<&str>) -> Result {
        let Some(name) = parameters.filter(|name| declaration.names.iter().any(|one| one.name == *name)) else {
            return Ok(());
        };
        if declaration.space != "const" || declaration.names.len() > 1 {
            return Err(broken(format_args!(
                "the launch parameters, `{name}`, need a `.const` declaration of their own"
            )));
        }
        let before = self.text[..declaration.at].trim_end().trim_end_matches(|c: char| c.is_ascii_digit()).trim_end();
        let start = before.strip_suffix(".align").map_or(declaration.at, str::len);
        self.edits.replace(start_of_linkage(self.text, declaration.linkage, start)..start, ".common ");
        Ok(())
    }
}

/// `after` is the place of what follows the linkage.
fn start_of_linkage(text: &str, linkage: Linkage, after: usize) -> usize {
    if linkage == Linkage::Internal { after } else { start_of(".", text, after) }
}

fn size_of_variables(declaration: &ast::Declaration) -> usize {
    // A type's bits, and a vector's length, follow its letter.
    let factors = declaration.qualifiers.iter().filter_map(|qualifier| match qualifier {
        Qualifier::Word(word) => word.get(1..)?.parse().ok(),
        Qualifier::Align(_) => None,
    });
    let size = factors.fold(1, u64::saturating_mul) / 8;
    let sizes =
        declaration.names.iter().map(|one| one.dimensions.iter().flatten().copied().fold(size, u64::saturating_mul));
    sizes.fold(0, u64::saturating_add) as usize
}

fn intrinsic<'a>(operand: &Operand<'a>) -> Option<&'a str> {
    match operand {
        Operand::Name(name) => Some(name.name).filter(|name| name.starts_with(intrinsics::PREFIX)),
        _ => None,
    }
}
