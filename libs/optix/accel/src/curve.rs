//! A segment of a curve as a polynomial, so that the traversal knows no bases.

use std::array::from_fn;

use crate::bounds::Bounds;
use crate::input::Basis;
use crate::layout::kind;

/// The coefficients of x, y, z and the radius, from the constant ones up.
pub struct Segment([[f64; 4]; 4]);

impl Basis {
    pub(crate) fn vertices(self) -> usize {
        if self == Self::Linear { 2 } else { 4 }
    }

    pub(crate) fn kind(self) -> u32 {
        if self == Self::Linear { kind::LINEAR_CURVE } else { kind::CUBIC_CURVE }
    }

    /// The weights of the vertices in each coefficient, and their divisor.
    fn matrix(self) -> ([[i8; 4]; 4], f64) {
        match self {
            Self::Linear => ([[1, 0, 0, 0], [-1, 1, 0, 0], [0; 4], [0; 4]], 1.0),
            Self::CubicBSpline => ([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]], 6.0),
            Self::CatmullRom => ([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]], 2.0),
        }
    }
}

impl Segment {
    pub fn new(basis: Basis, vertices: &[[f32; 3]], radii: &[f32]) -> Self {
        let (matrix, divisor) = basis.matrix();
        let value = |vertex: usize, part: usize| f64::from(*vertices[vertex].get(part).unwrap_or(&radii[vertex]));
        let weighted = |row: [i8; 4], part| (0..vertices.len()).map(move |it| f64::from(row[it]) * value(it, part));
        Self(matrix.map(|row| from_fn(|part| weighted(row, part).sum::<f64>() / divisor)))
    }

    pub fn coefficients(&self) -> [[f32; 4]; 4] {
        self.0.map(|coefficient| coefficient.map(|part| part as f32))
    }

    /// Every sphere of the segment lies in the hull of those at its Bézier points.
    pub fn bounds(&self) -> Bounds {
        let [a, b, c, d] = self.0;
        let points: [[f64; 4]; 4] = [
            a,
            from_fn(|part| a[part] + b[part] / 3.0),
            from_fn(|part| a[part] + (2.0 * b[part] + c[part]) / 3.0),
            from_fn(|part| a[part] + b[part] + c[part] + d[part]),
        ];
        let sphere = |point: [f64; 4]| {
            Bounds::around(from_fn(|axis| point[axis] - point[3].abs()), from_fn(|axis| point[axis] + point[3].abs()))
        };
        points.into_iter().map(sphere).collect()
    }
}
