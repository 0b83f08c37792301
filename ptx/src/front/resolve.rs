//! Checks one function's body and builds its control-flow graph.

use std::sync::Arc;

use parser::ast::{self, Statement};
use rustc_hash::FxHashMap;

use super::flaw::Flaw;
use super::link::{Declared, Linked};
use super::report::Report;
use super::scope::{Binding, Scopes};
use super::source::Source;
use crate::Kind;
use crate::ir::{
    BlockId, Form, Function, FunctionId, Instruction, Mod, Op, Operand, Position, RegisterId, SourceLine, Terminator,
    Type, Value, VariableId,
};
use crate::isa::{self, Slot};

/// The IR of a defined function. It is incomplete if anything was reported.
pub fn resolve(linked: &Linked, id: FunctionId, report: &mut Report) -> Function {
    let Declared { unit, syntax, .. } = &linked.functions[id];
    let source = &linked.sources[*unit];
    let body = syntax.body.map(|body| parser::parse_body(source.unit.text, body));
    let (statements, errors) = body.map(|parsed| (parsed.items, parsed.errors)).unwrap_or_default();
    let position = Position { unit: *unit, at: syntax.at as u32, source: None };
    let mut function = Function {
        id,
        name: syntax.name.to_owned(),
        is_kernel: syntax.is_kernel,
        position,
        parameters: Vec::new(),
        results: Vec::new(),
        registers: Vec::new(),
        variables: Vec::new(),
        blocks: Vec::new(),
    };
    let mut resolver = Resolver {
        linked,
        source,
        statements: &statements,
        current: function.add_block(Vec::new(), Terminator::Return, position),
        carry: function.add_register(Type::Pred),
        function,
        position,
        jump_targets: 0,
        scopes: Scopes::default(),
        forms: FxHashMap::default(),
        in_ranges: FxHashMap::default(),
        imported: FxHashMap::default(),
        report,
    };
    errors.into_iter().for_each(|error| resolver.note(Err(error.into())));
    resolver.scopes.open();
    resolver.header(syntax);
    resolver.body();
    resolver.function
}

pub(super) struct Resolver<'r, 'a> {
    pub linked: &'r Linked<'a>,
    pub source: &'r Source<'a>,
    pub statements: &'r [Statement<'a>],
    pub function: Function,
    pub carry: RegisterId,
    /// How many targets the function's `brx.idx` instructions have had so far.
    pub jump_targets: usize,
    /// The block that instructions are added to.
    current: BlockId,
    pub position: Position,
    pub scopes: Scopes<'a>,
    forms: FxHashMap<&'a str, (Arc<Form>, &'static [Slot])>,
    /// By the range's declaration and the index in it.
    pub in_ranges: FxHashMap<(usize, u32), Binding>,
    /// The module's variables that this function has named.
    pub imported: FxHashMap<VariableId, VariableId>,
    report: &'r mut Report,
}

