//! A closed surface of any number of triangles.

use std::collections::HashMap;

use accel::{Geometry, GeometryFlags, Motion, Records, Triangles};

use crate::vector::{Vector, length, narrow};

pub struct Mesh {
    pub vertices: Vec<[f32; 3]>,
    pub indices: Vec<[u32; 3]>,
}

impl Mesh {
    /// The cube from -1 to 1 with `cells` squares along each edge, and so `12 * cells^2` triangles, bent by `shape`.
    pub fn cube(cells: u32, shape: impl Fn(Vector) -> Vector) -> Self {
        let (mut numbers, mut vertices, mut indices) = (HashMap::new(), Vec::new(), Vec::new());
        for (axis, side) in (0..3).flat_map(|axis| [(axis, 0), (axis, cells)]) {
            for (row, column) in (0..cells).flat_map(|row| (0..cells).map(move |column| (row, column))) {
                let [a, b, c, d] = [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(down, right)| {
                    let mut place = [side, row + down, column + right];
                    place.rotate_right(axis);
                    *numbers.entry(place).or_insert_with(|| {
                        vertices.push(narrow(shape(place.map(|it| 2.0 * f64::from(it) / f64::from(cells) - 1.0))));
                        vertices.len() as u32 - 1
                    })
                });
                indices.extend([[a, b, c], [a, c, d]]);
            }
        }
        Self { vertices, indices }
    }

    /// A ball with hills, whose radius is between 0.8 and 1.2.
    pub fn planet(cells: u32) -> Self {
        Self::cube(cells, |point| {
            let [x, y, z] = point.map(|part| part / length(point));
            let height = 0.15 * (7.0 * x).sin() * (5.0 * y).cos() + 0.05 * (23.0 * z + 17.0 * x).sin();
            [x, y, z].map(|part| part * (1.0 + height))
        })
    }

    /// With any-hit disabled.
    pub fn build(&self) -> Result<Vec<u8>, accel::Error> {
        let flags = &[GeometryFlags { disables_any_hit: true, disables_culling: false }];
        let records = Records { flags, of_primitives: None, primitive_offset: 0 };
        let input = Triangles { vertices: &self.vertices, indices: Some(&self.indices), records };
        accel::build(&Geometry::Triangles(&[input]), Motion::NONE)
    }
}
