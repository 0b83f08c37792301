//! Affine maps, as three rows of four.

use std::array::from_fn;

use crate::bounds::Bounds;

/// `None` if the map flattens space, or so nearly that floats cannot undo it.
pub fn inverse(matrix: &[f32; 12]) -> Option<[f32; 12]> {
    let at = |row: usize, column: usize| f64::from(matrix[4 * (row % 3) + column % 3]);
    let cofactor = |r: usize, c: usize| at(r + 1, c + 1) * at(r + 2, c + 2) - at(r + 1, c + 2) * at(r + 2, c + 1);
    let determinant: f64 = (0..3).map(|column| at(0, column) * cofactor(0, column)).sum();
    let linear = |row, column| cofactor(column, row) / determinant;
    let shift = |row| -(0..3).map(|column| linear(row, column) * f64::from(matrix[4 * column + 3])).sum::<f64>();
    let inverse: [f32; 12] = from_fn(|it| if it % 4 == 3 { shift(it / 4) } else { linear(it / 4, it % 4) } as f32);
    inverse.iter().all(|element| element.is_finite()).then_some(inverse)
}

/// A box around the image of a box.
pub fn image(matrix: &[f32; 12], bounds: Bounds) -> Bounds {
    if bounds.is_empty() {
        return Bounds::EMPTY;
    }
    let side = |pick: fn(f64, f64) -> f64| {
        from_fn(|row| {
            let term = |axis: usize, sides: [f32; 3]| f64::from(matrix[4 * row + axis]) * f64::from(sides[axis]);
            let terms = (0..3).map(|axis| pick(term(axis, bounds.min), term(axis, bounds.max)));
            terms.sum::<f64>() + f64::from(matrix[4 * row + 3])
        })
    };
    Bounds::around(side(f64::min), side(f64::max))
}
