//! The inputs of a build: from the program's descriptions, and its arrays on the device, to the builder's slices.

use std::collections::HashMap;

use accel::{AnyHit, Basis, Child, Geometry, GeometryFlags, Header, Instance, InstanceFlags, Shape};
use shim::prelude::*;

use crate::driver::Buffer;
use crate::status::{invalid, room_for};
use crate::types::*;

/// What stands for a motion transform. Cycles ignores that we refuse those, and must not get a scene without the object.
pub const REFUSED_TRANSFORM: Traversable = 1;
pub const NO_MOTION_TRANSFORMS: &str =
    "a motion transform is not supported; turn off the motion blur of objects, or render with CUDA";

const GEOMETRY_DISABLES_ANY_HIT: u32 = 1;
/// The traversal never does otherwise.
const GEOMETRY_WANTS_SINGLE_ANY_HIT: u32 = 2;
const INSTANCE_DISABLES_CULLING: u32 = 1;
const INSTANCE_DISABLES_ANY_HIT: u32 = 4;

/// The descriptions of one build, which are all of one type.
pub enum Inputs {
    Triangles(Vec<TriangleInput>),
    Boxes(Vec<CustomInput>),
    Curves(Vec<CurveInput>),
    Instances(InstanceInput),
}

impl Inputs {
    pub fn read(inputs: In<BuildInput>, count: u32) -> Result<Self> {
        fn all<T: Copy>(inputs: In<BuildInput>, count: u32) -> Result<Vec<T>> {
            (0..count as usize).map(|index| inputs.at(index).cast::<u64>().at(1).cast().read()).collect()
        }
        let types: Vec<u32> = (0..count as usize).map(|index| inputs.at(index).cast().read()).collect::<Result<_>>()?;
        match types[..] {
            [] => Err(invalid("a build needs at least one input")),
            [first, ..] if types.iter().any(|it| *it != first) => Err(invalid("the inputs of a build differ in type")),
            [INPUT_TRIANGLES, ..] => all(inputs, count).map(Self::Triangles),
            [INPUT_CUSTOM_PRIMITIVES, ..] => all(inputs, count).map(Self::Boxes),
            [INPUT_CURVES, ..] => all(inputs, count).map(Self::Curves),
            [INPUT_INSTANCES] => Ok(Self::Instances(all(inputs, count)?[0])),
            [INPUT_INSTANCES, ..] => Err(invalid("a build of instances takes only one input")),
            [other, ..] => Err(Error::unsupported(format_args!("a build input of the type {other:#x}"))),
        }
    }

    /// The kind of primitives, and their number in all the inputs.
    pub fn extent(&self) -> (Shape, u64) {
        fn sum<T>(inputs: &[T], count: impl Fn(&T) -> u32) -> u64 {
            inputs.iter().map(count).map(u64::from).sum()
        }
        match self {
            Self::Triangles(inputs) => (Shape::Triangles, sum(inputs, triangle_count)),
            Self::Boxes(inputs) => (Shape::Boxes, sum(inputs, |input| input.count)),
            Self::Curves(inputs) => (Shape::Curves, sum(inputs, |input| input.segment_count)),
            Self::Instances(input) => (Shape::Instances, input.count.into()),
        }
    }

    /// Gives `work` the geometry as it is after the stream's earlier work.
    pub fn with_geometry<R>(&self, stream: Stream, keys: u16, work: impl FnOnce(&Geometry) -> Result<R>) -> Result<R> {
        let reader = Reader { stream, keys };
        match self {
            Self::Triangles(inputs) => {
                let meshes: Vec<_> = inputs.iter().map(|input| reader.mesh(input)).collect::<Result<_>>()?;
                work(&Geometry::Triangles(&meshes.iter().map(Mesh::lend).collect::<Vec<_>>()))
            }
            Self::Boxes(inputs) => {
                let boxes: Vec<_> = inputs.iter().map(|input| reader.boxes(input)).collect::<Result<_>>()?;
                let lent = boxes.iter().map(|(boxes, records)| accel::Boxes { boxes, records: records.lend() });
                work(&Geometry::Boxes(&lent.collect::<Vec<_>>()))
            }
            Self::Curves(inputs) => {
                let strands: Vec<_> = inputs.iter().map(|input| reader.strands(input)).collect::<Result<_>>()?;
                work(&Geometry::Curves(&strands.iter().map(Strands::lend).collect::<Vec<_>>()))
            }
            Self::Instances(input) => work(&Geometry::Instances(&reader.instances(input)?)),
        }
    }
}

fn triangle_count(input: &TriangleInput) -> u32 {
    if input.index_format == 0 { input.vertex_count / 3 } else { input.triangle_count }
}

