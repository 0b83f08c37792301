//! Cube maps: six square layers, addressed by a direction.

use super::descriptor::{Image, LevelRef, float};
use crate::llvm::{I32, IntoVal, Val};

/// For the faces +x, -x, +y, -y, +z and -z: the axis, and whether it is reversed, that runs across the face, down it,
/// and out of it.
const FACES: [[(usize, bool); 3]; 6] = [
    [(2, true), (1, true), (0, false)],
    [(2, false), (1, true), (0, true)],
    [(0, false), (2, false), (1, false)],
    [(0, false), (2, true), (1, true)],
    [(0, false), (1, true), (2, false)],
    [(0, true), (1, true), (2, true)],
];

impl Image<'_> {
    /// The face that a direction meets, and the place on it, from 0 to 1. Among equal axes the later wins.
    pub fn project(&self, direction: [Val; 3]) -> (Val, [Val; 2]) {
        let face_along = |axis: usize| {
            self.add(self.unsigned(self.compare("fcmp olt", direction[axis], float(0.0)), I32), 2 * axis as u32)
        };
        let [x, y, z] = direction.map(|component| self.fabs(component));
        let upright = self.select(self.compare("fcmp oge", y, x), face_along(1), face_along(0));
        let face = self.select(self.compare("fcmp oge", z, self.intrinsic("maxnum", &[x, y])), face_along(2), upright);
        let [across, down, out] = self.in_face_axes(face, direction);
        (face, [across, down].map(|value| self.intrinsic("fma", &[self.fdiv(value, out), float(0.5), float(0.5)])))
    }

    /// How the place on the face changes when the direction changes by `gradient`.
    pub fn project_gradient(&self, face: Val, direction: [Val; 3], gradient: [Val; 3]) -> [Val; 2] {
        let (at, change) = (self.in_face_axes(face, direction), self.in_face_axes(face, gradient));
        let scale = self.fdiv(float(0.5), self.fmul(at[2], at[2]));
        [0, 1].map(|axis| self.fmul(self.fsub(self.fmul(change[axis], at[2]), self.fmul(at[axis], change[2])), scale))
    }

    /// The first layer of one of an array's cubes.
    pub fn cube_layer(&self, cube: Val) -> Val {
        let count = self.udiv(self.size(self.first_level(), 2), 6);
        self.mul(self.umin(cube, self.sub(self.umax(count, 1), 1)), 6)
    }

    /// The texel of the neighbouring face that stands for one just outside a face. Others stay where they are.
    pub fn across_seam(&self, level: LevelRef, [x, y, layer]: [Val; 3]) -> [Val; 3] {
        let (face, size) = (self.urem(layer, 6), self.signed_to_float(self.size(level, 0)));
        let centre =
            |index| self.fsub(self.fdiv(self.signed_to_float(self.add(self.mul(index, 2), 1)), size), float(1.0));
        let place = [centre(x), centre(y), float(1.0)];
        let direction = std::array::from_fn(|axis| {
            self.by_face(face, |axes| {
                let role = axes.iter().position(|&(along, _)| along == axis).expect("each face names every axis");
                (place[role], axes[role].1)
            })
        });
        let (next, place) = self.project(direction);
        let [x, y] = place.map(|place| self.floor_to_integer(self.fmul(place, size)));
        [x, y, self.add(self.sub(layer, face), next)]
    }

    fn in_face_axes(&self, face: Val, vector: [Val; 3]) -> [Val; 3] {
        std::array::from_fn(|role| self.by_face(face, |axes| (vector[axes[role].0], axes[role].1)))
    }

    /// The value, negated or not, that `pick` names for the face.
    fn by_face(&self, face: Val, pick: impl Fn(&[(usize, bool); 3]) -> (Val, bool)) -> Val {
        (0..).zip(&FACES).fold(float(0.0), |other, (number, axes)| {
            let (value, is_reversed) = pick(axes);
            self.select(self.eq(face, number.of(I32)), if is_reversed { self.fneg(value) } else { value }, other)
        })
    }
}
