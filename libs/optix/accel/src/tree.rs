//! Groups boxes into a tree with four children to a node, from the top down, by the surface area heuristic.
//!
//! Each box is in one leaf, and no way to a leaf has more than [`MAX_DEPTH`] nodes, whatever the boxes are.

use std::array::from_fn;

use crate::Error;
use crate::bounds::Bounds;
use crate::error::room_for;
use crate::layout::MAX_DEPTH;

const BINS: usize = 16;
/// About as many boxes decide a split as this, or all of a smaller group.
const SAMPLES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    None,
    Node(u32),
    Leaf(u32),
}

/// A node with room to spare has only leaves, and at least two unless it is the root.
pub fn max_nodes(leaves: u64) -> u64 {
    (2 * leaves / 3).max(1)
}

/// The nodes, each before its children.
pub fn build(boxes: &[Bounds]) -> Result<Vec<[Link; 4]>, Error> {
    let mut items = room_for(boxes.len())?;
    items.extend(boxes.iter().zip(0..).map(|(&bounds, leaf)| Item { bounds, centre: bounds.centre(), leaf }));
    let mut nodes = room_for(max_nodes(boxes.len() as u64) as usize)?;
    add_node(&mut items, MAX_DEPTH, &mut nodes);
    Ok(nodes)
}

#[derive(Clone, Copy)]
struct Item {
    bounds: Bounds,
    centre: [f32; 3],
    leaf: u32,
}

/// A range of a node's items that may become one child.
#[derive(Clone, Copy, Default)]
struct Group {
    start: usize,
    length: usize,
    /// The group with the most is split next.
    urgency: f64,
}

/// `levels` counts this node, and suffices for a balanced tree of the items.
fn add_node(items: &mut [Item], levels: u32, nodes: &mut Vec<[Link; 4]>) -> Link {
    let index = nodes.len();
    nodes.push([Link::None; 4]);
    for (slot, group) in groups(items, levels).into_iter().enumerate() {
        nodes[index][slot] = match &mut items[group.start..][..group.length] {
            [] => Link::None,
            [item] => Link::Leaf(item.leaf),
            several => add_node(several, levels - 1, nodes),
        };
    }
    Link::Node(index as u32)
}

fn groups(items: &mut [Item], levels: u32) -> [Group; 4] {
    if items.len() <= 4 {
        return from_fn(|slot| Group {
            start: slot.min(items.len()),
            length: (slot < items.len()).into(),
            urgency: 0.0,
        });
    }
    let must_balance = items.len() as u64 > 1 << (2 * (levels - 1));
    let mut groups = [Group::default(); 4];
    groups[0].length = items.len();
    for free in 1..4 {
        let divisible = (0..free).filter(|slot| groups[*slot].length > 1);
        let Some(slot) = divisible.max_by(|a, b| groups[*a].urgency.total_cmp(&groups[*b].urgency)) else { break };
        let Group { start, length, .. } = groups[slot];
        let part = &mut items[start..][..length];
        let by_area = if must_balance { None } else { split_by_area(part) };
        let (middle, [first, second]) = by_area.unwrap_or_else(|| split_in_halves(part));
        let urgency = |area: f64, length: usize| if must_balance { length as f64 } else { area * length as f64 };
        groups[slot] = Group { start, length: middle, urgency: urgency(first, middle) };
        groups[free] =
            Group { start: start + middle, length: length - middle, urgency: urgency(second, length - middle) };
    }
    groups
}

/// The step between the items that stand for all. It is odd, since meshes repeat themselves in powers of two.
fn step(items: &[Item]) -> usize {
    (items.len() / SAMPLES) | 1
}

fn centres(items: &[Item]) -> Bounds {
    items.iter().step_by(step(items)).map(|item| Bounds::point(item.centre)).collect()
}

/// Orders the items, and returns where the second part starts and about how large the parts' surfaces are.
fn split_in_halves(items: &mut [Item]) -> (usize, [f64; 2]) {
    let (Bounds { min, max }, middle) = (centres(items), items.len() / 2);
    let axis = (0..3).max_by(|a, b| (max[*a] - min[*a]).total_cmp(&(max[*b] - min[*b]))).unwrap_or(0);
    items.select_nth_unstable_by(middle, |a, b| a.centre[axis].total_cmp(&b.centre[axis]));
    let area = |part: &[Item]| part.iter().step_by(step(part)).map(|item| item.bounds).collect::<Bounds>().area();
    (middle, [area(&items[..middle]), area(&items[middle..])])
}

