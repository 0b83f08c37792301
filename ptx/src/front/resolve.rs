//! Checks one function's body and builds its control-flow graph.

use std::sync::Arc;

use ptx_parser::ast::{self, Declaration, Declarator, Linkage, Statement};
use rustc_hash::FxHashMap;

use super::layout::{Class, Layout, range_elsewhere};
use super::link::{Declared, Linked, parameter_layout};
use super::scope::{Binding, Found, Range, Scopes};
use super::source::{Flaw, Report, Source};
use crate::Kind;
use crate::ir::{
    BlockId, Form, Function, FunctionId, Instruction, Mod, Op, Operand, OperandKind, Place, Position, RegisterId,
    SourceLine, Space, Terminator, Type, Value, Variable, VariableId,
};
use crate::isa::{self, Slot};

/// The IR of a defined function. It is incomplete if anything was reported.
pub fn resolve(linked: &Linked, id: FunctionId, report: &mut Report) -> Function {
    let Declared { unit, syntax, .. } = &linked.functions[id];
    let source = &linked.sources[*unit];
    let body = syntax.body.map(|body| ptx_parser::parse_body(source.unit.text, body));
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
    scopes: Scopes<'a>,
    forms: FxHashMap<&'a str, (Arc<Form>, &'static [Slot])>,
    /// By the range's declaration and the index in it.
    in_ranges: FxHashMap<(usize, u32), Binding>,
    /// The module's variables that this function has named.
    imported: FxHashMap<VariableId, VariableId>,
    report: &'r mut Report,
}

