//! The PTX of the traversal. In its files, a name after `$` stands for a number of [`constants`].

use crate::layout::{HEADER_SIZE, MAX_DEPTH, flag, instance, kind, leaf, node, pointer, ray, verdict};

/// The `.extern` declarations of the traversal's functions.
pub const DECLARATIONS: &str = include_str!("declarations.ptx");

/// The pragma lets a pipeline whose programs all flush subnormals have the hardware do that.
const START: &str = ".version 8.0\n.target sm_50\n.address_size 64\n.pragma \"zluda_may_flush\";\n";

/// Each function is defined before those that call it.
const FILES: [&str; 5] = [
    include_str!("records.ptx"),
    include_str!("nodes.ptx"),
    include_str!("curves.ptx"),
    include_str!("keyed.ptx"),
    include_str!("trace.ptx"),
];

/// What the traversal is made for. Rays pass through primitives that it leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub form: Form,
    pub curves: bool,
    pub moving_triangles: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// AMD's ray-tracing instruction, if the GPU that the text is compiled for has it.
    Best,
    /// Ordinary instructions on every GPU.
    Plain,
}

/// A whole unit of PTX. The crate's page has its contract.
pub fn traversal(options: Options) -> String {
    let mut constants = constants(options);
    // No name is replaced while it is the start of another.
    constants.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    let text = format!("{START}\n{}", FILES.join("\n"));
    constants.iter().fold(text, |text, (name, value)| text.replace(&format!("${name}"), &value.to_string()))
}

fn constants(options: Options) -> Vec<(&'static str, u32)> {
    vec![
        ("MAY_USE_HARDWARE", (options.form == Form::Best).into()),
        ("HAS_CURVES", options.curves.into()),
        ("HAS_MOVING_TRIANGLES", options.moving_triangles.into()),
        // On both levels, three siblings wait for each node. Below each level lies a mark.
        ("STACK_SIZE", 4 * 2 * (3 * MAX_DEPTH + 1)),
        ("ROOT", pointer::new(HEADER_SIZE, pointer::BOXES)),
        ("NONE", pointer::NONE),
        // Pointers into the header, where no node is.
        ("LEAVE", pointer::new(0, pointer::INSTANCE)),
        ("DONE", pointer::new(0, pointer::OTHER)),
        ("TYPE_BOXES", pointer::BOXES),
        ("TYPE_INSTANCE", pointer::INSTANCE),
        ("NODE_BOXES", node::BOXES as u32),
        ("LEAF_SIZE", leaf::SIZE as u32),
        ("LEAF_TIMING", leaf::TIMING as u32),
        ("LEAF_LIFETIME", leaf::LIFETIME as u32),
        ("LEAF_PRIMITIVE", leaf::PRIMITIVE as u32),
        ("LEAF_FLAGS", leaf::FLAGS as u32),
        ("KIND_SHIFT", leaf::KIND_SHIFT),
        ("KEY_SIZE", leaf::KEY_SIZE as u32),
        ("WORLD_TO_OBJECT", instance::WORLD_TO_OBJECT as u32),
        ("OBJECT_TO_WORLD", instance::OBJECT_TO_WORLD as u32),
        ("INSTANCE_CHILD", instance::CHILD as u32),
        ("INSTANCE_ID", instance::ID as u32),
        ("DISABLE_ANY_HIT", ray::DISABLE_ANY_HIT),
        ("ENFORCE_ANY_HIT", ray::ENFORCE_ANY_HIT),
        ("TERMINATE_ON_FIRST_HIT", ray::TERMINATE_ON_FIRST_HIT),
        ("CULL_BACK_FACES", ray::CULL_BACK_FACES),
        ("CULL_FRONT_FACES", ray::CULL_FRONT_FACES),
        ("DISABLE_CULLING", flag::DISABLE_CULLING),
        ("FLIP_FACING", flag::FLIP_FACING),
        ("LINEAR_CURVE", kind::LINEAR_CURVE),
        ("FRONT_FACE", kind::FRONT_FACE),
        ("BACK_FACE", kind::BACK_FACE),
        ("ACCEPT", verdict::ACCEPT),
        ("STOP", verdict::STOP),
    ]
}