pub fn curve_basis(curve_type: u32) -> Result<Basis> {
    match curve_type {
        CURVE_LINEAR => Ok(Basis::Linear),
        CURVE_CUBIC_BSPLINE => Ok(Basis::CubicBSpline),
        CURVE_CATMULL_ROM => Ok(Basis::CatmullRom),
        _ => Err(Error::unsupported(format_args!("the built-in primitive {curve_type:#x}"))),
    }
}

/// The header of the structure that a handle stands for.
pub fn header_of(stream: Stream, structure: Traversable) -> Result<Header> {
    let bytes = Buffer { address: structure, size: Header::SIZE }.download(stream, "an acceleration structure")?;
    Header::read(&bytes).map_err(|_| invalid(format_args!("the handle {structure:#x} is no acceleration structure's")))
}

fn check_flags(flags: u32, known: u32, owner: &str) -> Result {
    match flags & !known {
        0 => Ok(()),
        unknown => Err(Error::unsupported(format_args!("the {owner} flag {unknown:#x}"))),
    }
}

struct Bound {
    flags: Vec<GeometryFlags>,
    of_primitives: Option<Vec<u32>>,
    primitive_offset: u32,
}

impl Bound {
    fn new(flags: &[u32], of_primitives: Option<Vec<u32>>, primitive_offset: u32) -> Result<Self> {
        let read = |flags: &u32| {
            check_flags(*flags, GEOMETRY_DISABLES_ANY_HIT | GEOMETRY_WANTS_SINGLE_ANY_HIT, "geometry")?;
            Ok(GeometryFlags { disables_any_hit: flags & GEOMETRY_DISABLES_ANY_HIT != 0, disables_culling: false })
        };
        Ok(Self { flags: flags.iter().map(read).collect::<Result<_>>()?, of_primitives, primitive_offset })
    }

    fn lend(&self) -> accel::Records<'_> {
        let Self { flags, of_primitives, primitive_offset } = self;
        accel::Records { flags, of_primitives: of_primitives.as_deref(), primitive_offset: *primitive_offset }
    }
}

struct Mesh {
    vertices: Vec<[f32; 3]>,
    indices: Option<Vec<[u32; 3]>>,
    records: Bound,
}

impl Mesh {
    fn lend(&self) -> accel::Triangles<'_> {
        accel::Triangles { vertices: &self.vertices, indices: self.indices.as_deref(), records: self.records.lend() }
    }
}

struct Strands {
    basis: Basis,
    vertices: Vec<[f32; 3]>,
    radii: Vec<f32>,
    segments: Vec<u32>,
    records: Bound,
}

impl Strands {
    fn lend(&self) -> accel::Curves<'_> {
        let Self { basis, vertices, radii, segments, records } = self;
        accel::Curves { basis: *basis, vertices, radii, segments, records: records.lend() }
    }
}

/// Elements on the device. A stride of zero means that they are packed.
#[derive(Clone, Copy)]
struct Array {
    what: &'static str,
    count: u32,
    size: u32,
    stride: u32,
}

fn words<const N: usize>(bytes: &[u8]) -> [u32; N] {
    std::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index]))
}

fn floats<const N: usize>(bytes: &[u8]) -> [f32; N] {
    words(bytes).map(f32::from_bits)
}

struct Reader {
    stream: Stream,
    keys: u16,
}

impl Reader {
    /// The arrays at some addresses, one after the other.
    fn arrays<T>(&self, addresses: &[DeviceAddress], array: Array, decode: impl Fn(&[u8]) -> T) -> Result<Vec<T>> {
        let (count, size, what) = (array.count as usize, array.size as usize, array.what);
        let stride = if array.stride == 0 { size } else { array.stride as usize };
        if stride < size {
            return Err(invalid(format_args!("{what} has a stride of {stride} bytes, and elements of {size}")));
        }
        let mut elements = room_for(count * addresses.len())?;
        for &address in addresses.iter().filter(|_| count > 0) {
            let bytes = Buffer { address, size: (count - 1) * stride + size }.download(self.stream, what)?;
            elements.extend(bytes.chunks(stride).map(|element| decode(&element[..size])));
        }
        Ok(elements)
    }

    /// The arrays of all motion keys.
    fn keyed<T>(&self, addresses: In<DeviceAddress>, array: Array, decode: impl Fn(&[u8]) -> T) -> Result<Vec<T>> {
        self.arrays(&addresses.list(if array.count == 0 { 0 } else { self.keys })?, array, decode)
    }