impl<'a> Resolver<'_, 'a> {
    fn note(&mut self, result: Result<(), Flaw>) {
        if let Err(flaw) = result {
            self.report.add(self.source, flaw);
        }
    }

    fn header(&mut self, syntax: &ast::Function<'a>) {
        if syntax.is_kernel {
            let places = self.linked.kernel_info(self.function.id).parameters;
            for (declaration, place) in syntax.signature.parameters.iter().zip(places) {
                let declared = parameter_layout(declaration).and_then(|layout| {
                    self.declare_variable(&declaration.names[0], layout, Place::Argument(place.offset))
                });
                self.note(declared.map(drop));
            }
        } else {
            self.function.results = self.signature(&syntax.signature.results);
            self.function.parameters = self.signature(&syntax.signature.parameters);
        }
        let clusters = syntax
            .directives
            .iter()
            .find(|one| one.name == "reqnctapercluster" && one.values.iter().any(|size| *size > 1));
        let refusal = match clusters {
            Some(directive) => {
                Some((directive.at, "clusters of more than one block (`.reqnctapercluster`) are not supported"))
            }
            None if self.source.address_size == 32 => {
                Some((syntax.at, "`.address_size 32` is not supported; build for 64 bits"))
            }
            None => None,
        };
        self.note(
            refusal
                .map_or(Ok(()), |(at, message)| Err(Flaw { kind: Kind::Unsupported, at, message: message.to_owned() })),
        );
    }

    fn signature(&mut self, declarations: &[Declaration<'a>]) -> Vec<Operand> {
        let mut operands = Vec::new();
        for declaration in declarations {
            let declarator = &declaration.names[0];
            let operand = parameter_layout(declaration).and_then(|layout| {
                if layout.class == Class::Register {
                    let first = self.declare_register(declarator, layout)?;
                    let parts = (0..layout.vector).map(|lane| Value::Register(RegisterId(first.0 + lane))).collect();
                    return Ok(Operand { parts, ..Operand::absent(layout.ty) });
                }
                let variable = self.declare_variable(declarator, layout, Place::Frame)?;
                Ok(Operand { kind: OperandKind::Contents, ..Operand::scalar(layout.ty, Value::Variable(variable, 0)) })
            });
            self.note(operand.map(|operand| operands.push(operand)));
        }
        operands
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

    fn bind(&mut self, at: usize, name: &'a str, binding: Binding) -> Result<(), Flaw> {
        if self.scopes.declare(name, binding) || name == "_" { Ok(()) } else { Err(declared_twice(at, name)) }
    }

    fn declare(&mut self, declaration: &Declaration<'a>, declarator: &Declarator<'a>) -> Result<(), Flaw> {
        let layout = Layout::of(declaration, declarator)?;
        let (at, name) = (declarator.at, declarator.name);
        let place = match (layout.class, declarator.count) {
            (Class::Register | Class::Memory(Space::Local | Space::Param), Some(count)) => {
                let is_new = self.scopes.declare_range(name, Range { at, count, layout });
                return if is_new { Ok(()) } else { Err(declared_twice(at, name)) };
            }
            (_, Some(_)) => return Err(range_elsewhere(at)),
            (Class::Register, None) => return self.declare_register(declarator, layout).map(drop),
            (Class::Memory(Space::Local | Space::Param), _) => Place::Frame,
            (Class::Memory(Space::Shared), _) if declaration.linkage == Linkage::Extern => Place::DynamicShared,
            (Class::Memory(Space::Shared), _) => Place::Shared(self.position.unit, at as u32),
            _ => {
                let global = self.linked.nested.get(&(self.position.unit, at));
                let binding = self.import(
                    *global.ok_or_else(|| Flaw::invalid(at, format!("`{name}` must be declared at module scope")))?,
                    at,
                )?;
                return self.bind(at, name, binding);
            }
        };
        self.declare_variable(declarator, layout, place).map(drop)
    }

    fn add_registers(&mut self, ty: Type, lanes: u32) -> RegisterId {
        let first = RegisterId(self.function.registers.len() as u32);
        self.function.registers.extend((0..lanes).map(|_| ty));
        first
    }

    fn declare_register(&mut self, declarator: &Declarator<'a>, layout: Layout) -> Result<RegisterId, Flaw> {
        let first = self.add_registers(layout.ty, layout.vector);
        self.bind(declarator.at, declarator.name, Binding::Register { first, lanes: layout.vector })?;
        Ok(first)
    }

    fn add_variable(&mut self, layout: Layout, place: Place) -> VariableId {
        let space = match (layout.class, place) {
            (Class::Memory(space), _) => space,
            (_, Place::Image(_)) => Space::Global,
            _ => Space::Param,
        };
        self.function.add_variable(Variable { space, size: layout.size, align: layout.align, place })
    }

    fn declare_variable(
        &mut self,
        declarator: &Declarator<'a>,
        layout: Layout,
        place: Place,
    ) -> Result<VariableId, Flaw> {
        if layout.size == 0 && layout.class == Class::Memory(Space::Param) {
            let message = "a `.param` array without a size is not supported".to_owned();
            return Err(Flaw { kind: Kind::Unsupported, at: declarator.at, message });
        }
        let id = self.add_variable(layout, place);
        self.bind(declarator.at, declarator.name, Binding::Variable { id, stride: layout.stride() })?;
        Ok(id)
    }

    /// Makes one of the module's variables one of the function's.
    pub fn import(&mut self, id: VariableId, at: usize) -> Result<Binding, Flaw> {
        let global = &self.linked.variables[id];
        let refuse = |kind, why: &str| Err(Flaw { kind, at, message: format!("`{}` {why}", global.name) });
        let place = match global.place {
            None => return refuse(Kind::Link, "is defined in no unit"),
            Some(Place::Frame) if !self.function.is_kernel => {
                return refuse(Kind::Unsupported, "is .local at module scope, which only a kernel can use");
            }
            Some(Place::Image(_)) if global.initializer.is_some() => {
                return refuse(Kind::Unsupported, "sets its fields in PTX, which is not supported");
            }
            Some(place) => place,
        };
        let own = self.imported.get(&id).copied().unwrap_or_else(|| self.add_variable(global.layout, place));
        self.imported.insert(id, own);
        Ok(Binding::Variable { id: own, stride: global.layout.stride() })
    }

    /// What a name means inside the function.
    pub fn find(&mut self, name: &str) -> Option<Binding> {
        Some(match self.scopes.find(name)? {
            Found::Binding(binding) => binding,
            Found::InRange(Range { at, layout, .. }, index) => {
                self.in_ranges.get(&(at, index)).copied().unwrap_or_else(|| {
                    let binding = match layout.class {
                        Class::Register => Binding::Register {
                            first: self.add_registers(layout.ty, layout.vector),
                            lanes: layout.vector,
                        },
                        _ => Binding::Variable { id: self.add_variable(layout, Place::Frame), stride: layout.stride() },
                    };
                    self.in_ranges.insert((at, index), binding);
                    binding
                })
            }
        })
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

fn declared_twice(at: usize, name: &str) -> Flaw {
    Flaw::invalid(at, format!("`{name}` is declared twice"))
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
