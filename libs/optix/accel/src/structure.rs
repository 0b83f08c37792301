//! Builds and refits whole structures.

use crate::bounds::Bounds;
use crate::error::room_for;
use crate::header::Header;
use crate::input::{Geometry, Motion, Shape};
use crate::layout::{MAX_PRIMITIVES, MAX_SIZE, node, pointer, put_floats, put_words, words};
use crate::tree::{self, Link};
use crate::{Error, leaves};

/// No structure of so many primitives, in all its inputs together, has more bytes.
pub fn max_size(shape: Shape, primitives: u64, keys: u16) -> Result<u64, Error> {
    let size = || {
        let nodes = Header::node_offset(tree::max_nodes(primitives) as usize);
        nodes as u64 + primitives * shape.leaf_size(keys.max(1)) as u64
    };
    (primitives <= MAX_PRIMITIVES).then(size).filter(|size| *size < MAX_SIZE).ok_or(Error::TooLarge { primitives })
}

/// The bytes of a structure, with none to spare.
pub fn build(geometry: &Geometry, motion: Motion) -> Result<Vec<u8>, Error> {
    let (shape, keys, primitives) = (geometry.shape(), motion.keys, leaves::count(geometry, motion)?);
    max_size(shape, primitives as u64, keys)?;
    let boxes = boxes(geometry, motion, primitives)?;
    let nodes = tree::build(&boxes)?;
    let header = Header { shape, keys, primitives, nodes: nodes.len(), bounds: Bounds::EMPTY };
    let mut bytes = room_for(header.size())?;
    bytes.resize(header.size(), 0);
    fill(&mut bytes, header, &nodes, &boxes, geometry, motion)?;
    Ok(bytes)
}

/// Gives a structure other primitives, as many as it has, and keeps how they are grouped. So rays get slower as the
/// primitives move apart. After an error the bytes are unchanged.
pub fn refit(bytes: &mut [u8], geometry: &Geometry, motion: Motion) -> Result<(), Error> {
    let header = Header::read(bytes)?;
    let bytes = bytes.get_mut(..header.size()).ok_or(Error::NotAStructure)?;
    let primitives = leaves::count(geometry, motion)?;
    if (header.shape, header.keys, header.primitives) != (geometry.shape(), motion.keys, primitives) {
        return Err(Error::Changed);
    }
    let mut nodes = room_for(header.nodes)?;
    for index in 0..header.nodes {
        let [a, b, c, d] = words(bytes, Header::node_offset(index)).map(|pointer| link(&header, index, pointer));
        nodes.push([a?, b?, c?, d?]);
    }
    fill(bytes, header, &nodes, &boxes(geometry, motion, primitives)?, geometry, motion)
}

fn boxes(geometry: &Geometry, motion: Motion, primitives: usize) -> Result<Vec<Bounds>, Error> {
    let mut boxes = room_for(primitives)?;
    leaves::each(geometry, motion, |bounds, _| boxes.push(bounds))?;
    Ok(boxes)
}

fn fill(
    bytes: &mut [u8],
    header: Header,
    nodes: &[[Link; 4]],
    boxes: &[Bounds],
    geometry: &Geometry,
    motion: Motion,
) -> Result<(), Error> {
    let mut node_boxes = room_for(nodes.len())?;
    node_boxes.resize(nodes.len(), Bounds::EMPTY);
    for (index, links) in nodes.iter().enumerate().rev() {
        let children = links.map(|link| match link {
            Link::None => Bounds::EMPTY,
            Link::Node(node) => node_boxes[node as usize],
            Link::Leaf(leaf) => boxes[leaf as usize],
        });
        let offset = Header::node_offset(index);
        put_words(bytes, offset, &links.map(|link| pointer_to(&header, link)));
        for (slot, child) in children.iter().enumerate() {
            put_floats(bytes, offset + node::BOXES + slot * node::BOX_SIZE, &child.floats());
        }
        node_boxes[index] = children.into_iter().collect();
    }
    Header { bounds: node_boxes[0], ..header }.write(bytes);
    let mut offset = header.leaf_offset(0);
    leaves::each(geometry, motion, |_, leaf| {
        bytes[offset..offset + leaf.len()].copy_from_slice(leaf);
        offset += leaf.len();
    })
}

fn pointer_to(header: &Header, link: Link) -> u32 {
    match link {
        Link::None => pointer::NONE,
        Link::Node(node) => pointer::new(Header::node_offset(node as usize), pointer::BOXES),
        Link::Leaf(leaf) => pointer::new(header.leaf_offset(leaf as usize), header.shape.leaf_type(header.keys)),
    }
}

/// Undoes [`pointer_to`]. The bytes were in the program's hands, so they may be anything.
fn link(header: &Header, parent: usize, pointer: u32) -> Result<Link, Error> {
    let offset = pointer::offset(pointer);
    let link = match offset.checked_sub(header.leaf_offset(0)) {
        Some(_) if offset >= header.size() => Link::None,
        Some(among_leaves) => Link::Leaf((among_leaves / header.shape.leaf_size(header.keys)) as u32),
        None if offset <= Header::node_offset(parent) => Link::None,
        None => Link::Node(((offset - Header::SIZE) / node::SIZE) as u32),
    };
    if pointer_to(header, link) == pointer { Ok(link) } else { Err(Error::NotAStructure) }
}
