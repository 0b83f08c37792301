//! Every hit of a ray in a scene, found in f64 by trying each primitive. It shares no code with the traversal.
//!
//! Floats cannot decide a ray that grazes. So each ray is also tried from six origins close by: a hit is *sure* if all
//! seven have it, and its distance and attributes may be anywhere between theirs.

use std::array::from_fn;

use accel::{AnyHit, Basis, Instance, InstanceFlags, Motion, kind, ray};
use rays::device::Ray;
use rays::vector::{Vector, along, cross, dot, length, minus, unmap_direction, unmap_point, wide};

use crate::scene::{Kind, Object, Part, Scene};

/// How far the other origins lie, as a share of the ray's distance from the object's origin, plus one.
const JITTER: f64 = 2e-6;
/// How many spheres along a curve's segment are tried.
const SAMPLES: i32 = 256;
pub const SPHERE: u32 = 7;

#[derive(Debug)]
pub struct Candidate {
    /// All ones outside any instance.
    pub instance: u32,
    pub primitive: u32,
    pub record: u32,
    pub kinds: Vec<u32>,
    pub is_sure: bool,
    /// Whether it lies inside its curve from every origin, and so is no hit on the surface.
    pub is_buried: bool,
    pub wants_any_hit: bool,
    /// The least and the greatest of t, and of each attribute.
    pub ranges: [[f64; 2]; 3],
}

struct Crossing {
    /// t and the attributes.
    values: [f64; 3],
    kind: u32,
    /// A curve that bends more tightly than its radius has folds inside it. They are no surface, but may be reported.
    is_buried: bool,
}

#[derive(Clone, Copy)]
struct Line {
    origin: Vector,
    direction: Vector,
}

pub fn candidates(scene: &Scene, ray: &Ray) -> Vec<Candidate> {
    let line = Line { origin: wide(ray.origin), direction: wide(ray.direction) };
    let Some(instances) = &scene.instances else {
        return in_object(&scene.objects[0], u32::MAX, InstanceFlags::default(), line, ray);
    };
    let in_instance = |(index, (instance, object)): (u32, &(Instance, Option<usize>))| {
        let object = object.filter(|_| u32::from(instance.mask) & ray.mask != 0)?;
        let origin = unmap_point(&instance.transform, line.origin);
        let line = Line { origin, direction: unmap_direction(&instance.transform, line.direction) };
        length(origin).is_finite().then(|| in_object(&scene.objects[object], index, instance.flags, line, ray))
    };
    (0..).zip(instances).filter_map(in_instance).flatten().collect()
}

