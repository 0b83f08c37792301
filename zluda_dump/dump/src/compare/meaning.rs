//! What a launch's buffers and arguments are, as far as its PTX tells.

use ptx::{Element, Origin, Usage};

use super::Options;
use crate::format::Launch;
use crate::{Error, RecordedLaunch};

pub struct Meaning<'a> {
    launch: &'a Launch,
    /// `None` without PTX that we can read.
    pub usage: Option<Usage>,
    pub module: ptx::ModuleInfo,
    fallback: Element,
}

/// A part of a buffer with one role and one type. It ends where the next begins.
#[derive(Clone)]
pub struct Segment {
    pub start: u64,
    /// Such as "argument 2".
    pub role: String,
    pub element: Element,
}

impl<'a> Meaning<'a> {
    pub fn of(recorded: &'a RecordedLaunch, options: &Options) -> Result<Self, Error> {
        let texts = recorded.ptx()?;
        let units: Vec<_> = texts.iter().map(|text| ptx::Unit { name: "module.ptx", text }).collect();
        let module = ptx::Module::link(&units).ok();
        Ok(Meaning {
            launch: &recorded.record,
            usage: module.as_ref().and_then(|module| module.usage(&recorded.record.name)),
            module: module.map(|module| module.info().clone()).unwrap_or_default(),
            fallback: options.fallback_type.unwrap_or(Element::Unsigned(1)),
        })
    }

    /// In rising order, from 0. Allocators such as PyTorch's put several arguments in one allocation.
    pub fn segments(&self, address: u64) -> Vec<Segment> {
        let mut segments: Vec<Segment> = Vec::new();
        for (index, origin, start) in self.pointers_into(address) {
            segments.push(Segment {
                start,
                role: format!("argument {index}"),
                element: self.element(|it| it == origin),
            });
        }
        segments.sort_by_key(|segment| segment.start);
        segments.dedup_by_key(|segment| segment.start);

        let variable = self.launch.globals.iter().find(|(_, it)| **it == address).map(|(name, _)| name);
        let (role, element) = match (self.launch.allocations[&address].array, variable, segments.first()) {
            (_, _, Some(first)) if first.start == 0 => return segments,
            (Some(array), ..) => ("an array".into(), array.channel().unwrap_or(self.fallback)),
            (_, Some(name), _) => {
                (format!("the variable {}", name.escape_debug()), self.element(|it| Some(it) == self.variable(name)))
            }
            (.., Some(first)) => (format!("the memory before {}", first.role), first.element),
            _ => ("memory reached indirectly".into(), self.indirect_element()),
        };
        segments.insert(0, Segment { start: 0, role, element });
        segments
    }

    /// Whether the kernel may use the word at this offset of its parameters as an image handle.
    pub fn is_handle_parameter(&self, offset: u64) -> bool {
        self.usage
            .as_ref()
            .is_none_or(|usage| usage.has_other_handles || usage.handles.contains(&Origin::Parameter(offset as u32)))
    }

    /// Whether the kernel may load image handles from this allocation.
    pub fn holds_handles(&self, address: u64) -> bool {
        let Some(Usage { handles, .. }) = &self.usage else { return false };
        let is_variable = self.launch.is_variable(address);
        let holds = |(_, origin, _)| matches!(origin, Origin::Parameter(offset) if handles.contains(&Origin::BehindParameter(offset)));
        self.pointers_into(address).any(holds) || (is_variable && handles.contains(&Origin::BehindVariables))
    }

    /// Why a difference need not be a fault.
    pub fn hints(&self) -> Vec<String> {
        let hint = "the kernel uses atomics, so its results may depend on the order in which threads run";
        self.usage.iter().filter(|usage| usage.uses_atomics).map(|_| hint.into()).collect()
    }

    /// Each argument's index, origin and offset in the allocation.
    fn pointers_into(&self, address: u64) -> impl Iterator<Item = (usize, Origin, u64)> {
        self.launch.arguments.iter().enumerate().flat_map(move |(index, argument)| {
            let pointers = argument.pointers.iter().filter(move |pointer| pointer.allocation == address);
            pointers.map(move |pointer| (index, Origin::Parameter(argument.offset + pointer.at), pointer.offset))
        })
    }

    fn variable(&self, name: &str) -> Option<Origin> {
        let variable = self.module.variables.iter().find(|variable| variable.name == name)?;
        Some(Origin::Variable { is_managed: variable.block == ptx::Block::Managed, offset: variable.offset })
    }

    fn indirect_element(&self) -> Element {
        self.element(|origin| matches!(origin, Origin::BehindParameter(_) | Origin::BehindVariables))
    }

    /// The type that the chosen origins agree on.
    fn element(&self, is_chosen: impl Fn(Origin) -> bool) -> Element {
        let all = self.usage.iter().flat_map(|usage| &usage.elements);
        let mut chosen = all.filter(|(origin, _)| is_chosen(**origin)).map(|(_, element)| *element);
        chosen.next().filter(|&first| chosen.all(|other| other == first)).unwrap_or(self.fallback)
    }
}
