//! What must hold of the traversal. Each property takes its scene from a generator, and tries it on every kernel.

use std::array::from_fn;

use accel::{Basis, Boxes, Child, Geometry, GeometryFlags, Header, Instance, InstanceFlags, Motion, Records};
use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use rays::device::{Answer, Device, Kernel, Ray};
use rays::mesh::Mesh;
use rays::vector::{along, in_ball, minus, narrow, wide};

use crate::brute_force::candidates;
use crate::judge::{IDENTITY, judge};
use crate::scene::{Kind, Object, Scene, random_instance};

const RAYS: usize = 512;
const KINDS: [Kind; 5] = [
    Kind::Triangles,
    Kind::Spheres,
    Kind::Curves(Basis::Linear),
    Kind::Curves(Basis::CubicBSpline),
    Kind::Curves(Basis::CatmullRom),
];

pub struct Rig {
    pub device: Device,
    /// The best form, the plain one, and then any others.
    pub kernels: Vec<(&'static str, Kernel)>,
    pub has_instruction: bool,
}

pub type Property = fn(&Rig, &mut Rng) -> Result<()>;

pub const PROPERTIES: &[(&str, Property)] = &[
    ("triangles", |rig, random| one_object(rig, random, KINDS[0], Motion::NONE)),
    ("custom_primitives", |rig, random| one_object(rig, random, KINDS[1], Motion::NONE)),
    ("linear_curves", |rig, random| one_object(rig, random, KINDS[2], Motion::NONE)),
    ("b_splines", |rig, random| one_object(rig, random, KINDS[3], Motion::NONE)),
    ("catmull_rom_curves", |rig, random| one_object(rig, random, KINDS[4], Motion::NONE)),
    ("moving_triangles", |rig, random| moving_object(rig, random, KINDS[0])),
    ("moving_curves", |rig, random| KINDS[2..4].iter().try_for_each(|kind| moving_object(rig, random, *kind))),
    ("instances", |rig, random| rig.compare(&instances(random), Vec::new(), random).map(drop)),
    ("refit", refit),
    ("closed_meshes_are_watertight", watertight),
    ("unsound_rays_and_empty_structures_miss", misses),
    ("the_deepest_trees_fit_the_stack", deepest_trees),
    ("the_instruction_is_used_where_it_exists", instruction_is_used),
];

impl Rig {
    fn each_answer(
        &self,
        (structure, spheres): (u64, &[[f32; 4]]),
        rays: &[Ray],
        mut check: impl FnMut(usize, &Answer) -> Result<()>,
    ) -> Result<()> {
        for (form, kernel) in &self.kernels {
            for (index, answer) in self.device.trace(*kernel, structure, spheres, rays)?.iter().enumerate() {
                check(index, answer).with_context(|| format!("{form}: {:?} gives {:?}", rays[index], answer.hit))?;
            }
        }
        Ok(())
    }

    /// Traces random rays, and gives the structures.
    fn compare(&self, scene: &Scene, earlier: Vec<Vec<u8>>, random: &mut Rng) -> Result<Vec<Vec<u8>>> {
        let (structures, address) = scene.upload(&self.device, earlier)?;
        let rays: Vec<_> = (0..RAYS).map(|_| scene.random_ray(random)).collect();
        let found: Vec<_> = rays.iter().map(|ray| candidates(scene, ray)).collect();
        let on_surfaces = || found.iter().flatten().filter(|it| !it.is_buried);
        let (all, sure) = (on_surfaces().count(), on_surfaces().filter(|it| it.is_sure).count());
        ensure!(sure > RAYS / 8 && 100 * sure > 98 * all, "the scene proves little: {sure} of {all} hits are sure");
        self.each_answer((address, &scene.spheres()), &rays, |it, answer| judge(scene, &rays[it], &found[it], answer))?;
        Ok(structures)
    }

    fn child(&self, bytes: &[u8]) -> Result<Child> {
        Ok(Child { address: self.device.upload(bytes)?, header: Header::read(bytes)? })
    }

