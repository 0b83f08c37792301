//! What each operation means, declared once under one name, whichever processors have it and however they number it.
//!
//! The names are RDNA3's where it has the operation. [`renames`] leads there from the other families' names.

pub mod alu;
mod compare;
mod float;
pub mod halves;
pub mod integer;
pub mod matrix;
pub mod memory;
pub mod packed;
pub mod refused;
pub mod renames;
pub mod scalar;
mod small_float;
pub mod vector;

use std::collections::HashMap;
use std::sync::LazyLock;

use self::memory::MemoryOpcode;
use self::scalar::ScalarOpcode;
use self::vector::VectorOpcode;

pub static MEANINGS: LazyLock<Meanings> = LazyLock::new(|| {
    let mut vector = vector::Operations::default();
    for declare in [
        integer::declare,
        float::declare,
        compare::declare,
        packed::declare,
        small_float::declare,
        vector::declare,
        matrix::declare,
    ] {
        declare(&mut vector);
    }
    Meanings { scalar: scalar::declare(&vector), vector: vector.0, memory: memory::declare() }
});

pub struct Meanings {
    pub scalar: HashMap<String, ScalarOpcode>,
    pub vector: HashMap<String, VectorOpcode>,
    /// Flat, global, scratch and buffer instructions share theirs, under the name without that prefix.
    pub memory: HashMap<String, MemoryOpcode>,
}

fn insert<'a, T>(table: &'a mut HashMap<String, T>, name: &str, operation: T) -> &'a mut T {
    assert!(!table.contains_key(name), "{name} is declared twice");
    table.entry(name.into()).or_insert(operation)
}