/// As [`split_in_halves`], at the cheapest of some planes. `None` if no plane parts the centres.
fn split_by_area(items: &mut [Item]) -> Option<(usize, [f64; 2])> {
    let (Bounds { min, max }, count) = (centres(items), items.len().min(BINS));
    let scale: [f32; 3] = from_fn(|axis| count as f32 / (max[axis] - min[axis]));
    let bin = |item: &Item, axis: usize| (((item.centre[axis] - min[axis]) * scale[axis]) as usize).min(count - 1);
    let mut bins = [[(Bounds::EMPTY, 0u32); BINS]; 3];
    for item in items.iter().step_by(step(items)) {
        for (axis, bins) in bins.iter_mut().enumerate() {
            let (bounds, members) = &mut bins[bin(item, axis)];
            (*bounds, *members) = (bounds.union(item.bounds), *members + 1);
        }
    }

    let mut best: Option<(f64, usize, usize, [f64; 2])> = None;
    for (axis, bins) in bins.iter().enumerate() {
        let (mut above, mut bounds, mut members) = ([(0.0, 0); BINS], Bounds::EMPTY, 0);
        for plane in (1..count).rev() {
            (bounds, members) = (bounds.union(bins[plane].0), members + bins[plane].1);
            above[plane] = (bounds.area(), members);
        }
        (bounds, members) = (Bounds::EMPTY, 0);
        for plane in 1..count {
            (bounds, members) = (bounds.union(bins[plane - 1].0), members + bins[plane - 1].1);
            let (area, (other_area, others)) = (bounds.area(), above[plane]);
            let cost = area * f64::from(members) + other_area * f64::from(others);
            if members > 0 && others > 0 && best.is_none_or(|(least, ..)| cost < least) {
                best = Some((cost, axis, plane, [area, other_area]));
            }
        }
    }
    let (_, axis, plane, areas) = best?;
    Some((partition(items, |item| bin(item, axis) < plane), areas))
}

/// Moves the chosen items to the front, and counts them. It has no branch that the items decide.
fn partition(items: &mut [Item], is_chosen: impl Fn(&Item) -> bool) -> usize {
    let mut chosen = 0;
    for index in 0..items.len() {
        let step = usize::from(is_chosen(&items[index]));
        items.swap(chosen, index);
        chosen += step;
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depth(nodes: &[[Link; 4]], link: Link, seen: &mut [u32]) -> u32 {
        match link {
            Link::None => 0,
            Link::Leaf(leaf) => {
                seen[leaf as usize] += 1;
                0
            }
            Link::Node(node) => 1 + nodes[node as usize].map(|it| depth(nodes, it, seen)).into_iter().max().unwrap(),
        }
    }

    #[test]
    fn awkward_boxes_keep_the_bounds_on_depth_and_size() {
        let along = |from: f32, to: f32| Bounds { min: [from, 0.0, 0.0], max: [to, 1.0, 1.0] };
        let cube = |side: f32| Bounds { min: [0.0; 3], max: [side; 3] };
        let scenes: [(&str, &dyn Fn(usize) -> Bounds); 6] = [
            ("equal", &|_| cube(1.0)),
            ("empty", &|_| Bounds::EMPTY),
            ("row", &|it| along(it as f32, it as f32 + 1.0)),
            ("pairs", &|it| along((it / 2 * 100 + it % 2) as f32, (it / 2 * 100 + it % 2) as f32)),
            ("doubling", &|it| cube(2f32.powi((it % 250) as i32 - 125))),
            ("huge", &|it| along(f32::MIN / (it % 7 + 1) as f32, f32::MAX / (it % 5 + 1) as f32)),
        ];
        for (name, scene) in scenes {
            for count in (0..40).chain([250, 5000]) {
                let nodes = build(&(0..count).map(scene).collect::<Vec<_>>()).unwrap();
                let mut seen = vec![0; count];
                assert!(depth(&nodes, Link::Node(0), &mut seen) <= MAX_DEPTH, "{name} {count}");
                assert!(seen.iter().all(|times| *times == 1), "{name} {count}");
                assert!(nodes.len() as u64 <= max_nodes(count as u64), "{name} {count}");
            }
        }
    }

    #[test]
    fn a_tree_with_no_levels_to_spare_is_balanced() {
        let item = |leaf| {
            let bounds = Bounds { min: [0.0; 3], max: [1.5f32.powi(leaf as i32); 3] };
            Item { bounds, centre: bounds.centre(), leaf }
        };
        let mut nodes = Vec::new();
        let root = add_node(&mut (0..64).map(item).collect::<Vec<_>>(), 3, &mut nodes);
        assert_eq!(depth(&nodes, root, &mut [0; 64]), 3);
    }
}
