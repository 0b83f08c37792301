//! Whether what the traversal did for one ray fits the hits that brute force found.

use std::collections::HashSet;

use accel::{ray, verdict};
use anyhow::{Context, Result, ensure};
use rays::device::{Answer, Call, MAX_CALLS, Ray};
use rays::vector::{length, map_point, minus};

use crate::brute_force::{Candidate, SPHERE};
use crate::scene::Scene;

pub const IDENTITY: [f32; 12] = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0];
/// Beyond what moving the ray explains.
const ATTRIBUTE_TOLERANCE: f64 = 1e-4;

pub fn judge(scene: &Scene, ray: &Ray, candidates: &[Candidate], answer: &Answer) -> Result<()> {
    let hit = answer.hit;
    ensure!(hit.calls as usize <= MAX_CALLS, "{} calls are more than the test can note", hit.calls);
    let calls = &answer.calls[..hit.calls as usize];
    let find = |instance, primitive| candidates.iter().find(|it| (it.instance, it.primitive) == (instance, primitive));
    let verdict_on = |one: &Candidate| if one.wants_any_hit { ray.verdict(one.primitive) } else { verdict::ACCEPT };
    let is_accepted = |one: &Candidate| verdict_on(one) & verdict::ACCEPT != 0;
    let ends_at_first = ray.flags & ray::TERMINATE_ON_FIRST_HIT != 0;
    let ends_ray = |one: &Candidate| verdict_on(one) & verdict::STOP != 0 || ends_at_first && is_accepted(one);

    let (mut seen, mut has_ended) = (HashSet::new(), ends_at_first && hit.exists != 0);
    for (number, call) in (1..).zip(calls) {
        ensure!(seen.insert((call.instance, call.primitive)), "a hook is called twice: {call:?}");
        let candidate = find(call.instance, call.primitive);
        if call.hook == Call::ANY_HIT {
            let fits = candidate.is_some_and(|it| it.wants_any_hit && is_within(call.t, it.ranges[0], 0.0));
            ensure!(fits, "any-hit gets {call:?} for {candidate:?}");
        }
        let Some(candidate) = candidate else { continue };
        let is_sphere = candidate.kinds[0] == SPHERE;
        ensure!(!is_sphere || call.hook == u32::from(candidate.wants_any_hit), "{call:?} is wrong for {candidate:?}");
        // The intersection hook is told how far the ray still reaches.
        let [near, far] = candidate.ranges[0];
        let is_judged = !is_sphere || candidate.is_sure && far < call.t.into();
        ensure!(!is_judged || !ends_ray(candidate) || number == calls.len(), "the ray goes on after {call:?}");
        has_ended |= ends_ray(candidate) && number == calls.len() && (!is_sphere || near <= call.t.into());
        ensure!(!is_judged || !is_accepted(candidate) || hit.exists != 0 && hit.t <= call.t, "{call:?} is forgotten");
    }

    let is_nearer = |one: &&Candidate| one.is_sure && one.ranges[0][1] < hit.t.into() && !has_ended;
    for one in candidates.iter().filter(is_nearer) {
        ensure!(!is_accepted(one), "it misses {one:?}");
        ensure!(seen.contains(&(one.instance, one.primitive)), "any-hit is not asked about {one:?}");
    }
    if hit.exists == 0 {
        ensure!(hit.t == ray.tmax && hit.instance == u32::MAX, "a miss has a distance or an instance");
        return Ok(());
    }

    let one = find(hit.instance, hit.primitive).context("brute force has no such hit")?;
    let attributes_fit = (0..2).all(|it| is_within(hit.attributes[it], one.ranges[it + 1], ATTRIBUTE_TOLERANCE));
    let fits = is_within(hit.t, one.ranges[0], 0.0) && attributes_fit && one.kinds.contains(&hit.kind);
    ensure!(fits && hit.record == one.record && is_accepted(one), "brute force has {one:?}");
    ensure!(!one.wants_any_hit || seen.contains(&(one.instance, one.primitive)), "any-hit was not asked");
    let instance = scene.instances.as_ref().map(|instances| instances[hit.instance as usize].0);
    let wanted = instance.map_or((u32::MAX, 0, IDENTITY), |it| (it.id, it.record_offset, it.transform));
    ensure!((hit.instance_id, hit.record_offset, answer.object_to_world) == wanted, "the instance is {instance:?}");
    let point = [1.0, 2.0, 3.0];
    let round_trip = map_point(&answer.world_to_object, map_point(&wanted.2, point));
    ensure!(length(minus(round_trip, point)) < 1e-4, "{:?} is not the inverse", answer.world_to_object);
    Ok(())
}

fn is_within(value: f32, [low, high]: [f64; 2], tolerance: f64) -> bool {
    let slack = tolerance + 4.0 * f64::from(f32::EPSILON * value.abs());
    (low - slack..=high + slack).contains(&value.into())
}
