//! Program groups, and the headers that stand for them in a shader binding table.

use std::sync::Arc;

use shim::prelude::*;

use crate::context::DeviceContext;
use crate::link::{Program, Role, Source};
use crate::module::Module;
use crate::object::{Held, Object};
use crate::status::{Transcript, invalid};
use crate::types::*;

#[derive(Default)]
pub struct Group {
    pub programs: Vec<(Arc<Source>, Program)>,
    pub payload_words: u32,
}

impl Object for Group {
    const NAME: &str = "program group";
}

pub fn create(
    context: Held<DeviceContext>,
    descriptions: In<GroupDescription>,
    count: u32,
    transcript: Transcript,
    out: Out<Held<Group>>,
) -> Result {
    DeviceContext::with(context, |_| {
        let groups: Result<Vec<_>> = descriptions.list(count)?.iter().map(Group::read).collect();
        transcript.of(groups)?.into_iter().enumerate().try_for_each(|(index, group)| group.hand_out(out.at(index)))
    })
}

impl Group {
    fn read(description: &GroupDescription) -> Result<Self> {
        let [first, second, _] = description.entries;
        let roles: &[Role] = match description.kind {
            GROUP_RAY_GENERATION if first.name.is_null() => {
                return Err(invalid("a group for ray generation names no program"));
            }
            GROUP_RAY_GENERATION => &[Role::RayGeneration],
            GROUP_MISS => &[Role::Miss],
            GROUP_HIT => &[Role::ClosestHit, Role::AnyHit, Role::Intersection],
            GROUP_CALLABLES if !second.name.is_null() => return Err(Error::unsupported("a continuation callable")),
            GROUP_CALLABLES => &[Role::DirectCallable],
            // Cycles leaves the groups that a scene does not need as zeros.
            0 if first.module == 0 => &[],
            kind => return Err(Error::unsupported(format_args!("a program group of the kind {kind:#x}"))),
        };
        let mut group = Self::default();
        roles.iter().zip(description.entries).try_for_each(|(role, entry)| group.add(*role, entry))?;
        Ok(group)
    }

    fn add(&mut self, role: Role, entry: EntryPoint) -> Result {
        if entry.module == 0 && entry.name.is_null() {
            return Ok(());
        }
        let module = Module::find(Handle::from_number(entry.module))?;
        let (source, name) = match (&module.source, entry.name.text()) {
            (Some(source), Ok(name)) => (source, name.to_string_lossy()),
            (Some(_), Err(_)) => return Err(invalid(format_args!("the {role} has a module, but no name"))),
            (None, Err(_)) if role == Role::Intersection => return Ok(()),
            (None, _) => {
                return Err(invalid("a built-in module serves only as an intersection program without a name"));
            }
        };
        let program = source.program(&name).filter(|program| program.role == role);
        let program = program.ok_or_else(|| invalid(format_args!("the module has no {role} named {name:?}")))?;
        self.programs.push((source.clone(), program));
        self.payload_words = self.payload_words.max(module.payload_words);
        Ok(())
    }
}

/// The header holds each program's id in the word of its role, and zeros elsewhere.
pub fn pack_header(group: Held<Group>, out: Out<[u64; SBT_HEADER_SIZE as usize / 8]>) -> Result {
    let mut header = [0; _];
    for (_, program) in &Group::find(group)?.programs {
        header[program.role.word_in_header()] = program.id;
    }
    out.write(header)
}

/// The compiler sizes a kernel's stack, so the program has nothing to add up.
pub fn stack_sizes(group: Held<Group>, out: Out<StackSizes>) -> Result {
    Group::find(group)?;
    out.write(StackSizes::default())
}
