//! Random scenes and rays, and their structures on the device.

use std::array::from_fn;

use accel::{
    AnyHit, Basis, Boxes, Child, Curves, Geometry, GeometryFlags, Header, Instance, InstanceFlags, Motion, Records,
    Triangles, ray,
};
use anyhow::{Result, ensure};
use fastrand::Rng;
use rays::device::{Device, Ray};
use rays::vector::{Vector, along, in_ball, map_point, minus, narrow, wide};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Triangles,
    Spheres,
    Curves(Basis),
}

/// One build input.
#[derive(Clone)]
pub struct Part {
    /// Of all keys, one key after the other.
    pub vertices: Vec<[f32; 3]>,
    pub radii: Vec<f32>,
    /// A triangle's vertices. For the others, only the first counts.
    pub indices: Vec<[u32; 3]>,
    pub flags: Vec<GeometryFlags>,
    pub records: Vec<u32>,
    pub offset: u32,
}

#[derive(Clone)]
pub struct Object {
    pub kind: Kind,
    pub motion: Motion,
    pub parts: Vec<Part>,
}

pub struct Scene {
    pub objects: Vec<Object>,
    /// Each with the index of its object, if it has one. Without instances, rays meet the first object alone.
    pub instances: Option<Vec<(Instance, Option<usize>)>>,
}

impl Part {
    fn random(random: &mut Rng, kind: Kind, keys: u16, count: u32, offset: u32) -> Self {
        let (mut points, mut indices): (Vec<Vector>, _) = (Vec::new(), Vec::new());
        // Strips of triangles and strands of curves, of all sizes.
        let span = match kind {
            Kind::Spheres => 1,
            Kind::Curves(Basis::Linear) => 2,
            Kind::Triangles => 3,
            Kind::Curves(_) => 4,
        };
        while indices.len() < count as usize {
            let (mut point, step) = (in_ball(random, 1.0), 0.1 + 0.4 * random.f64());
            let mut heading = in_ball(random, step);
            for number in 1..=span + random.u32(0..4) * u32::from(span > 1) {
                heading = along(in_ball(random, step), if kind == Kind::Triangles { -0.3 } else { 0.6 }, heading);
                point = along(point, 1.0, heading);
                points.push(point);
                if number >= span && indices.len() < count as usize {
                    indices.push(from_fn(|corner| points.len() as u32 - span + corner as u32));
                }
            }
        }
        let moved = |index: usize| narrow(along(points[index % points.len()], 1.0, in_ball(random, 0.05)));
        let vertices: Vec<_> = (0..points.len() * usize::from(keys)).map(moved).collect();
        let flags = |_| GeometryFlags { disables_any_hit: random.bool(), disables_culling: random.u8(..4) == 0 };
        let flags: Vec<_> = (0..1 + offset % 3).map(flags).collect();
        let thickness = if kind == Kind::Spheres { 0.15 } else { 0.05 };
        Self {
            radii: vertices.iter().map(|_| 0.01 + thickness * random.f32()).collect(),
            records: (0..count).map(|_| random.u32(..flags.len() as u32)).collect(),
            vertices,
            indices,
            flags,
            offset,
        }
    }

    fn records(&self) -> Records<'_> {
        let of_primitives = (self.flags.len() > 1).then_some(&self.records[..]);
        Records { flags: &self.flags, of_primitives, primitive_offset: self.offset }
    }

    fn sphere(&self, primitive: usize) -> [f32; 4] {
        let ([x, y, z], radius) = (self.vertices[primitive], self.radii[primitive]);
        [x, y, z, radius]
    }
}

impl Object {
    /// The primitives' indices start after `last_index`, so that each is the only one in its scene.
    pub fn random(random: &mut Rng, kind: Kind, motion: Motion, most: u32, last_index: &mut u32) -> Self {
        let parts = (0..random.u8(1..4)).map(|_| {
            let (count, offset) = (random.u32(most / 6..most / 2), *last_index + random.u32(1..9));
            *last_index = offset + count;
            Part::random(random, kind, motion.keys, count, offset)
        });
        Self { kind, motion, parts: parts.collect() }
    }

