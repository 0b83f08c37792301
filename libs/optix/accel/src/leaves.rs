//! Checks each primitive, and gives its box and its leaf.

use crate::bounds::Bounds;
use crate::curve::Segment;
use crate::input::{AnyHit, Boxes, Curves, Geometry, Instance, Motion, Records, Shape, Triangles};
use crate::layout::{ALIGNMENT, flag, instance, kind, leaf, put_floats, put_words};
use crate::{Error, transform};

/// How many primitives there are. The lengths of the slices are checked against each other.
pub fn count(geometry: &Geometry, motion: Motion) -> Result<usize, Error> {
    fn total(inputs: &[impl Input], keys: usize) -> Result<usize, Error> {
        inputs.iter().enumerate().map(|(number, input)| checked_count(input, number, keys)).sum()
    }
    let lasts = motion.end > motion.begin && (motion.end - motion.begin).is_normal();
    let keys = usize::from(motion.keys);
    match geometry {
        _ if keys == 0 || keys > 1 && (!lasts || geometry.shape() == Shape::Instances) => Err(Error::BadMotion),
        Geometry::Triangles(inputs) => total(inputs, keys),
        Geometry::Boxes(inputs) => total(inputs, keys),
        Geometry::Curves(inputs) => total(inputs, keys),
        Geometry::Instances(instances) => Ok(instances.len()),
    }
}

/// Hands `take` the box and the leaf of each primitive in turn. The geometry has passed [`count`].
pub fn each(geometry: &Geometry, motion: Motion, mut take: impl FnMut(Bounds, &[u8])) -> Result<(), Error> {
    let bytes = &mut vec![0; geometry.shape().leaf_size(motion.keys)];
    match geometry {
        Geometry::Triangles(inputs) => each_of(inputs, motion, bytes, take),
        Geometry::Boxes(inputs) => each_of(inputs, motion, bytes, take),
        Geometry::Curves(inputs) => each_of(inputs, motion, bytes, take),
        Geometry::Instances(instances) => instances.iter().enumerate().try_for_each(|(index, one)| {
            take(write_instance(one, index, bytes)?, bytes);
            Ok(())
        }),
    }
}

/// One primitive at one key.
#[derive(Clone, Copy)]
struct Place {
    input: usize,
    primitive: usize,
    key: usize,
    keys: usize,
}

impl Place {
    /// The `length` elements from `first` on, among those of this key.
    fn slice<T>(self, all: &[T], first: u64, length: usize) -> Result<&[T], Error> {
        let Self { input, primitive, key, keys } = self;
        let (vertices, vertex) = (all.len() / keys, first + length as u64 - 1);
        if vertex >= vertices as u64 {
            return Err(Error::NoSuchVertex { input, primitive, vertex, vertices });
        }
        Ok(&all[key * vertices + first as usize..][..length])
    }

    fn require_finite(self, values: &[f32]) -> Result<(), Error> {
        if values.iter().all(|value| value.is_finite()) { Ok(()) } else { Err(self.not_finite()) }
    }

    fn not_finite(self) -> Error {
        Error::NotFinite { input: self.input, primitive: self.primitive }
    }

    fn key_offset(self) -> usize {
        leaf::SIZE + self.key * leaf::KEY_SIZE
    }
}

trait Input {
    fn records(&self) -> &Records<'_>;
    fn kind(&self) -> u32;
    /// The number of primitives, or the name and the length of a slice that does not fit.
    fn count(&self, keys: usize) -> Result<usize, (&'static str, usize)>;
    fn write(&self, place: Place, bytes: &mut [u8]) -> Result<Bounds, Error>;
}

fn checked_count(one: &impl Input, input: usize, keys: usize) -> Result<usize, Error> {
    let counted = one.count(keys).and_then(|count| match one.records().of_primitives {
        Some(records) if records.len() != count => Err(("SBT index offsets", records.len())),
        _ => Ok(count),
    });
    counted.map_err(|(what, found)| Error::WrongCount { input, what, found })
}

fn each_of(
    inputs: &[impl Input],
    motion: Motion,
    bytes: &mut [u8],
    mut take: impl FnMut(Bounds, &[u8]),
) -> Result<(), Error> {
    let (keys, mut first_record) = (usize::from(motion.keys), 0u32);
    write_times(motion, bytes);
    for (input, one) in inputs.iter().enumerate() {
        let Records { flags, of_primitives, primitive_offset } = *one.records();
        for primitive in 0..checked_count(one, input, keys)? {
            let record = of_primitives.map_or(0, |records| records[primitive]);
            let Some(flags) = flags.get(record as usize) else {
                return Err(Error::NoSuchRecord { input, primitive, record, records: flags.len() });
            };
            let flags = bit(flags.disables_any_hit, flag::DISABLE_ANY_HIT)
                | bit(flags.disables_culling, flag::DISABLE_CULLING)
                | one.kind() << leaf::KIND_SHIFT;
            let index = primitive_offset.wrapping_add(primitive as u32);
            put_words(bytes, leaf::PRIMITIVE, &[index, first_record.wrapping_add(record)]);
            put_words(bytes, leaf::FLAGS, &[flags, leaf::BARYCENTRIC_ORDER]);
            let boxes = (0..keys).map(|key| one.write(Place { input, primitive, key, keys }, bytes));
            take(boxes.collect::<Result<_, _>>()?, bytes);
        }
        first_record = first_record.wrapping_add(flags.len() as u32);
    }
    Ok(())
}

/// A triangle at rest overwrites them.
fn write_times(Motion { keys, begin, end, vanishes }: Motion, bytes: &mut [u8]) {
    let last = f32::from(keys - 1);
    put_floats(bytes, leaf::TIMING, &if keys > 1 { [begin, last / (end - begin), last] } else { [0.0; 3] });
    let lifetime = if keys > 1 && vanishes { [begin, end] } else { [f32::NEG_INFINITY, f32::INFINITY] };
    put_floats(bytes, leaf::LIFETIME, &lifetime);
}

fn bit(is_set: bool, bit: u32) -> u32 {
    if is_set { bit } else { 0 }
}

fn divided(what: &'static str, length: usize, parts: usize) -> Result<usize, (&'static str, usize)> {
    if length.is_multiple_of(parts) { Ok(length / parts) } else { Err((what, length)) }
}

impl Input for Triangles<'_> {
    fn records(&self) -> &Records<'_> {
        &self.records
    }

    fn kind(&self) -> u32 {
        kind::FRONT_FACE
    }

    fn count(&self, keys: usize) -> Result<usize, (&'static str, usize)> {
        match self.indices {
            Some(indices) => divided("vertices", self.vertices.len(), keys).map(|_| indices.len()),
            None => divided("vertices", self.vertices.len(), 3 * keys),
        }
    }

    fn write(&self, place: Place, bytes: &mut [u8]) -> Result<Bounds, Error> {
        let (start, stride) = if place.keys == 1 { (0, 12) } else { (place.key_offset(), 16) };
        let mut bounds = Bounds::EMPTY;
        for corner in 0..3 {
            let in_order = (3 * place.primitive + corner) as u64;
            let index = self.indices.map_or(in_order, |indices| indices[place.primitive][corner].into());
            let vertex = place.slice(self.vertices, index, 1)?[0];
            place.require_finite(&vertex)?;
            put_floats(bytes, start + corner * stride, &vertex);
            bounds = bounds.union(Bounds::point(vertex));
        }
        // Between two keys, a vertex is rounded.
        Ok(if place.keys == 1 { bounds } else { Bounds::around(bounds.min.map(f64::from), bounds.max.map(f64::from)) })
    }
}

