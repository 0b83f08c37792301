//! The plain loads and stores, in the form that the executor's short cut takes.

use isa::decode::memory::{Address, Segment};
use isa::lanes::Placement;
use isa::meaning::memory::{Action, Addressing, Data, Part};
use isa::registers::{ScalarInput, row_of};

use super::memory::{MemoryStep, Request};
use super::{Lowering, OtherStep, Step};

/// A load or a store by one half of the wave.
pub struct Access {
    pub origin: Origin,
    /// The row of the lanes' addresses. Only scratch can lack it.
    pub low: Option<u16>,
    pub base: ScalarInput,
    pub offset: i32,
    pub data: Move,
    /// For an LDS instruction with two addresses, how far each is from `offset`, and the first row of the second's data.
    pub distances: Option<[u32; 2]>,
    pub second_row: u16,
    /// What runs if the short cut declines.
    pub general: Box<MemoryStep>,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Lds,
    Scratch,
    /// Global memory, with offsets from a scalar base.
    Global,
    /// Global memory, with addresses of two rows.
    Wide,
    /// The same, but the addresses may lie in an aperture.
    Flat,
}

/// What each lane moves between memory and the rows from `row` on.
#[derive(Clone, Copy)]
pub struct Move {
    pub is_store: bool,
    pub bytes: u8,
    pub is_signed: bool,
    pub placement: Placement,
    pub clears_rest: bool,
    pub half: u8,
    pub row: u16,
}

impl Move {
    /// A load goes to the request's own rows, unplaced.
    pub fn of(request: &Request) -> Option<Self> {
        let (is_store, Data { bytes, is_signed, part }, row) = match request.action {
            Action::Load(data) if !request.is_poll => (false, Data { part: Part::Whole, ..data }, request.loaded),
            Action::Store(data) => (true, data, request.data[0]),
            _ => return None,
        };
        let (placement, half) = (placement_of(part), request.half as u8);
        Some(Self { is_store, bytes, is_signed, placement, clears_rest: false, half, row: row as u16 })
    }
}

impl Lowering {
    pub(super) fn access(&mut self, general: MemoryStep) {
        match Access::new(Box::new(general)) {
            Ok(access) => self.block.steps.push(Step::Access(access)),
            Err(general) => self.push(OtherStep::Memory(general)),
        }
    }
}

impl Access {
    /// Gives the step back if it has no short cut.
    fn new(general: Box<MemoryStep>) -> Result<Self, Box<MemoryStep>> {
        let MemoryStep { instruction, requests: [request, next], base, part, clears_rest } = &*general;
        let (Some(mut data), Action::Load(_) | Action::Store(_)) = (Move::of(request), instruction.action) else {
            return Err(general);
        };
        let mut second_row = next.data[0] as u16;
        if let Some(result) = instruction.result {
            let row = row_of(result.first, request.half) as u16;
            data = Move { row, placement: placement_of(*part), clears_rest: *clears_rest, ..data };
            second_row = row + u16::from(data.bytes / 4);
        }
        let (origin, vgprs, mut offset) = match &instruction.address {
            Address::Lds(address) if address.vgpr.is_some() => (Origin::Lds, address.vgpr, address.offset.into()),
            Address::Flat(address) => match (address.segment, address.vgprs.map(|vgprs| vgprs.count)) {
                (Segment::Scratch, _) => (Origin::Scratch, address.vgprs, address.offset),
                (Segment::Global, Some(1)) => (Origin::Global, address.vgprs, address.offset),
                (Segment::Global, Some(2)) => (Origin::Wide, address.vgprs, address.offset),
                (Segment::Flat, Some(2)) if address.sgpr.is_none() => (Origin::Flat, address.vgprs, address.offset),
                _ => return Err(general),
            },
            _ => return Err(general),
        };
        let mut distances = None;
        if let Addressing::TwoOffsets(stride) = instruction.opcode.addressing {
            let bytes = u32::from(data.bytes);
            let [first, second] = [offset & 0xff, offset >> 8].map(|units| units as u32 * stride * bytes);
            offset = first.min(second) as i32;
            if second == first + bytes && !data.is_store {
                data.bytes *= 2;
            } else {
                distances = Some([first, second].map(|place| place - offset as u32));
            }
        }
        let (low, base) = (vgprs.map(|vgprs| row_of(vgprs.first, request.half) as u16), *base);
        Ok(Self { origin, low, base, offset, data, distances, second_row, general })
    }
}

fn placement_of(part: Part) -> Placement {
    match part {
        Part::Whole => Placement::Whole,
        Part::Low => Placement::Low,
        Part::High => Placement::High,
    }
}
