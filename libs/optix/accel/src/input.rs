//! What a structure is built from.
//!
//! Under [`Motion`], a slice of vertices, radii or boxes holds those of all keys, one key after the other.

use crate::header::Header;
pub use crate::layout::Shape;

/// The build inputs of one structure.
#[derive(Clone, Copy, Debug)]
pub enum Geometry<'a> {
    Triangles(&'a [Triangles<'a>]),
    Boxes(&'a [Boxes<'a>]),
    Curves(&'a [Curves<'a>]),
    Instances(&'a [Instance]),
}

#[derive(Clone, Copy, Debug)]
pub struct Triangles<'a> {
    pub vertices: &'a [[f32; 3]],
    /// Without them, each three vertices in a row are a triangle.
    pub indices: Option<&'a [[u32; 3]]>,
    pub records: Records<'a>,
}

/// Custom primitives.
#[derive(Clone, Copy, Debug)]
pub struct Boxes<'a> {
    /// The least x, y and z, then the greatest. A box may be infinite. One that is inside out is never hit.
    pub boxes: &'a [[f32; 6]],
    pub records: Records<'a>,
}

/// Round curves, which are the surfaces that a moving sphere sweeps. They are hit only from outside.
#[derive(Clone, Copy, Debug)]
pub struct Curves<'a> {
    pub basis: Basis,
    pub vertices: &'a [[f32; 3]],
    /// One for each vertex.
    pub radii: &'a [f32],
    /// The first vertex of each segment.
    pub segments: &'a [u32],
    pub records: Records<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// Two vertices, with a sphere at each.
    Linear,
    /// Four vertices, and open ends.
    CubicBSpline,
    /// Four vertices, and open ends.
    CatmullRom,
}

/// How the primitives of one input are numbered, and which records of the shader binding table they use.
#[derive(Clone, Copy, Debug)]
pub struct Records<'a> {
    /// One for each of this input's records. Those of the next input follow them in the table.
    pub flags: &'a [GeometryFlags],
    /// The record of each primitive. Without this, all have the first.
    pub of_primitives: Option<&'a [u32]>,
    /// The index of the first primitive.
    pub primitive_offset: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GeometryFlags {
    pub disables_any_hit: bool,
    pub disables_culling: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Instance {
    /// From the object to the world, as three rows of four. An instance that this flattens is never hit.
    pub transform: [f32; 12],
    pub id: u32,
    pub mask: u8,
    pub record_offset: u32,
    pub flags: InstanceFlags,
    /// An instance of nothing is never hit.
    pub child: Option<Child>,
}

/// A structure on the device.
#[derive(Clone, Copy, Debug)]
pub struct Child {
    pub address: u64,
    pub header: Header,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InstanceFlags {
    pub any_hit: AnyHit,
    pub disables_culling: bool,
    pub flips_facing: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AnyHit {
    #[default]
    AsGeometry,
    Disabled,
    Enforced,
}

/// Primitives move in straight lines between keys, which are spread evenly from `begin` to `end`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Motion {
    pub keys: u16,
    pub begin: f32,
    pub end: f32,
    /// Whether the primitives are absent at other times. Otherwise they rest at the first or the last key.
    pub vanishes: bool,
}

impl Motion {
    pub const NONE: Self = Self { keys: 1, begin: 0.0, end: 0.0, vanishes: false };
}

impl Geometry<'_> {
    pub fn shape(&self) -> Shape {
        match self {
            Self::Triangles(_) => Shape::Triangles,
            Self::Boxes(_) => Shape::Boxes,
            Self::Curves(_) => Shape::Curves,
            Self::Instances(_) => Shape::Instances,
        }
    }
}