impl Input for Boxes<'_> {
    fn records(&self) -> &Records<'_> {
        &self.records
    }

    fn kind(&self) -> u32 {
        0
    }

    fn count(&self, keys: usize) -> Result<usize, (&'static str, usize)> {
        divided("boxes", self.boxes.len(), keys)
    }

    fn write(&self, place: Place, _: &mut [u8]) -> Result<Bounds, Error> {
        let sides = place.slice(self.boxes, place.primitive as u64, 1)?[0];
        match Bounds::from_floats(sides) {
            _ if sides.iter().any(|side| side.is_nan()) => Err(place.not_finite()),
            bounds if bounds.is_empty() => Ok(Bounds::EMPTY),
            bounds => Ok(bounds.finite()),
        }
    }
}

impl Input for Curves<'_> {
    fn records(&self) -> &Records<'_> {
        &self.records
    }

    fn kind(&self) -> u32 {
        self.basis.kind()
    }

    fn count(&self, keys: usize) -> Result<usize, (&'static str, usize)> {
        divided("vertices", self.vertices.len(), keys)?;
        if self.radii.len() == self.vertices.len() { Ok(self.segments.len()) } else { Err(("radii", self.radii.len())) }
    }

    fn write(&self, place: Place, bytes: &mut [u8]) -> Result<Bounds, Error> {
        let (first, length) = (self.segments[place.primitive].into(), self.basis.vertices());
        let (vertices, radii) = (place.slice(self.vertices, first, length)?, place.slice(self.radii, first, length)?);
        let segment = Segment::new(self.basis, vertices, radii);
        let coefficients = segment.coefficients();
        place.require_finite(coefficients.as_flattened())?;
        if radii.iter().any(|radius| *radius < 0.0) {
            return Err(Error::NegativeRadius { input: place.input, primitive: place.primitive });
        }
        put_floats(bytes, place.key_offset(), coefficients.as_flattened());
        Ok(segment.bounds())
    }
}

fn write_instance(one: &Instance, index: usize, bytes: &mut [u8]) -> Result<Bounds, Error> {
    if !one.transform.iter().all(|element| element.is_finite()) {
        return Err(Error::BadTransform { instance: index });
    }
    let inverse = transform::inverse(&one.transform);
    let (address, mask, bounds) = match one.child {
        Some(child) if child.header.shape == Shape::Instances => {
            return Err(Error::NestedInstances { instance: index });
        }
        Some(child) if !child.address.is_multiple_of(ALIGNMENT) => {
            return Err(Error::Misaligned { instance: index, address: child.address });
        }
        Some(child) if inverse.is_some() && one.mask != 0 => {
            (child.address, one.mask, transform::image(&one.transform, child.header.bounds))
        }
        _ => (0, 0, Bounds::EMPTY),
    };
    let flags = bit(one.flags.any_hit == AnyHit::Disabled, flag::DISABLE_ANY_HIT)
        | bit(one.flags.any_hit == AnyHit::Enforced, flag::ENFORCE_ANY_HIT)
        | bit(one.flags.disables_culling, flag::DISABLE_CULLING)
        | bit(one.flags.flips_facing, flag::FLIP_FACING);
    put_floats(bytes, instance::WORLD_TO_OBJECT, &inverse.unwrap_or_default());
    put_words(bytes, instance::CHILD, &[address as u32, (address >> 32) as u32, mask.into(), flags]);
    put_floats(bytes, instance::OBJECT_TO_WORLD, &one.transform);
    put_words(bytes, instance::ID, &[one.id, index as u32, one.record_offset]);
    Ok(bounds)
}
