//! Gives each lane its share of A or B for the matrix unit, from NVIDIA's layout or from the memory that was loaded into that.
//!
//! There, a register holds a *chunk* of 16 bytes of each of eight lines, which are a *tile*. A quad of threads has the four
//! words of one line. The order of a line's words does not matter, as long as A and B agree on it.

use super::Emitter;
use super::layouts::{Access, Fragment, Source};
use crate::ir::Space;
use crate::llvm::{I16, I32, IntoVal, Val};
use crate::target::{MmaUnit, Share, Spread};

#[derive(Clone, Copy)]
pub struct Factor<'f> {
    pub e: &'f Emitter<'f>,
    pub unit: MmaUnit,
    pub is_b: bool,
    /// The registers, by tile and by chunk. A chunk that the product lacks is zeros.
    pub tiles: [[Val; 2]; 2],
}

/// Words that follow each other in one chunk.
struct Run {
    chunk: Val,
    first: Val,
    count: u32,
}

/// The line that a lane needs, within a tile.
#[derive(Clone, Copy)]
struct Line {
    tile: Val,
    number: Val,
}

impl Factor<'_> {
    pub fn is_in_memory(&self) -> bool {
        self.sources(self.tiles.as_flattened()).is_some()
    }

    /// The lane's words for each of the unit's warps in turn. Where lanes share a line, each has one stretch of it, unless
    /// `is_interleaved`: then each has the words of both chunks that its own thread or its neighbour's has.
    pub fn shares(&self, is_interleaved: bool) -> Vec<Val> {
        let Self { e, unit, is_b, tiles } = *self;
        e.layouts.converted(Fragment::Factor { registers: tiles.concat(), is_b, is_interleaved }, || {
            let spread = unit.hardware.spreads()[usize::from(!is_b)];
            let Share { line, part } = spread.share(e, unit.lane(e));
            let (line, runs) = (self.line(line), self.runs(spread, part, is_interleaved));
            let stays_in_lane = !is_b && is_interleaved && spread != Spread::Whole;
            let mut exchanged = None;
            let mut words = Vec::new();
            for warp in 0..unit.hardware.warps() {
                for run in &runs {
                    words.extend(self.read_again(warp, line, run).unwrap_or_else(|| {
                        let exchanged = exchanged.get_or_insert_with(|| self.exchanged());
                        self.gather(exchanged, warp, (!stays_in_lane).then_some(line), run)
                    }));
                }
            }
            words
        })
    }

    /// What the unit's line of that number must be, for the sums to come out as `relayout.rs` says.
    fn line(&self, number: Val) -> Line {
        let (e, unit) = (self.e, self.unit);
        let thread_in = |lane| unit.seating().map(e, lane);
        if !self.is_b {
            return Line { tile: e.and(number, 1), number: e.and(e.lshr(thread_in(number), 2), 7) };
        }
        let ([by_register, by_group], groups) = (unit.hardware.row_steps(), 2 * unit.hardware.warps());
        let (register, group) =
            (e.urem(e.udiv(number, by_register), 16 / groups), e.urem(e.udiv(number, by_group), groups));
        let (first, per_tile) = (e.shl(e.and(thread_in(e.shl(group, 4)), 3), 1), 8 / groups);
        Line { tile: e.udiv(register, per_tile), number: e.add(first, e.urem(register, per_tile)) }
    }

    fn runs(&self, spread: Spread, part: Val, is_interleaved: bool) -> Vec<Run> {
        let (e, words) = (self.e, spread.registers());
        if spread == Spread::Whole || is_interleaved {
            let count = words / 2;
            let first = if count == 4 { 0.of(I32) } else { e.and(self.unit.thread(e), 4 - count) };
            return [0, 1].map(|chunk| Run { chunk: chunk.of(I32), first, count }).into();
        }
        let start = e.mul(part, words);
        vec![Run { chunk: e.lshr(start, 2), first: e.and(start, 3), count: words }]
    }

    fn sources(&self, registers: &[Val]) -> Option<Vec<Source>> {
        let sources: Vec<_> = registers.iter().map(|one| self.e.layouts.source(*one)).collect::<Option<_>>()?;
        sources.iter().all(|source| source.access == sources[0].access).then_some(sources)
    }

    /// A run from memory, if its registers came from there. That costs less than moving them between lanes.
    fn read_again(&self, warp: u32, line: Line, run: &Run) -> Option<Vec<Val>> {
        let (e, [upper, lower]) = (self.e, self.tiles);
        let (registers, choice) = match run.chunk.constant() {
            Some(chunk) => (vec![upper[chunk as usize], lower[chunk as usize]], line.tile),
            None => (vec![upper[0], lower[0], upper[1], lower[1]], e.add(e.shl(run.chunk, 1), line.tile)),
        };
        let sources = self.sources(&registers)?;
        let of_source =
            |field: &dyn Fn(&Source) -> Val| pick(e, choice, &sources.iter().map(field).collect::<Vec<_>>());
        let first_thread = of_source(&|source| (32 * warp + source.first_thread).of(I32));
        let distance = of_source(&|source| (source.offset - sources[0].offset).of(I32));
        let has_one_base = sources.iter().all(|source| source.base == sources[0].base);
        // All but the last constant is the same for many fragments, and LLVM computes it once.
        let address = |thread: Val, bytes: Val| {
            let base = |source: &Source| self.unit.read_thread(e, source.base, e.add(first_thread, thread));
            let base = if has_one_base { base(&sources[0]) } else { of_source(&base) };
            let start = e.to_pointer(e.add(base, e.add(distance, bytes)), e.target.pointer(Space::Shared));
            e.offset(start, sources[0].offset.of(I32))
        };
        let thread = match sources[0].access {
            Access::Lines => line.number,
            Access::Words => e.shl(line.number, 2),
            Access::Transposed => {
                let element = |k: u32| e.load(I16, address(e.add(e.shl(run.first, 1), k), e.shl(line.number, 1)), 2);
                return Some((0..run.count).map(|word| e.join(&[element(2 * word), element(2 * word + 1)])).collect());
            }
        };
        let align = sources.iter().map(|source| source.align).fold(4 * run.count, u32::min);
        Some(e.split(e.load(I32.times(run.count), address(thread, e.shl(run.first, 2)), align), 32))
    }

    /// For each chunk, two registers. Even lanes have the first tile and odd lanes the second, as the even lane had it in
    /// the first register, and as the odd lane had it in the second.
    fn exchanged(&self) -> [[Val; 2]; 2] {
        let (e, unit) = (self.e, self.unit);
        [0, 1].map(|chunk| unit.exchange(e, self.tiles.map(|tile| unit.reseat(e, tile[chunk]))))
    }

    /// A run from the exchanged registers: those of the lanes that have `line`, or else the lane's own.
    fn gather(&self, exchanged: &[[Val; 2]; 2], warp: u32, line: Option<Line>, run: &Run) -> Vec<Val> {
        let (e, unit) = (self.e, self.unit);
        let word = |index: u32| {
            let register = unit.seating().map_constant(32 * warp + index) as usize & 1;
            let of_chunk = |chunk: usize| match (exchanged[chunk][register], line) {
                (value, Some(line)) if value.constant().is_none() => {
                    let thread = e.add(e.add(e.shl(line.number, 2), run.first), 32 * warp + index);
                    unit.read_lane(e, value, e.or(e.and(unit.seating().map(e, thread), !1), line.tile))
                }
                (value, _) => value,
            };
            run.chunk.constant().map_or_else(|| pick(e, run.chunk, &[0, 1].map(of_chunk)), |it| of_chunk(it as usize))
        };
        (0..run.count).map(word).collect()
    }
}

fn pick(e: &Emitter, choice: Val, values: &[Val]) -> Val {
    let others = (0..).zip(values).filter(|(_, value)| **value != values[0]);
    others.fold(values[0], |earlier, (number, value)| e.select(e.eq(choice, number), *value, earlier))
}