    fn records(&self, binding: &Binding, count: u32, primitive_offset: u32) -> Result<Bound> {
        let (size, stride) = (binding.record_index_size, binding.record_index_stride);
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, byte| number << 8 | u32::from(*byte));
        let array = Array { what: "the buffer of SBT indices", count, size, stride };
        let of_primitives = match (binding.record_count, size) {
            (0, _) => return Err(invalid("a build input needs at least one SBT record")),
            (1, _) => None,
            (_, 1 | 2 | 4) => Some(self.arrays(&[binding.record_indices], array, number)?),
            _ => return Err(invalid(format_args!("an SBT index has 1, 2 or 4 bytes, and not {size}"))),
        };
        Bound::new(&binding.flags.list(binding.record_count)?, of_primitives, primitive_offset)
    }

    fn mesh(&self, input: &TriangleInput) -> Result<Mesh> {
        let unsupported = match *input {
            TriangleInput { vertex_count: 1.., vertex_format, .. } if vertex_format != VERTICES_OF_3_FLOATS => {
                format!("the vertex format {vertex_format:#x}")
            }
            TriangleInput { index_format: format @ 1.., .. } if format != INDICES_OF_32_BITS => {
                format!("the index format {format:#x}")
            }
            TriangleInput { transform: 1.., .. } => "a transform of a build input's vertices".to_owned(),
            TriangleInput { opacity_micromap_mode: 1.., .. }
            | TriangleInput { displacement_micromap_mode: 1.., .. } => "a micromap".to_owned(),
            _ => String::new(),
        };
        if !unsupported.is_empty() {
            return Err(Error::unsupported(unsupported));
        }
        let count = triangle_count(input);
        let vertices =
            Array { what: "a vertex buffer", count: input.vertex_count, size: 12, stride: input.vertex_stride };
        let indices = Array { what: "an index buffer", count, size: 12, stride: input.index_stride };
        Ok(Mesh {
            vertices: self.keyed(input.vertices, vertices, floats)?,
            indices: (input.index_format != 0).then(|| self.arrays(&[input.indices], indices, words)).transpose()?,
            records: self.records(&input.binding, count, input.first_primitive)?,
        })
    }

    fn boxes(&self, input: &CustomInput) -> Result<(Vec<[f32; 6]>, Bound)> {
        let boxes = Array { what: "a buffer of boxes", count: input.count, size: 24, stride: input.stride };
        Ok((self.keyed(input.boxes, boxes, floats)?, self.records(&input.binding, input.count, input.first_primitive)?))
    }

    fn strands(&self, input: &CurveInput) -> Result<Strands> {
        let basis = curve_basis(input.curve_type)?;
        if input.end_caps != 0 && basis != Basis::Linear {
            return Err(Error::unsupported("a cubic curve with end caps"));
        }
        let vertices =
            Array { what: "a vertex buffer", count: input.vertex_count, size: 12, stride: input.vertex_stride };
        let radii = Array { what: "a width buffer", size: 4, stride: input.radius_stride, ..vertices };
        let segments =
            Array { what: "an index buffer", count: input.segment_count, size: 4, stride: input.index_stride };
        Ok(Strands {
            basis,
            vertices: self.keyed(input.vertices, vertices, floats)?,
            radii: self.keyed(input.radii, radii, |bytes| floats::<1>(bytes)[0])?,
            segments: self.arrays(&[input.indices], segments, |bytes| words::<1>(bytes)[0])?,
            records: Bound::new(&[input.flags], None, input.first_primitive)?,
        })
    }

    fn instances(&self, input: &InstanceInput) -> Result<Vec<Instance>> {
        let array = Array { what: "the buffer of instances", count: input.count, size: 80, stride: input.stride };
        let (mut instances, mut headers) = (room_for(input.count as usize)?, HashMap::new());
        for (transform, rest) in self.arrays(&[input.instances], array, |it| (floats(it), words(&it[48..])))? {
            let [id, record_offset, mask, flags, low, high] = rest;
            check_flags(flags, INSTANCE_DISABLES_CULLING | INSTANCE_DISABLES_ANY_HIT, "instance")?;
            let flags = InstanceFlags {
                any_hit: if flags & INSTANCE_DISABLES_ANY_HIT == 0 { AnyHit::AsGeometry } else { AnyHit::Disabled },
                disables_culling: flags & INSTANCE_DISABLES_CULLING != 0,
                flips_facing: false,
            };
            let child = match u64::from(low) | u64::from(high) << 32 {
                0 => None,
                REFUSED_TRANSFORM => return Err(Error::new(Kind::NotSupported, NO_MOTION_TRANSFORMS)),
                address => {
                    let header = headers.entry(address).or_insert_with(|| header_of(self.stream, address)).clone()?;
                    Some(Child { address, header })
                }
            };
            instances.push(Instance { transform, id, mask: mask as u8, record_offset, flags, child });
        }
        Ok(instances)
    }
}