    pub fn shake(&mut self, random: &mut Rng) {
        let drift = in_ball(random, 0.7);
        for vertex in self.parts.iter_mut().flat_map(|part| &mut part.vertices) {
            let [x, y, z] = along(wide(*vertex), 1.0, in_ball(random, 0.05));
            *vertex = narrow(along([y, -x, z], 1.0, drift));
        }
    }

    /// Builds it, or refits what was built.
    pub fn structure(&self, earlier: Option<Vec<u8>>) -> Result<Vec<u8>> {
        let parts = || self.parts.iter();
        let primitives = parts().map(|part| part.indices.len()).sum();
        let make = |geometry: Geometry| make(&geometry, self.motion, primitives, earlier);
        match self.kind {
            Kind::Triangles => {
                let inputs = parts().map(|it| Triangles {
                    vertices: &it.vertices,
                    indices: Some(&it.indices),
                    records: it.records(),
                });
                make(Geometry::Triangles(&inputs.collect::<Vec<_>>()))
            }
            Kind::Spheres => {
                let around =
                    |sphere: [f32; 4]| from_fn(|side| sphere[side % 3] + sphere[3] * [-1.001, 1.001][side / 3]);
                let boxes = parts().map(|part| (0..part.vertices.len()).map(|it| around(part.sphere(it))).collect());
                let boxes: Vec<Vec<[f32; 6]>> = boxes.collect();
                let inputs = parts().zip(&boxes).map(|(part, boxes)| Boxes { boxes, records: part.records() });
                make(Geometry::Boxes(&inputs.collect::<Vec<_>>()))
            }
            Kind::Curves(basis) => {
                let segments: Vec<Vec<_>> = parts().map(|part| part.indices.iter().map(|it| it[0]).collect()).collect();
                let inputs = parts().zip(&segments).map(|(part, segments)| Curves {
                    basis,
                    vertices: &part.vertices,
                    radii: &part.radii,
                    segments,
                    records: part.records(),
                });
                make(Geometry::Curves(&inputs.collect::<Vec<_>>()))
            }
        }
    }
}

fn make(geometry: &Geometry, motion: Motion, primitives: usize, earlier: Option<Vec<u8>>) -> Result<Vec<u8>> {
    let bytes = match earlier {
        Some(mut bytes) => accel::refit(&mut bytes, geometry, motion).map(|()| bytes)?,
        None => accel::build(geometry, motion)?,
    };
    let bound = accel::max_size(geometry.shape(), primitives as u64, motion.keys)?;
    ensure!(bytes.len() as u64 <= bound, "the structure has {} bytes, and its bound is {bound}", bytes.len());
    Ok(bytes)
}

/// It may mirror and shear, but stays far from flat.
pub fn random_instance(random: &mut Rng) -> Instance {
    let (turn, scale) = (random.usize(..3), 0.4 + random.f32());
    let element = |index: usize| match (index / 4, index % 4) {
        (_, 3) => 5.0 * random.f32() - 2.5,
        (row, column) if (row + turn) % 3 == column => scale * if random.bool() { 1.0 } else { -1.0 },
        _ => scale * (0.6 * random.f32() - 0.3),
    };
    Instance {
        transform: from_fn(element),
        id: random.u32(..),
        mask: random.u8(..) | random.u8(..),
        record_offset: random.u32(..1000),
        flags: InstanceFlags {
            any_hit: [AnyHit::AsGeometry, AnyHit::Disabled, AnyHit::Enforced][random.usize(..3)],
            disables_culling: random.u8(..4) == 0,
            flips_facing: random.u8(..4) == 0,
        },
        child: None,
    }
}

