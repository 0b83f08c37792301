//! Vectors and affine maps in f64.

use std::array::from_fn;

use fastrand::Rng;

pub type Vector = [f64; 3];

pub fn wide(v: [f32; 3]) -> Vector {
    v.map(f64::from)
}

pub fn narrow(v: Vector) -> [f32; 3] {
    v.map(|part| part as f32)
}

/// `a + scale * b`
pub fn along(a: Vector, scale: f64, b: Vector) -> Vector {
    from_fn(|axis| a[axis] + scale * b[axis])
}

pub fn minus(a: Vector, b: Vector) -> Vector {
    along(a, -1.0, b)
}

pub fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub fn length(v: Vector) -> f64 {
    dot(v, v).sqrt()
}

pub fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// A point of the ball with this radius.
pub fn in_ball(random: &mut Rng, radius: f64) -> Vector {
    loop {
        let point: Vector = from_fn(|_| 2.0 * random.f64() - 1.0);
        if length(point) <= 1.0 {
            return point.map(|part| part * radius);
        }
    }
}

fn column(matrix: &[f32; 12], index: usize) -> Vector {
    from_fn(|row| matrix[4 * row + index].into())
}

pub fn map_point(matrix: &[f32; 12], point: Vector) -> Vector {
    (0..3).fold(column(matrix, 3), |sum, axis| along(sum, point[axis], column(matrix, axis)))
}

/// The direction that the map turns into this one, by Cramer's rule.
pub fn unmap_direction(matrix: &[f32; 12], direction: Vector) -> Vector {
    let [a, b, c] = from_fn(|index| column(matrix, index));
    [cross(b, c), cross(c, a), cross(a, b)].map(|normal| dot(direction, normal) / dot(a, cross(b, c)))
}

pub fn unmap_point(matrix: &[f32; 12], point: Vector) -> Vector {
    unmap_direction(matrix, minus(point, column(matrix, 3)))
}
