//! The unit of PTX that defines the intrinsics and the kernel. In its files a capital name after `$` stands for a value.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use accel::{ray, verdict};
use parser::ast::{Item, Linkage};

use super::program::Role;
use super::text::{start_of, without_comments};
use crate::types::SBT_HEADER_SIZE;

pub const PREFIX: &str = "_optix_";
pub const MOST_PAYLOAD_WORDS: u32 = 32;
/// The threads of a block. No program can tell, and a small one leaves each thread many registers.
pub const BLOCK: u32 = 64;

const DISABLE_CLOSEST_HIT: u32 = 8;
/// A verdict that ends a program, with none of the traversal's bits.
const IGNORE: u32 = 4;

const FILES: [&str; 4] =
    [include_str!("state.ptx"), include_str!("accessors.ptx"), include_str!("tracing.ptx"), include_str!("kernel.ptx")];

/// What the unit is made for.
#[derive(Default)]
pub struct Settings {
    pub payload_words: u32,
    pub max_trace_depth: u32,
    pub has_any_hit: bool,
    pub has_vectors: bool,
}

/// The unit, without its dispatchers and without comments.
pub fn definitions(settings: &Settings) -> String {
    let words = settings.payload_words.max(1);
    let mut text = format!(".version 8.0\n.target sm_50\n.address_size 64\n{}", accel::DECLARATIONS);
    for line in without_comments(FILES.join("\n").as_bytes()).lines() {
        let count = if line.contains('#') { words } else { 1 };
        text.extend((0..count).map(|word| line.trim_end().replace('#', &word.to_string()) + "\n"));
    }
    if settings.has_vectors {
        text += &without_comments(super::vectors::definitions().as_bytes());
    }
    let list =
        |start: &str| (0..MOST_PAYLOAD_WORDS).map(|word| format!("{start}{word}")).collect::<Vec<_>>().join(", ");
    let lists = [
        ("$RESULTS", list(".reg .b32 result")),
        ("$WORDS", list(".reg .b32 word")),
        ("$NAMES_OF_RESULTS", list("result")),
        ("$NAMES_OF_WORDS", list("word")),
    ];
    let numbers = [
        ("$PAYLOAD_WORDS", words),
        ("$MAX_TRACE_DEPTH", settings.max_trace_depth),
        ("$HAS_ANY_HIT", settings.has_any_hit.into()),
        ("$BLOCK", BLOCK),
        ("$HEADER_SIZE", SBT_HEADER_SIZE),
        ("$ACCEPT", verdict::ACCEPT),
        ("$STOP", verdict::STOP),
        ("$IGNORE", IGNORE),
        ("$TERMINATE_ON_FIRST_HIT", ray::TERMINATE_ON_FIRST_HIT),
        ("$ALL_RAY_FLAGS", 2 * ray::CULL_FRONT_FACES - 1),
        ("$DISABLE_CLOSEST_HIT", DISABLE_CLOSEST_HIT),
    ];
    let values = lists.into_iter().chain(numbers.map(|(name, number)| (name, number.to_string())));
    values.fold(text, |text, (name, value)| text.replace(name, &value))
}

/// The functions that a module may call.
#[derive(Default)]
struct Interface {
    names: BTreeSet<String>,
    declarations: String,
    /// Those for cooperative vectors, which few modules use.
    vector_declarations: String,
}

static INTERFACE: LazyLock<Interface> = LazyLock::new(|| {
    let text = definitions(&Settings { has_vectors: true, ..Settings::default() });
    let mut interface = Interface::default();
    for item in parser::parse_module(&text).items {
        if let Item::Function(function) = item
            && let (Linkage::Visible, Some(body)) = (function.linkage, function.body)
            && [PREFIX, super::PREFIX].iter().any(|prefix| function.name.starts_with(prefix))
        {
            let header = &text[start_of(".func", &text, function.at)..body.start - 1];
            let is_for_vectors = super::vectors::has(function.name.trim_start_matches(PREFIX));
            *(if is_for_vectors { &mut interface.vector_declarations } else { &mut interface.declarations }) +=
                &format!(".extern {};\n", header.trim_end().replace(super::threading::PREFIX, "%"));
            interface.names.insert(function.name.to_owned());
        }
    }
    interface
});

pub fn declarations(has_vectors: bool) -> String {
    [INTERFACE.declarations.as_str(), if has_vectors { &INTERFACE.vector_declarations } else { "" }].concat()
}

pub fn exists(name: &str) -> bool {
    INTERFACE.names.contains(name)
}

/// Whether a program has what an intrinsic is about.
pub fn is_allowed(name: &str, role: Role) -> bool {
    use Role::*;
    let name = name.trim_start_matches(PREFIX);
    let is = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    match () {
        () if is(&["get_launch_", "get_sbt_", "call_"]) || super::vectors::has(name) => true,
        () if is(&["trace_", "hitobject_"]) => !matches!(role, AnyHit | Intersection),
        () if is(&["ignore_", "terminate_"]) => role == AnyHit,
        () if is(&["report_"]) => role == Intersection,
        () if is(&["get_object_ray_"]) => matches!(role, AnyHit | Intersection),
        () if is(&["get_payload", "set_payload", "get_ray_"]) => !matches!(role, RayGeneration | DirectCallable),
        () if is(&["get_instance_id_from_handle"]) => true,
        () => matches!(role, ClosestHit | AnyHit | Intersection),
    }
}
