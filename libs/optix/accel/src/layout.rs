//! The bytes of a structure, and the numbers that the traversal shares with the host.
//!
//! A structure is a header, the box nodes with each before its children, and a leaf for each primitive in the order of
//! the input. AMD's instruction fixes the form of pointers, of box nodes, and of a triangle's vertices and last word.

/// What a structure's address must be a multiple of.
pub const ALIGNMENT: u64 = 64;
pub const MAX_PRIMITIVES: u64 = 1 << 27;
/// As far as a pointer reaches.
pub const MAX_SIZE: u64 = 1 << 35;
/// The most box nodes on the way to a leaf. It bounds the traversal's stack.
pub const MAX_DEPTH: u32 = 20;

pub const HEADER_SIZE: usize = 128;

/// The flags of a ray.
pub mod ray {
    pub const DISABLE_ANY_HIT: u32 = 1;
    pub const ENFORCE_ANY_HIT: u32 = 2;
    pub const TERMINATE_ON_FIRST_HIT: u32 = 4;
    pub const CULL_BACK_FACES: u32 = 16;
    pub const CULL_FRONT_FACES: u32 = 32;
}

/// The kinds of hits on built-in primitives.
pub mod kind {
    pub const LINEAR_CURVE: u32 = 0x80;
    pub const CUBIC_CURVE: u32 = 0x81;
    /// In the object's space, the ray sees the triangle's vertices run counter-clockwise.
    pub const FRONT_FACE: u32 = 0xfe;
    pub const BACK_FACE: u32 = 0xff;
}

/// The bits of a hook's answer.
pub mod verdict {
    /// The hit becomes the nearest.
    pub const ACCEPT: u32 = 1;
    /// The traversal ends.
    pub const STOP: u32 = 2;
}

/// What a structure holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Triangles,
    Boxes,
    Curves,
    Instances,
}

impl Shape {
    pub(crate) fn leaf_size(self, keys: u16) -> usize {
        match (self, keys) {
            (Self::Triangles, 1) | (Self::Boxes, _) => leaf::SIZE,
            (Self::Triangles | Self::Curves, _) => leaf::SIZE + leaf::KEY_SIZE * usize::from(keys),
            (Self::Instances, _) => instance::SIZE,
        }
    }

    pub(crate) fn leaf_type(self, keys: u16) -> u32 {
        match (self, keys) {
            (Self::Triangles, 1) => pointer::TRIANGLE,
            (Self::Instances, _) => pointer::INSTANCE,
            _ => pointer::OTHER,
        }
    }
}

/// A pointer is an eighth of a node's offset, with the node's type in the three bits that this leaves free.
pub mod pointer {
    pub const TRIANGLE: u32 = 0;
    pub const BOXES: u32 = 5;
    pub const INSTANCE: u32 = 6;
    /// A leaf that the hardware cannot test.
    pub const OTHER: u32 = 7;
    pub const NONE: u32 = u32::MAX;

    pub const fn new(offset: usize, ty: u32) -> u32 {
        (offset >> 3) as u32 | ty
    }

    pub const fn offset(pointer: u32) -> usize {
        (pointer as usize & !7) << 3
    }
}

/// Four pointers, and then their boxes.
pub mod node {
    pub const SIZE: usize = 128;
    pub const BOXES: usize = 16;
    pub const BOX_SIZE: usize = 24;
}

/// A triangle starts with its vertices. Any other leaf starts with its times, and its keys follow it.
pub mod leaf {
    pub const SIZE: usize = 64;
    /// The time of the first key, the keys for each unit of time, and the number of the last key, as floats.
    pub const TIMING: usize = 0;
    /// The first and the last time at which the primitive exists.
    pub const LIFETIME: usize = 16;
    /// The primitive's index, then its record.
    pub const PRIMITIVE: usize = 48;
    /// The bits of [`super::flag`], and above them the kind of hit: 0 for a custom primitive.
    pub const FLAGS: usize = 56;
    pub const KIND_SHIFT: u32 = 8;
    /// The last word, which tells the hardware to return the weights of the second and the third vertex.
    pub const BARYCENTRIC_ORDER: u32 = 1 | 2 << 2;
    /// Four times x, y, z and a radius: a triangle's vertices, or a curve's coefficients from the constant one up.
    pub const KEY_SIZE: usize = 64;
}

pub mod instance {
    pub const SIZE: usize = 128;
    pub const WORLD_TO_OBJECT: usize = 0;
    /// The child's address, the mask, and the bits of [`super::flag`].
    pub const CHILD: usize = 48;
    pub const OBJECT_TO_WORLD: usize = 64;
    /// The id, the index, and the offset of the records.
    pub const ID: usize = 112;
}

/// The flags of leaves and instances. Those for any-hit are the ray's.
pub mod flag {
    pub use super::ray::{DISABLE_ANY_HIT, ENFORCE_ANY_HIT};

    pub const DISABLE_CULLING: u32 = 64;
    pub const FLIP_FACING: u32 = 128;
}

pub fn put_words(bytes: &mut [u8], offset: usize, words: &[u32]) {
    let places = bytes[offset..offset + 4 * words.len()].as_chunks_mut().0;
    places.iter_mut().zip(words).for_each(|(place, word)| *place = word.to_le_bytes());
}

pub fn put_floats(bytes: &mut [u8], offset: usize, floats: &[f32]) {
    let places = bytes[offset..offset + 4 * floats.len()].as_chunks_mut().0;
    places.iter_mut().zip(floats).for_each(|(place, float)| *place = float.to_le_bytes());
}

pub fn words<const N: usize>(bytes: &[u8], offset: usize) -> [u32; N] {
    let places = bytes[offset..offset + 4 * N].as_chunks().0;
    std::array::from_fn(|index| u32::from_le_bytes(places[index]))
}
