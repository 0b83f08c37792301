//! Where the elements of a matrix lie in a warp, and `wmma`'s instructions that move them to and from memory.
//!
//! Fragments are tiled as NVIDIA's `mma` tiles them, but for those of `opaque.rs`. The four lanes of a quad share one line,
//! which is a row of A or of C, or a column of B. In A and B each holds one register of every chunk of four along
//! that line; in C each holds two neighbouring elements of every eight.

use super::Emitter;
use crate::ir::{Form, Instruction, Mod};
use crate::isa::matrix::Matrix;
use crate::llvm::{I32, IntoVal, Ty, Val};

/// How A or B is cut into tiles of eight lines and chunks of four registers.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub matrix: Matrix,
    pub tiles: u32,
    pub chunks: u32,
}

impl Tiling {
    pub fn of(form: &Form, matrix: Matrix) -> Self {
        let tiles = if matrix == Matrix::A { form.shape.m } else { form.shape.n } / 8;
        Self { matrix, tiles, chunks: matrix.distinct_registers(form) / tiles }
    }

    /// The register that holds a chunk of a tile. Those of A, and of a B of four, alternate between two tiles.
    pub fn register(self, tile: u32, chunk: u32) -> usize {
        let together = if self.matrix == Matrix::A || self.tiles == 4 { self.tiles.min(2) } else { 1 };
        ((tile / together * self.chunks + chunk) * together + tile % together) as usize
    }
}

/// The lane's quad, and its place in the quad.
pub fn quad_position(e: &Emitter) -> (Val, Val) {
    let lane = e.lane();
    (e.lshr(lane, 2), e.and(lane, 3))
}

/// The fragments of m8n32k16 are those of the transposed product, m32n8k16.
pub fn is_transposed(form: &Form) -> bool {
    form.shape.m == 8 && form.shape.n == 32
}

/// For each element of an accumulator, in order: its tile of rows, its tile of columns, and which of its pair it is.
pub fn accumulator_elements(form: &Form) -> impl Iterator<Item = (u32, u32, u32)> {
    let rows = if is_transposed(form) { form.shape.n / 8 } else { form.shape.m / 8 };
    (0..form.shape.m * form.shape.n / 32).map(move |index| (index / 2 % rows, index / 2 / rows, index % 2))
}

/// A matrix in memory.
pub struct Stored<'s> {
    e: &'s Emitter<'s>,
    base: Val,
    stride: Val,
    pub is_row_major: bool,
    element_bits: u32,
}

impl<'s> Stored<'s> {
    pub fn new(e: &'s Emitter, i: &Instruction, stride: Option<Val>) -> Self {
        let (form, shape) = (&*i.form, i.form.shape);
        let (rows, columns) = match Matrix::moved_by(form) {
            Matrix::A => (shape.m, shape.k),
            Matrix::B => (shape.k, shape.n),
            _ => (shape.m, shape.n),
        };
        let is_row_major = form.has(Mod::Row);
        let stride = stride.unwrap_or(if is_row_major { columns } else { rows }.of(I32));
        Self { e, base: e.address(&i.inputs[0], form.space), stride, is_row_major, element_bits: form.ty().bits() }
    }

    pub fn element(&self, row: Val, column: Val) -> Val {
        let e = self.e;
        let [major, minor, stride] =
            if self.is_row_major { [row, column, self.stride] } else { [column, row, self.stride] }
                .map(|x| e.unsigned(x, Ty::int(self.base.ty.width())));
        let index = e.add(e.mul(major, stride), minor);
        let bits = self.element_bits;
        e.offset(self.base, if bits < 8 { e.lshr(e.mul(index, bits), 3) } else { e.mul(index, bits / 8) })
    }

    fn accumulator(&self, form: &Form) -> Vec<Val> {
        let (e, (quad, place)) = (self.e, quad_position(self.e));
        accumulator_elements(form)
            .map(|(row, column, second)| {
                let (row, column) = (e.add(quad, 8 * row), e.add(e.shl(place, 1), 8 * column + second));
                if is_transposed(form) { self.element(column, row) } else { self.element(row, column) }
            })
            .collect()
    }
}

/// `wmma.load`
pub fn load(e: &Emitter, i: &Instruction) {
    let (form, matrix) = (&*i.form, Matrix::moved_by(&i.form));
    let stored = Stored::new(e, i, e.optional(i, 1));
    let (element, register) = (Ty::int(form.ty().bits()), Ty::int(matrix.register(form).bits()));
    let per_register = register.bits() / element.bits();
    let load_element = |pointer| e.load(element, pointer, form.ty().bytes());
    if matrix == Matrix::C {
        let elements: Vec<_> = stored.accumulator(form).into_iter().map(load_element).collect();
        return e.write_parts(
            &i.outputs[0],
            &elements.chunks(per_register as usize).map(|parts| e.join(parts)).collect::<Vec<_>>(),
        );
    }
    let (tiling, (quad, place)) = (Tiling::of(form, matrix), quad_position(e));
    let mut registers = vec![register.undefined(); matrix.distinct_registers(form) as usize];
    for (tile, chunk) in (0..tiling.tiles).flat_map(|tile| (0..tiling.chunks).map(move |chunk| (tile, chunk))) {
        let (line, first) = (e.add(quad, 8 * tile), e.mul(e.add(place, 4 * chunk), per_register));
        let at = |k: u32| {
            if matrix == Matrix::A {
                stored.element(line, e.add(first, k))
            } else {
                stored.element(e.add(first, k), line)
            }
        };
        registers[tiling.register(tile, chunk)] = match stored.is_row_major == (matrix == Matrix::A) {
            true => e.load(register, at(0), register.bits() / 8),
            false => e.join(&(0..per_register).map(|k| load_element(at(k))).collect::<Vec<_>>()),
        };
    }
    e.write_parts(&i.outputs[0], &registers.repeat(matrix.registers(form) as usize / registers.len()));
}

/// `wmma.store`
pub fn store(e: &Emitter, i: &Instruction) {
    let ty = i.form.ty();
    let elements = e.read_parts(&i.inputs[1]).into_iter().flat_map(|register| e.split(register, ty.bits()));
    for (element, pointer) in elements.zip(Stored::new(e, i, e.optional(i, 2)).accumulator(&i.form)) {
        e.store(element, pointer, ty.bytes());
    }
}
