//! The names that a function declares or takes from its module, and what each means.

use parser::ast::{self, Declaration, Declarator, Linkage};

use super::flaw::Flaw;
use super::layout::{Class, Layout, range_elsewhere};
use super::resolve::Resolver;
use super::scope::{Binding, Found, Range};
use super::signature::parameter_layout;
use crate::Kind;
use crate::ir::{Operand, OperandKind, Place, RegisterId, Space, Type, Value, Variable, VariableId};

impl<'a> Resolver<'_, 'a> {
    pub fn header(&mut self, syntax: &ast::Function<'a>) {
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

    pub fn bind(&mut self, at: usize, name: &'a str, binding: Binding) -> Result<(), Flaw> {
        if self.scopes.declare(name, binding) || name == "_" { Ok(()) } else { Err(declared_twice(at, name)) }
    }

    pub fn declare(&mut self, declaration: &Declaration<'a>, declarator: &Declarator<'a>) -> Result<(), Flaw> {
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
}

fn declared_twice(at: usize, name: &str) -> Flaw {
    Flaw::invalid(at, format!("`{name}` is declared twice"))
}