    fn top_level(&self, instances: &[Instance]) -> Result<u64> {
        self.device.upload(&accel::build(&Geometry::Instances(instances), Motion::NONE)?)
    }
}

fn one_object(rig: &Rig, random: &mut Rng, kind: Kind, motion: Motion) -> Result<()> {
    let object = Object::random(random, kind, motion, if kind == Kind::Triangles { 1200 } else { 120 }, &mut 0);
    rig.compare(&Scene { objects: vec![object], instances: None }, Vec::new(), random).map(drop)
}

fn moving_object(rig: &Rig, random: &mut Rng, kind: Kind) -> Result<()> {
    let motion = Motion { keys: random.u16(2..6), begin: -0.25, end: 1.25, vanishes: random.bool() };
    one_object(rig, random, kind, motion)
}

fn instances(random: &mut Rng) -> Scene {
    let mut last_index = 0;
    let most = |kind| if kind == Kind::Triangles { 200 } else { 24 };
    let objects = KINDS.map(|kind| Object::random(random, kind, Motion::NONE, most(kind), &mut last_index));
    let mut instances: Vec<_> = (0..24).map(|index| (random_instance(random), Some(index % 7 % 5))).collect();
    // One of nothing, and one that is flat.
    instances[random.usize(..12)].1 = None;
    instances[random.usize(12..24)].0.transform[4..7].fill(0.0);
    Scene { objects: objects.into(), instances: Some(instances) }
}

fn refit(rig: &Rig, random: &mut Rng) -> Result<()> {
    let mut scene = instances(random);
    let (structures, _) = scene.upload(&rig.device, Vec::new())?;
    scene.objects.iter_mut().for_each(|object| object.shake(random));
    scene.instances = instances(random).instances;
    rig.compare(&scene, structures, random).map(drop)
}

/// Rays from inside, straight at vertices and edges. Some run within the planes of the boxes.
fn watertight(rig: &Rig, random: &mut Rng) -> Result<()> {
    let far = in_ball(random, 100.0);
    let scenes = [
        (Mesh::planet(random.u32(3..20)), [0.0; 3]),
        (Mesh::cube(2 * random.u32(1..8), |point| point), [0.0; 3]),
        (Mesh::cube(random.u32(3..20), |[x, y, z]| along(far, 1.0, [x + 0.3 * y, y, 1.1 * z])), far),
    ];
    for (mesh, centre) in scenes {
        let ray = |index: usize| {
            let [a, b, _] = mesh.indices[random.usize(..mesh.indices.len())].map(|it| wide(mesh.vertices[it as usize]));
            let target = narrow(along(a, [0.0, 0.5, random.f64(), 1.0][index % 4], minus(b, a)));
            let mut origin = narrow(along(centre, 1.0, in_ball(random, 0.3)));
            for axis in
                (0..3).filter(|axis| index.is_multiple_of(3) && (f64::from(target[*axis]) - centre[*axis]).abs() < 0.3)
            {
                origin[axis] = target[axis];
            }
            Ray::new(origin, narrow(minus(wide(target), wide(origin))))
        };
        let rays: Vec<_> = (0..4 * RAYS).map(ray).collect();
        rig.each_answer((rig.device.upload(&mesh.build()?)?, &[]), &rays, |_, answer| {
            ensure!(answer.hit.exists != 0, "the ray escapes");
            Ok(())
        })?;
    }
    Ok(())
}

fn plain_instance(transform: [f32; 12], child: Child) -> Instance {
    Instance { transform, id: 0, mask: 1, record_offset: 0, flags: InstanceFlags::default(), child: Some(child) }
}

fn misses(rig: &Rig, random: &mut Rng) -> Result<()> {
    let all_miss = |structure, rays: &[Ray]| {
        rig.each_answer((structure, &[]), rays, |index, answer| {
            ensure!(answer.hit.exists == 0 && answer.hit.t.to_bits() == rays[index].tmax.to_bits(), "that is no miss");
            Ok(())
        })
    };
    let sound = Ray::new([0.0; 3], narrow(in_ball(random, 1.0)));
    let mut rays = vec![
        Ray { direction: [0.0; 3], ..sound },
        Ray { tmin: 2.0, tmax: 1.0, ..sound },
        Ray { tmin: f32::NAN, ..sound },
        Ray { tmax: f32::NAN, ..sound },
        Ray { tmin: f32::NEG_INFINITY, tmax: -0.1, ..sound },
    ];
    for (axis, odd) in (0..3).flat_map(|axis| [f32::NAN, f32::INFINITY, f32::NEG_INFINITY].map(|odd| (axis, odd))) {
        let spoilt = |vector: [f32; 3]| from_fn(|it| if it == axis { odd } else { vector[it] });
        rays.push(Ray { origin: spoilt(sound.origin), ..sound });
        rays.push(Ray { direction: spoilt(sound.direction), ..sound });
    }
    all_miss(rig.device.upload(&Mesh::planet(4).build()?)?, &rays)?;
    let empty = rig.child(&Mesh { vertices: Vec::new(), indices: Vec::new() }.build()?)?;
    let structures = [0, empty.address, rig.top_level(&[])?, rig.top_level(&[plain_instance(IDENTITY, empty)])?];
    structures.into_iter().try_for_each(|structure| all_miss(structure, &[sound]))
}

/// Boxes whose sizes grow steeply make the deepest trees, and a ray from the smallest fills the stack on both levels.
fn deepest_trees(rig: &Rig, _: &mut Rng) -> Result<()> {
    const COUNT: usize = 60;
    let size = |index: usize| 17f32.powi(index as i32 - 30);
    let boxes: Vec<_> =
        (0..COUNT).map(|it| [size(it) / 2.0, -size(it), -size(it), size(it), size(it), size(it)]).collect();
    let records = Records { flags: &[GeometryFlags::default()], of_primitives: None, primitive_offset: 0 };
    let build = |boxes: &[[f32; 6]]| accel::build(&Geometry::Boxes(&[Boxes { boxes, records }]), Motion::NONE);
    // The innermost instance has all the boxes, shrunk, and each other one box.
    let shrunk = |scale: f32| from_fn(|it| IDENTITY[it] * scale);
    let mut instances = vec![plain_instance(shrunk(1.0), rig.child(&build(&boxes)?)?)];
    for one in &boxes[1..] {
        instances.push(plain_instance(IDENTITY, rig.child(&build(&[*one])?)?));
    }
    // The top level takes the deep child for the smallest, as it was before a refit.
    instances[0].child = instances[0]
        .child
        .zip(Header::read(&build(&boxes[..1])?).ok())
        .map(|(child, header)| Child { header, ..child });
    let ray = Ray { policy: 0, ..Ray::new([0.0; 3], [1.0, 0.0, 0.0]) };
    rig.each_answer((rig.top_level(&instances)?, &[[0.0; 4]; COUNT]), &[ray], |_, answer| {
        let mut met: Vec<_> =
            answer.calls.iter().take(answer.hit.calls as usize).map(|it| (it.instance, it.primitive)).collect();
        met.sort_unstable();
        let wanted = (0..COUNT as u32).map(|it| (0, it)).chain((1..COUNT as u32).map(|it| (it, 0)));
        ensure!(met == wanted.collect::<Vec<_>>(), "it meets {met:?}");
        Ok(())
    })
}

fn instruction_is_used(rig: &Rig, random: &mut Rng) -> Result<()> {
    let structure = rig.device.upload(&Mesh::planet(20).build()?)?;
    let rays: Vec<_> = (0..RAYS).map(|_| Ray::new([0.0; 3], narrow(in_ball(random, 1.0)))).collect();
    let count = |index: usize| {
        rig.device.trace(rig.kernels[index].1, structure, &[], &rays)?;
        rig.device.instructions()
    };
    let (best, plain) = (count(0)?, count(1)?);
    let fits = if rig.has_instruction { 3 * best < 2 * plain } else { best == plain };
    ensure!(fits, "the best form takes {best} instructions, and the plain one {plain}");
    Ok(())
}