impl<'a> Resolver<'_, 'a> {
    pub fn note(&mut self, result: Result<(), Flaw>) {
        if let Err(flaw) = result {
            self.report.add(self.source, flaw);
        }
    }

    fn body(&mut self) {
        let mut labels = labels_by_scope(self.statements).into_iter();
        self.open_scope(labels.next().unwrap_or_default());
        self.start_block();
        for statement in self.statements {
            match statement {
                Statement::Open => self.open_scope(labels.next().unwrap_or_default()),
                // After a syntax error the braces may not match.
                Statement::Close if self.scopes.depth() > 2 => self.scopes.close(),
                Statement::Label { name, .. } => {
                    if let Some(Binding::Label(block)) = self.find(name) {
                        self.end_block(Terminator::Jump(block), block);
                    }
                }
                Statement::Variables(declaration) => {
                    for declarator in &declaration.names {
                        let declared = self.declare(declaration, declarator);
                        self.note(declared);
                    }
                }
                Statement::Function { at, name } => {
                    let function = self.linked.exported_function(name).ok_or_else(|| Flaw {
                        kind: Kind::Link,
                        at: *at,
                        message: format!("`{name}` is defined in no unit"),
                    });
                    let declared = function.and_then(|function| self.bind(*at, name, Binding::Function(function)));
                    self.note(declared);
                }
                Statement::Instruction(instruction) => {
                    let resolved = self.instruction(instruction);
                    self.note(resolved);
                }
                Statement::Location { file, line, column } => {
                    self.position.source =
                        Some(SourceLine { file: *file as u32, line: *line as u32, column: *column as u16 });
                }
                Statement::Pragma(texts) => {
                    self.function.blocks[self.current].keep_rolled |= texts.contains(&"nounroll")
                }
                _ => {}
            }
        }
        self.function.blocks[self.current].position = self.position;
    }

    /// A label is visible in all of its scope, before it too.
    fn open_scope(&mut self, labels: Vec<usize>) {
        self.scopes.open();
        for index in labels {
            let (at, name, binding) = match self.statements[index] {
                Statement::Label { at, name } => (at, name, Binding::Label(self.new_block())),
                Statement::BranchTargets { at, name, .. }
                | Statement::CallTargets { at, name, .. }
                | Statement::Prototype { at, name, .. } => (at, name, Binding::Directive(index)),
                _ => continue,
            };
            let declared = self.bind(at, name, binding);
            self.note(declared);
        }
    }

    /// Adds an instruction that works out an operand of the one that is being read, and gives its result.
    pub fn compute(&mut self, mnemonic: &str, inputs: &[Value]) -> Value {
        let form = isa::known(mnemonic);
        let result = Value::Register(self.function.add_register(form.ty()));
        let outputs = vec![Operand::scalar(form.ty(), result)];
        let inputs = inputs.iter().map(|input| Operand::scalar(form.types[form.types.len() - 1], *input)).collect();
        self.function.blocks[self.current].instructions.push(Instruction {
            form: Arc::new(form),
            outputs,
            inputs,
            position: self.position,
        });
        result
    }

    pub fn new_block(&mut self) -> BlockId {
        self.function.add_block(Vec::new(), Terminator::Return, self.position)
    }

    fn start_block(&mut self) {
        let next = self.new_block();
        self.end_block(Terminator::Jump(next), next);
    }

    fn end_block(&mut self, terminator: Terminator, next: BlockId) {
        let block = &mut self.function.blocks[self.current];
        (block.terminator, block.position) = (terminator, self.position);
        self.current = next;
    }

    fn form(&mut self, syntax: &ast::Instruction<'a>) -> Result<(Arc<Form>, &'static [Slot]), Flaw> {
        if let Some(known) = self.forms.get(syntax.mnemonic) {
            return Ok(known.clone());
        }
        let (mut form, slots) = isa::lookup(syntax.mnemonic).map_err(|message| Flaw::invalid(syntax.at, message))?;
        // Before sm_20, single precision always flushes subnormals.
        if self.source.target < 20 && form.types.contains(&Type::F32) {
            form.modifiers.push(Mod::Ftz);
        }
        Ok(self.forms.entry(syntax.mnemonic).or_insert((Arc::new(form), slots)).clone())
    }

    fn instruction(&mut self, syntax: &ast::Instruction<'a>) -> Result<(), Flaw> {
        self.position.at = syntax.at as u32;
        let (form, slots) = self.form(syntax)?;
        let Some(guard) = syntax.guard else { return self.unguarded(syntax, form, slots) };
        let predicate = self.register(guard.at, guard.name, Type::Pred)?;
        let skipped = self.new_block();
        let taken = if form.op == Op::Bra { self.branch_target(syntax)? } else { self.new_block() };
        let branch = Terminator::Branch(predicate, if guard.negated { [skipped, taken] } else { [taken, skipped] });
        if form.op == Op::Bra {
            self.end_block(branch, skipped);
            return Ok(());
        }
        self.end_block(branch, taken);
        let resolved = self.unguarded(syntax, form, slots);
        self.end_block(Terminator::Jump(skipped), skipped);
        resolved
    }

    fn unguarded(&mut self, syntax: &ast::Instruction<'a>, form: Arc<Form>, slots: &[Slot]) -> Result<(), Flaw> {
        let terminator = match form.op {
            Op::Refused => {
                return Err(Flaw {
                    kind: Kind::Unsupported,
                    at: syntax.at,
                    message: format!("`{}` is not supported", form.mnemonic),
                });
            }
            Op::Bra => Terminator::Jump(self.branch_target(syntax)?),
            Op::Brx => self.jump_table(syntax)?,
            op => {
                let (outputs, inputs) =
                    if op == Op::Call { self.call(syntax)? } else { self.operands(syntax, &form, slots)? };
                match op {
                    Op::Ret => Terminator::Return,
                    Op::Exit => Terminator::Exit,
                    _ => {
                        self.function.blocks[self.current].instructions.push(Instruction {
                            form,
                            outputs,
                            inputs,
                            position: self.position,
                        });
                        return Ok(());
                    }
                }
            }
        };
        let next = self.new_block();
        self.end_block(terminator, next);
        Ok(())
    }
}

/// For each scope in the order of opening, the indices of its statements that have a label.
fn labels_by_scope(statements: &[Statement]) -> Vec<Vec<usize>> {
    let mut scopes = vec![Vec::new()];
    let mut open = Vec::new();
    for (index, statement) in statements.iter().enumerate() {
        match statement {
            Statement::Open => {
                open.push(scopes.len());
                scopes.push(Vec::new());
            }
            Statement::Close => drop(open.pop()),
            Statement::Label { .. }
            | Statement::BranchTargets { .. }
            | Statement::CallTargets { .. }
            | Statement::Prototype { .. } => {
                scopes[open.last().copied().unwrap_or(0)].push(index);
            }
            _ => {}
        }
    }
    scopes
}