impl Scene {
    /// The bytes of each object and then of the instances, and the address to trace. With `earlier`, they are refitted.
    pub fn upload(&self, device: &Device, earlier: Vec<Vec<u8>>) -> Result<(Vec<Vec<u8>>, u64)> {
        let (mut earlier, mut structures, mut children) = (earlier.into_iter(), Vec::new(), Vec::new());
        let mut upload = |bytes: Vec<u8>| {
            // At the least alignment that is allowed.
            let address = device.upload(&[&[0; accel::ALIGNMENT as usize], &bytes[..]].concat())? + accel::ALIGNMENT;
            let header = Header::read(&bytes)?;
            structures.push(bytes);
            anyhow::Ok(Child { address, header })
        };
        for object in &self.objects {
            children.push(upload(object.structure(earlier.next())?)?);
        }
        let Some(instances) = &self.instances else { return Ok((structures, children[0].address)) };
        let with_child = |&(instance, object): &(Instance, Option<usize>)| Instance {
            child: object.map(|it| children[it]),
            ..instance
        };
        let instances: Vec<_> = instances.iter().map(with_child).collect();
        let top = upload(make(&Geometry::Instances(&instances), Motion::NONE, instances.len(), earlier.next())?)?;
        Ok((structures, top.address))
    }

    pub fn spheres(&self) -> Vec<[f32; 4]> {
        let mut spheres = Vec::new();
        for part in self.objects.iter().filter(|it| it.kind == Kind::Spheres).flat_map(|object| &object.parts) {
            spheres.resize(part.offset as usize, [0.0; 4]);
            spheres.extend((0..part.indices.len()).map(|primitive| part.sphere(primitive)));
        }
        spheres
    }

    /// A point near a primitive.
    fn target(&self, random: &mut Rng) -> Vector {
        let instance = self.instances.as_ref().and_then(|instances| random.choice(instances));
        let object = &self.objects[instance.and_then(|it| it.1).unwrap_or(0)];
        let vertex = random.choice(&object.parts).and_then(|part| random.choice(&part.vertices));
        let point = along(wide(vertex.copied().unwrap_or_default()), 1.0, in_ball(random, 0.1));
        instance.map_or(point, |(instance, _)| map_point(&instance.transform, point))
    }

    pub fn random_ray(&self, random: &mut Rng) -> Ray {
        let target = narrow(self.target(random));
        let mut origin = narrow(in_ball(random, 4.0));
        // Some run along a plane or an axis.
        for _ in 0..random.u8(..8).saturating_sub(5) {
            let axis = random.usize(..3);
            origin[axis] = target[axis];
        }
        let speed = 4f32.powi(random.i32(-2..=2));
        let zero = if random.bool() { 0.0 } else { -0.0 };
        let direction = narrow(minus(wide(target), wide(origin))).map(|it| if it == 0.0 { zero } else { it * speed });
        let mut sometimes = |value: u32| if random.u8(..5) == 0 { value } else { 0 };
        let (any_hit, cull) = (sometimes(1) | sometimes(2), sometimes(1) | sometimes(2));
        let flags = [0, ray::DISABLE_ANY_HIT, ray::ENFORCE_ANY_HIT, 0][any_hit as usize]
            | [0, ray::CULL_BACK_FACES, ray::CULL_FRONT_FACES, 0][cull as usize]
            | sometimes(ray::TERMINATE_ON_FIRST_HIT)
            | sometimes(0xffff_ffc8);
        let stops = sometimes(0xaaaa_aaaa) & random.u32(..);
        Ray {
            origin,
            direction,
            tmin: if random.u8(..4) == 0 { random.f32() / speed } else { 0.0 },
            tmax: [f32::INFINITY, f32::MAX, (0.9 + random.f32()) / speed][random.usize(..3)],
            time: 2.0 * random.f32() - 0.5,
            mask: if random.bool() { 255 } else { random.u32(..) },
            flags,
            policy: [0x5555_5555, 0x5555_5555 & random.u32(..), 0][random.usize(..5) / 2] | stops,
        }
    }
}
