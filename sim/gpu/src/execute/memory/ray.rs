//! The ray-tracing instructions: each lane tests its ray against one node.

use std::array::from_fn;

use isa::Family;
use isa::bits::join;
use isa::decode::memory::ImageAddress;
use isa::float::{F16, Float};
use isa::meaning::memory::{Action, Data, Part};
use isa::registers::{LANES, Row, mask_where, row_of, set_bits};
use isa::resource::{Bvh, Node, Ray};

use super::{LOADED, Request, descriptor_words};
use crate::execute::{Executor, Result};
use crate::{FaultKind, Space};

impl Executor<'_, '_> {
    #[inline(never)]
    pub(super) fn intersect_rays(
        &mut self,
        request: &Request,
        address: &ImageAddress,
        pointer_words: u8,
        active: u32,
    ) -> Result<()> {
        let (registers, family) = (&self.wave.registers, self.target.machine.family());
        let unsupported =
            |reason| self.fault(FaultKind::Unsupported { instruction: request.name.into(), reason }, request.pc);
        if family == Family::Gfx12 && address.has_short_coordinates {
            return Err(unsupported("RDNA4's manual and LLVM disagree on the order of a ray's halves"));
        }
        let bvh = Bvh::read(family, descriptor_words(registers, address.descriptor)).map_err(unsupported)?;
        let vgprs = address.vgprs.iter().flat_map(|group| group.first..group.first + u16::from(group.count));
        let rows: Vec<Row> = vgprs.map(|vgpr| registers.rows[row_of(vgpr, request.half)]).collect();
        let (pointer, rays) = rows.split_at(pointer_words.into());
        let mut nodes = [(Node::User, 0); LANES];
        for lane in set_bits(active) {
            let high = pointer.get(1).map_or(0, |row| row[lane]);
            nodes[lane] = bvh.locate(join(pointer[0][lane], high)).map_err(unsupported)?;
        }

        let load =
            Request { action: Action::Load(Data { bytes: 16, is_signed: false, part: Part::Whole }), ..*request };
        let mut contents = [[0; Node::MAX_WORDS]; LANES];
        for first in (0..Node::MAX_WORDS).step_by(4) {
            let lanes = mask_where(|lane| first < nodes[lane].0.words());
            self.access(&load, Space::Global, &mut nodes.map(|(_, start)| start + 4 * first as u64), lanes)?;
            for lane in set_bits(lanes) {
                (0..4).for_each(|word| contents[lane][first + word] = self.wave.registers.rows[LOADED + word][lane]);
            }
        }
        for lane in set_bits(active) {
            let results = bvh.test(nodes[lane].0, &contents[lane], &ray(rays, lane, address, family));
            (0..4).for_each(|word| self.wave.registers.rows[LOADED + word][lane] = results[word]);
        }
        Ok(())
    }
}

fn ray(rows: &[Row], lane: usize, address: &ImageAddress, family: Family) -> Ray {
    let float = |index: usize| f32::from_bits(rows[index][lane]);
    let half = |index: usize| F16::with_bits((rows[4 + index / 2][lane] >> (16 * (index % 2)) & 0xffff).into()).widen();
    // The direction, or its reciprocals.
    let vector = |which: usize| {
        from_fn(|axis| match family {
            _ if !address.has_short_coordinates => float(4 + 3 * which + axis),
            Family::Gfx11 => half(2 * axis + which) as f32,
            _ => half(3 * which + axis) as f32,
        })
    };
    Ray { extent: float(0), origin: from_fn(|axis| float(1 + axis)), direction: vector(0), inverse: vector(1) }
}