fn in_object(object: &Object, instance: u32, outer: InstanceFlags, line: Line, ray: &Ray) -> Vec<Candidate> {
    let (mut found, mut first_record) = (Vec::new(), 0);
    if object.motion.vanishes && !(object.motion.begin..=object.motion.end).contains(&ray.time) {
        return found;
    }
    let jitter = JITTER * (1.0 + length(line.origin) + length(wide(ray.origin)));
    let lines: [Line; 7] = from_fn(|index| {
        let shift = from_fn(|axis| f64::from(axis == index / 2) * [-1.0, 1.0][index % 2]);
        Line { origin: along(line.origin, jitter, shift), ..line }
    });
    for part in &object.parts {
        for (primitive, (indices, &record)) in (part.offset..).zip(part.indices.iter().zip(&part.records)) {
            let flags = part.flags[record as usize];
            let culled = match ray.flags & (ray::CULL_BACK_FACES | ray::CULL_FRONT_FACES) {
                _ if flags.disables_culling || outer.disables_culling => None,
                ray::CULL_BACK_FACES => Some(kind::BACK_FACE),
                ray::CULL_FRONT_FACES => Some(kind::FRONT_FACE),
                _ => None,
            };
            let point = |index: u32| point_at(part, object.motion, index as usize, ray.time);
            let crossings = lines.iter().filter_map(|&line| {
                let is_in_reach = |crossing: &Crossing| {
                    f64::from(ray.tmin) < crossing.values[0] && crossing.values[0] <= ray.tmax.into()
                };
                let all = match object.kind {
                    Kind::Triangles => {
                        Vec::from_iter(triangle(indices.map(|it| point(it).0), outer.flips_facing, line))
                    }
                    Kind::Spheres => Vec::from_iter(sphere(point(indices[0]), line)),
                    Kind::Curves(basis) => curve(basis, |it| point(indices[0] + it), line),
                };
                let allowed = all.into_iter().filter(is_in_reach).filter(|crossing| Some(crossing.kind) != culled);
                allowed.min_by(|a, b| a.values[0].total_cmp(&b.values[0]))
            });
            let crossings: Vec<_> = crossings.collect();
            let range = |index| {
                let values = crossings.iter().map(|crossing| crossing.values[index]);
                let [low, high] =
                    values.fold([f64::MAX, f64::MIN], |[low, high], value: f64| [low.min(value), high.max(value)]);
                // The values go on changing up to the outline, which lies between the origins that hit and the others.
                let beyond = if crossings.len() < lines.len() { high - low } else { 0.0 };
                [low - beyond, high + beyond]
            };
            found.extend((!crossings.is_empty()).then(|| Candidate {
                instance,
                primitive,
                record: first_record + record,
                kinds: crossings.iter().map(|crossing| crossing.kind).collect(),
                is_sure: crossings.iter().filter(|crossing| !crossing.is_buried).count() == lines.len(),
                is_buried: crossings.iter().all(|crossing| crossing.is_buried),
                wants_any_hit: match outer.any_hit {
                    _ if ray.flags & ray::DISABLE_ANY_HIT != 0 => false,
                    _ if ray.flags & ray::ENFORCE_ANY_HIT != 0 => true,
                    AnyHit::AsGeometry => !flags.disables_any_hit,
                    other => other == AnyHit::Enforced,
                },
                ranges: from_fn(range),
            }));
        }
        first_record += part.flags.len() as u32;
    }
    found
}

/// A vertex and its radius at some time.
fn point_at(part: &Part, motion: Motion, index: usize, time: f32) -> (Vector, f64) {
    let stride = part.vertices.len() / usize::from(motion.keys);
    let at_key = |key: usize| (wide(part.vertices[key * stride + index]), f64::from(part.radii[key * stride + index]));
    if motion.keys == 1 {
        return at_key(0);
    }
    let progress = (f64::from(time) - f64::from(motion.begin)) / f64::from(motion.end - motion.begin);
    let place = progress.clamp(0.0, 1.0) * f64::from(motion.keys - 1);
    blend((0..motion.keys).map(|key| ((1.0 - (place - f64::from(key)).abs()).max(0.0), at_key(key.into()))))
}

fn blend(terms: impl Iterator<Item = (f64, (Vector, f64))>) -> (Vector, f64) {
    terms.fold(([0.0; 3], 0.0), |sum, (weight, term)| (along(sum.0, weight, term.0), sum.1 + weight * term.1))
}

fn triangle([a, b, c]: [Vector; 3], flips: bool, Line { origin, direction }: Line) -> Option<Crossing> {
    let normal = cross(minus(b, a), minus(c, a));
    let t = dot(minus(a, origin), normal) / dot(direction, normal);
    let point = along(origin, t, direction);
    let share = |p, q| dot(cross(minus(p, point), minus(q, point)), normal) / dot(normal, normal);
    let (u, v) = (share(c, a), share(a, b));
    let kind = if (dot(direction, normal) < 0.0) != flips { kind::FRONT_FACE } else { kind::BACK_FACE };
    (u >= 0.0 && v >= 0.0 && u + v <= 1.0).then_some(Crossing { values: [t, u, v], kind, is_buried: false })
}

/// Infinite if the line passes by.
fn entry((centre, radius): (Vector, f64), Line { origin, direction }: Line) -> f64 {
    let offset = minus(origin, centre);
    let (a, b, c) = (dot(direction, direction), dot(offset, direction), dot(offset, offset) - radius * radius);
    if b * b >= a * c { (-b - (b * b - a * c).sqrt()) / a } else { f64::INFINITY }
}

