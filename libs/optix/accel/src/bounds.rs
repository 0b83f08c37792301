//! Boxes whose sides follow the axes.

use std::array::from_fn;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: [f32; 3],
    pub max: [f32; 3],
}

impl Bounds {
    /// No ray meets it, and it adds nothing to a union.
    pub const EMPTY: Self = Self { min: [f32::INFINITY; 3], max: [f32::NEG_INFINITY; 3] };

    pub fn point(point: [f32; 3]) -> Self {
        Self { min: point, max: point }
    }

    /// Holds the exact box, with room for the rounding of what was computed along with it.
    pub fn around(min: [f64; 3], max: [f64; 3]) -> Self {
        let margin = |axis: usize| min[axis].abs().max(max[axis].abs()) * 4.0 * f64::from(f32::EPSILON);
        Self {
            min: from_fn(|axis| (min[axis] - margin(axis)) as f32),
            max: from_fn(|axis| (max[axis] + margin(axis)) as f32),
        }
        .finite()
    }

    pub fn from_floats([a, b, c, x, y, z]: [f32; 6]) -> Self {
        Self { min: [a, b, c], max: [x, y, z] }
    }

    pub fn floats(self) -> [f32; 6] {
        let Self { min: [a, b, c], max: [x, y, z] } = self;
        [a, b, c, x, y, z]
    }

    pub fn finite(self) -> Self {
        Self::from_floats(self.floats().map(|side| side.clamp(f32::MIN, f32::MAX)))
    }

    pub fn is_empty(self) -> bool {
        (0..3).any(|axis| self.min[axis] > self.max[axis])
    }

    /// Comparisons are quicker than `f32::min`, and a box has no NaN.
    pub fn union(self, other: Self) -> Self {
        Self {
            min: from_fn(|axis| if other.min[axis] < self.min[axis] { other.min[axis] } else { self.min[axis] }),
            max: from_fn(|axis| if other.max[axis] > self.max[axis] { other.max[axis] } else { self.max[axis] }),
        }
    }

    /// The origin, if it is empty.
    pub fn centre(self) -> [f32; 3] {
        if self.min[0] > self.max[0] { [0.0; 3] } else { from_fn(|axis| 0.5 * self.min[axis] + 0.5 * self.max[axis]) }
    }

    /// Half the surface, to which the chance of meeting a ray is proportional.
    pub fn area(self) -> f64 {
        let [x, y, z] = from_fn(|axis| (f64::from(self.max[axis]) - f64::from(self.min[axis])).max(0.0));
        x * y + y * z + z * x
    }
}

impl FromIterator<Bounds> for Bounds {
    fn from_iter<I: IntoIterator<Item = Bounds>>(boxes: I) -> Self {
        boxes.into_iter().fold(Self::EMPTY, Self::union)
    }
}
