//! Bounding volume hierarchies: their descriptor, their nodes, and a ray's test against one node.
//!
//! The manuals give the descriptor and the results. The nodes' layout, and what a miss returns, are as in AMD's GPURT.
//! No source gives the arithmetic, so triangles are tested in f64, watertight as Vulkan and DirectX demand.

use std::array::from_fn;

use crate::bits::{Bits, Word};
use crate::encoding::Family;
use crate::float::{F16, Float};

const NO_NODE: u32 = u32::MAX;

pub struct Bvh {
    base: u64,
    /// The number of the last 64 bytes.
    last: u64,
    /// In units of 2^-24 of the distance at which a ray leaves a box.
    growth: u32,
    sorts: bool,
    returns_barycentrics: bool,
}

#[derive(Clone, Copy)]
pub struct Ray {
    pub extent: f32,
    pub origin: [f32; 3],
    pub direction: [f32; 3],
    pub inverse: [f32; 3],
}

#[derive(Clone, Copy)]
pub enum Node {
    /// The first or the second of a pair that shares an edge.
    Triangle(usize),
    HalfBoxes,
    Boxes,
    /// Software gives it a meaning, and the hardware does not read it.
    User,
}

impl Node {
    pub const MAX_WORDS: usize = 28;

    /// How many words the test reads.
    pub fn words(self) -> usize {
        match self {
            Self::Triangle(_) | Self::HalfBoxes => 16,
            Self::Boxes => Self::MAX_WORDS,
            Self::User => 0,
        }
    }
}

impl Bvh {
    /// An error says what is not modelled.
    pub fn read(family: Family, words: [Word; 4]) -> Result<Self, &'static str> {
        let bits: u128 = (0..4).map(|index| u128::from(words[index].0) << (32 * index)).sum();
        let wide = |low: u32, width: u32| (bits >> low) as u64 & ((1 << width) - 1);
        if Bits(124, 4).of(bits) != 8 {
            return Err("the descriptor is not that of a bounding volume hierarchy");
        }
        if wide(40, 15) != 0 || wide(106, 14) != 0 || family != Family::Gfx11 && wide(121, 2) != 0 {
            return Err("pointer flags, other orders of boxes, RDNA4's nodes and reserved bits are not modelled");
        }
        Ok(Self {
            base: wide(0, 40) << 8,
            last: wide(64, 42),
            growth: Bits(55, 8).of(bits),
            sorts: Bits::at(63).is_set(bits),
            returns_barycentrics: Bits::at(120).is_set(bits),
        })
    }

    /// The type and the address of the node that a pointer names.
    pub fn locate(&self, pointer: u64) -> Result<(Node, u64), &'static str> {
        let node = match pointer & 7 {
            6 | 7 => return Ok((Node::User, 0)),
            _ if pointer >> 3 > self.last => {
                return Err("the manuals give no result for a node beyond the descriptor's size");
            }
            second @ (0 | 1) => Node::Triangle(second as usize),
            4 => Node::HalfBoxes,
            5 => Node::Boxes,
            _ => return Err("the third and the fourth triangle of a node are not modelled"),
        };
        Ok((node, self.base + (pointer >> 3 << 6)))
    }

    pub fn test(&self, node: Node, words: &[u32; Node::MAX_WORDS], ray: &Ray) -> [u32; 4] {
        let half = |index: usize| F16::with_bits((words[4 + index / 2] >> (16 * (index % 2)) & 0xffff).into()).widen();
        match node {
            Node::Triangle(which) => self.triangle(which, words, ray),
            Node::HalfBoxes => self.boxes(words, from_fn(|index| half(index) as f32), ray),
            Node::Boxes => self.boxes(words, from_fn(|index| f32::from_bits(words[4 + index])), ray),
            Node::User => [NO_NODE; 4],
        }
    }

    fn boxes(&self, children: &[u32], sides: [f32; 24], ray: &Ray) -> [u32; 4] {
        let mut met: [(u32, f32); 4] = from_fn(|child| {
            // A ray within one of a box's planes gives a NaN there, which the other axes overrule.
            let (mut near, mut far) = (f32::NAN, f32::NAN);
            for axis in 0..3 {
                let [low, high] =
                    [0, 3].map(|end| (sides[6 * child + end + axis] - ray.origin[axis]) * ray.inverse[axis]);
                let (entry, exit) = if ray.inverse[axis] >= 0.0 { (low, high) } else { (high, low) };
                (near, far) = (near.max(entry), far.min(exit));
            }
            let reach = far.min(ray.extent) * (1.0 + self.growth as f32 / (1 << 24) as f32);
            let is_met = !near.is_nan() && !far.is_nan() && near.max(0.0) <= reach;
            (if is_met { children[child] } else { NO_NODE }, near.max(0.0))
        });
        if self.sorts {
            met.sort_by(|a, b| (a.0 == NO_NODE).cmp(&(b.0 == NO_NODE)).then(a.1.total_cmp(&b.1)));
        }
        met.map(|(child, _)| child)
    }

    /// The ray's extent does not count here.
    fn triangle(&self, which: usize, words: &[u32], ray: &Ray) -> [u32; 4] {
        let [a, b, c] = [[0, 1, 2], [1, 3, 2]][which].map(|vertex| {
            from_fn(|axis| f64::from(f32::from_bits(words[3 * vertex + axis])) - f64::from(ray.origin[axis]))
        });
        let direction = ray.direction.map(f64::from);
        let weights = weights([a, b, c], direction);
        let divisor: f64 = weights.iter().sum();
        let distance = volume(a, from_fn(|axis| c[axis] - a[axis]), from_fn(|axis| b[axis] - a[axis]));
        let is_hit = divisor != 0.0 && weights.iter().chain([&distance]).all(|part| part / divisor >= 0.0);
        let [distance, divisor] = if is_hit { [distance as f32, divisor as f32] } else { [f32::INFINITY, 1.0] };
        let id = Word(words[15]);
        let weight = |low| weights.get(id.field(8 * which as u32 + low, 2) as usize).map_or(0.0, |it| *it as f32);
        let rest =
            if self.returns_barycentrics { [weight(0), weight(2)].map(f32::to_bits) } else { [id.0, is_hit.into()] };
        [distance.to_bits(), divisor.to_bits(), rest[0], rest[1]]
    }
}

/// For each vertex, the volume that the ray spans with the opposite edge. The vertices are projected along the ray
/// first, so that all triangles around one agree on where it lies.
fn weights(vertices: [[f64; 3]; 3], direction: [f64; 3]) -> [f64; 3] {
    let z = (0..3).max_by(|a, b| direction[*a].abs().total_cmp(&direction[*b].abs())).unwrap_or(0);
    let [a, b, c] = vertices.map(|it| [(z + 1) % 3, (z + 2) % 3].map(|x| it[x] * direction[z] - it[z] * direction[x]));
    [(c, b), (a, c), (b, a)].map(|(p, q)| (p[0] * q[1] - p[1] * q[0]) / direction[z])
}

/// `a . (b x c)`
fn volume(a: [f64; 3], b: [f64; 3], c: [f64; 3]) -> f64 {
    (0..3).map(|axis| a[axis] * (b[(axis + 1) % 3] * c[(axis + 2) % 3] - b[(axis + 2) % 3] * c[(axis + 1) % 3])).sum()
}