fn sphere(ball: (Vector, f64), line: Line) -> Option<Crossing> {
    let t = entry(ball, line);
    let [x, y, _] = along(line.origin, t, line.direction);
    t.is_finite().then_some(Crossing { values: [t, x, y], kind: SPHERE, is_buried: false })
}

fn weights(basis: Basis, u: f64) -> [f64; 4] {
    let v = 1.0 - u;
    let spline = |near: f64| (3.0 * near.powi(3) - 6.0 * near.powi(2) + 4.0) / 6.0;
    let through = |near: f64| (3.0 * near.powi(3) - 5.0 * near.powi(2) + 2.0) / 2.0;
    match basis {
        Basis::Linear => [v, u, 0.0, 0.0],
        Basis::CubicBSpline => [v.powi(3) / 6.0, spline(u), spline(v), u.powi(3) / 6.0],
        Basis::CatmullRom => [-u * v * v / 2.0, through(u), through(v), -u * u * v / 2.0],
    }
}

/// Where the line enters a sphere of the segment sooner than the spheres beside it.
fn curve(basis: Basis, point: impl Fn(u32) -> (Vector, f64), line: Line) -> Vec<Crossing> {
    let is_linear = basis == Basis::Linear;
    let points: [_; 4] = from_fn(|index| point(if is_linear { index.min(1) } else { index } as u32));
    let ball = |u: f64| blend(weights(basis, u).into_iter().zip(points));
    // Most lines pass far from each sixteenth of the segment.
    let ends: [_; 17] = from_fn(|index| ball(index as f64 / 16.0));
    let around = |two: &[(Vector, f64)]| {
        (two[0].0, 1.5 * (length(minus(two[0].0, two[1].0)) + two[0].1.abs().max(two[1].1.abs())))
    };
    if ends.windows(2).all(|two| entry(around(two), line).is_infinite()) {
        return Vec::new();
    }
    // The entry, or for a sphere that is passed by, something greater that falls as the line comes closer.
    let depth = |u: f64| match (ball(u), entry(ball(u), line)) {
        _ if is_linear && !(0.0..=1.0).contains(&u) => (true, f64::INFINITY),
        (_, t) if t.is_finite() => (false, t),
        ((centre, radius), _) => {
            (true, length(cross(minus(centre, line.origin), line.direction)) / length(line.direction) - radius.abs())
        }
    };
    let step = 1.0 / f64::from(SAMPLES);
    let samples: Vec<_> = (-2..=SAMPLES + 2).map(|it| f64::from(it) * step).map(|u| (u, depth(u))).collect();
    let dips = samples.windows(3).filter(|three| three[1].1 <= three[0].1 && three[1].1 < three[2].1);
    let refined = dips.map(|three| {
        let better = |u: f64, gap: f64| {
            [u - gap, u + gap].into_iter().fold(u, |best, it| if depth(it) < depth(best) { it } else { best })
        };
        (1..22).fold(three[1].0, |u, halvings| better(u, step / f64::from(1 << halvings)))
    });
    let crossing = |u: f64| {
        let (t, tangent) = (depth(u).1, minus(ball(u + 1e-6).0, ball(u - 1e-6).0));
        let hit = along(line.origin, t, line.direction);
        // A cubic curve reports where its tangent at u comes closest to the hit.
        let abreast = (u + 2e-6 * dot(minus(hit, ball(u).0), tangent) / dot(tangent, tangent)).clamp(0.0, 1.0);
        let (parameter, kind) = if is_linear { (u, kind::LINEAR_CURVE) } else { (abreast, kind::CUBIC_CURVE) };
        let mut balls = (0..=SAMPLES).map(|it| ball(f64::from(it) * step));
        let is_buried = balls.any(|(centre, radius)| length(minus(hit, centre)) < radius.abs() - 1e-9);
        Crossing { values: [t, parameter, 0.0], kind, is_buried }
    };
    refined.filter(|u| (0.0..=1.0).contains(u) && !depth(*u).0).map(crossing).collect()
}
