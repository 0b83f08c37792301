//! Lowers WMMA and MFMA, `D = A * B + C`, to tiles of sums and the lanes that hold their factors.
//!
//! A lane holds a piece of a row of A and of a column of B. The lanes go through the rows first, then through the
//! blocks, and then through the pieces. On RDNA3 each group of 16 lanes acts as a block with its own copy of the factors,
//! so code that does not replicate them goes wrong here as well.

use isa::bits::{low_bits, split};
use isa::decode::operand::{Operand, scalar_input};
use isa::decode::vector::{Modifiers, Vector};
use isa::meaning::vector::{Element, Layout, Matrix};
use isa::registers::{LANES, Vgpr, ZERO, row_of};

use super::permute::Gather;
use super::{Lowering, Step};

/// The executor lays out each operand as items, each of which has a value for this many lanes.
pub const ITEM: usize = 2 * LANES;

/// The items of a tile, unless a lane has only one.
pub const TILE_ITEMS: usize = 4;

pub struct Product {
    pub matrix: Matrix,
    pub modifiers: Modifiers,
    /// For A, B and C, the row of each register in each half of the wave.
    pub sources: [Vec<[u16; 2]>; 3],
    pub result: Vgpr,
    /// The registers of each factor, and a lane's elements of the result.
    pub factor_registers: usize,
    pub items: usize,
    /// For each term of a sum, how far its factors lie from those of the first. Integers come in pairs.
    pub terms: Vec<u16>,
    /// The lanes of a tile.
    pub width: usize,
    pub tiles: Vec<Tile>,
}

/// Sums in neighbouring items and lanes, which share factors.
pub struct Tile {
    pub item: u8,
    pub lane: u8,
    /// The lane of A's first piece for each item, and that of B's for the first lane.
    pub rows: [u8; TILE_ITEMS],
    pub column: u8,
}

impl Lowering {
    pub(super) fn product(&mut self, instruction: &Vector, matrix: Matrix) {
        let (side, depth, lanes) = (usize::from(matrix.side), usize::from(matrix.depth), self.wave.lanes());
        let (bits, lines) = (matrix.factors[0].bits() as usize, side * usize::from(matrix.blocks));
        let items = side * lines / lanes;
        // A piece fills at least a register, so the smallest product uses only half a wave of 64.
        let piece = if matrix.layout == Layout::Rdna3 { depth } else { (depth * lines / lanes).max(32 / bits) };
        let is_integer = matches!(matrix.sum, Element::Integer { .. });
        let in_piece = if is_integer { piece / 2 } else { piece };
        let terms = (0..depth / piece).flat_map(|index| (0..in_piece).map(move |item| item * ITEM + index * lines));

        let width = side.min(if is_integer || matrix.factors[0] == Element::F32 { 16 } else { 8 });
        let tile = |item: usize, lane: usize| {
            let place = |item| place_of_result(matrix, lanes, lane / side, item);
            let first = place(item).0 * side;
            let rows = std::array::from_fn(|next| (first + place((item + next).min(items - 1)).1) as u8);
            Tile { item: item as u8, lane: lane as u8, rows, column: (first + lane % side) as u8 }
        };
        let tiles =
            (0..items).step_by(TILE_ITEMS).flat_map(|item| (0..lanes).step_by(width).map(move |at| tile(item, at)));

        let (mut tiles, result): (Vec<_>, _) =
            (tiles.collect(), instruction.result.and_then(Operand::vgpr).unwrap_or(0));
        // Where C and D overlap, no tile may write what a later one reads.
        if instruction.sources[2].vgpr().is_some_and(|addend| addend < result) {
            tiles.reverse();
        }
        self.release_rows();
        let sources = [0, 1, 2].map(|source| self.matrix_source(instruction, matrix, source));
        self.block.steps.push(Step::Matrix(Box::new(Product {
            matrix,
            modifiers: instruction.modifiers,
            sources,
            result,
            factor_registers: piece * bits / 32,
            items,
            terms: terms.map(|offset| offset as u16).collect(),
            width,
            tiles,
        })));
    }

    fn matrix_source(&mut self, instruction: &Vector, matrix: Matrix, source: usize) -> Vec<[u16; 2]> {
        let (operand, registers) =
            (instruction.sources[source], 0..instruction.opcode.sources[source].registers(self.wave));
        let Operand::Vgpr(first) = operand else {
            // A constant stands for each element.
            let element = [matrix.factors[0], matrix.factors[1], matrix.sum][source];
            let (mask, value) =
                (low_bits(element.bits()), scalar_input(operand, element.constant_type(), self.wave).constant);
            let rows = split((value & mask) * (u64::MAX / mask)).map(|word| self.splat(ZERO, word));
            return registers.map(|register| [rows[usize::from(register % 2)]; 2]).collect();
        };
        let origin = |lane: usize| lane_of_factor(matrix, instruction.modifiers, source, lane);
        let is_broadcast = source < 2 && (0..ITEM).any(|lane| origin(lane) != lane);
        let mut row = |vgpr: Vgpr, half: usize| {
            if !is_broadcast {
                return row_of(vgpr, half) as u16;
            }
            let [to, _] = self.rows(1);
            let plain = self.plain_gather(vgpr, half, to, |lane| Some(origin(lane)));
            self.block.steps.push(Step::Gather(Box::new(Gather { fetches_inactive: true, ..plain })));
            to
        };
        registers.map(|register| [0, 1].map(|half| row(first + Vgpr::from(register), half))).collect()
    }
}

/// The block and the row of an item of C and D, in a group of as many lanes as there are columns.
fn place_of_result(matrix: Matrix, lanes: usize, group: usize, item: usize) -> (usize, usize) {
    match (matrix.layout, matrix.sum, matrix.side) {
        (Layout::Cdna, Element::F64, 4) => (group % 4, group / 4),
        (Layout::Cdna, Element::F64, _) => (0, group + 4 * item),
        (Layout::Cdna, _, 4) => (group, item),
        (Layout::Cdna, _, 16) => (item / 4, 4 * group + item % 4),
        (Layout::Cdna, _, _) => (item / 16, 8 * (item / 4 % 4) + 4 * group + item % 4),
        (Layout::Rdna3, ..) => (group, item * (lanes / 16) + group),
        (Layout::Rdna4, ..) => (0, 8 * (group % 2) + 4 * (group / 2) + item),
    }
}

fn lane_of_factor(matrix: Matrix, Modifiers { broadcast, .. }: Modifiers, source: usize, lane: usize) -> usize {
    let side = usize::from(matrix.side);
    match (source, usize::from(broadcast.lanes)) {
        _ if matrix.sum == Element::F64 => lane,
        (0, _) if broadcast.size == 0 => lane,
        (0, _) => {
            let sharing = side << broadcast.size;
            (lane / sharing * sharing + usize::from(broadcast.block) * side + lane % side) % 64
        }
        (_, 0) => lane,
        (_, half @ (1 | 2)) => lane % 32 + 32 * (half - 1),
        (_, 3) => (lane + 16) % 64,
        (_, quarter) => lane % 16 + 16 * (quarter - 4),
    }
}
