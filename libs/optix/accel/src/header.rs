//! The first bytes of a structure, which only the host reads.

use crate::Error;
use crate::bounds::Bounds;
use crate::layout::{HEADER_SIZE, MAX_PRIMITIVES, Shape, node, put_floats, put_words, words};

const MAGIC: u32 = u32::from_le_bytes(*b"BVH4");
const SHAPES: [Shape; 4] = [Shape::Triangles, Shape::Boxes, Shape::Curves, Shape::Instances];
const BOUNDS: usize = 32;

/// What an instance, a copy or a refit must know of a structure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Header {
    pub(crate) shape: Shape,
    pub(crate) keys: u16,
    pub(crate) primitives: usize,
    pub(crate) nodes: usize,
    pub(crate) bounds: Bounds,
}

impl Header {
    /// How many bytes [`Header::read`] needs.
    pub const SIZE: usize = HEADER_SIZE;

    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let bytes = bytes.get(..Self::SIZE).ok_or(Error::NotAStructure)?;
        let [magic, shape, keys, primitives, nodes] = words(bytes, 0);
        let sides = words(bytes, BOUNDS).map(f32::from_bits);
        let counts_fit = u64::from(primitives) <= MAX_PRIMITIVES && (1..=primitives.max(1)).contains(&nodes);
        match (SHAPES.get(shape as usize), u16::try_from(keys)) {
            (Some(&shape), Ok(keys @ 1..)) if magic == MAGIC && counts_fit && !sides.iter().any(|it| it.is_nan()) => {
                let (primitives, nodes) = (primitives as usize, nodes as usize);
                Ok(Self { shape, keys, primitives, nodes, bounds: Bounds::from_floats(sides) })
            }
            _ => Err(Error::NotAStructure),
        }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The bytes of the whole structure.
    pub fn size(&self) -> usize {
        self.leaf_offset(self.primitives)
    }

    /// The least x, y and z of the primitives, then the greatest.
    pub fn bounds(&self) -> [f32; 6] {
        self.bounds.floats()
    }

    pub(crate) fn node_offset(index: usize) -> usize {
        Self::SIZE + index * node::SIZE
    }

    pub(crate) fn leaf_offset(&self, index: usize) -> usize {
        Self::node_offset(self.nodes) + index * self.shape.leaf_size(self.keys)
    }

    pub(crate) fn write(&self, bytes: &mut [u8]) {
        put_words(bytes, 0, &[MAGIC, self.shape as u32, self.keys.into(), self.primitives as u32, self.nodes as u32]);
        put_floats(bytes, BOUNDS, &self.bounds.floats());
    }
}
