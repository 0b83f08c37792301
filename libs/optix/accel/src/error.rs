//! What can be wrong with the input of a build.

use crate::layout::MAX_PRIMITIVES;

/// Inputs, primitives and instances count from 0, without any offset.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("primitive {primitive} of build input {input} has a coordinate or a radius that is NaN or infinite")]
    NotFinite { input: usize, primitive: usize },
    #[error("segment {primitive} of build input {input} has a negative radius")]
    NegativeRadius { input: usize, primitive: usize },
    #[error("primitive {primitive} of build input {input} uses vertex {vertex}, and there are {vertices}")]
    NoSuchVertex { input: usize, primitive: usize, vertex: u64, vertices: usize },
    #[error("primitive {primitive} of build input {input} uses SBT record {record}, and there are {records}")]
    NoSuchRecord { input: usize, primitive: usize, record: u32, records: usize },
    #[error("build input {input} has {found} {what}, which does not fit its other counts")]
    WrongCount { input: usize, what: &'static str, found: usize },
    #[error("motion needs at least one key and a time that ends after it begins, and instances have none")]
    BadMotion,
    #[error("the transform of instance {instance} has an element that is NaN or infinite")]
    BadTransform { instance: usize },
    #[error("instance {instance} refers to other instances, and only one level of them is supported")]
    NestedInstances { instance: usize },
    #[error("instance {instance} refers to a structure at {address:#x}, which is not aligned")]
    Misaligned { instance: usize, address: u64 },
    #[error("{primitives} primitives are too many: a structure holds {MAX_PRIMITIVES}, in at most 32 GiB")]
    TooLarge { primitives: u64 },
    #[error("the host has no {bytes} bytes of memory for the build")]
    OutOfMemory { bytes: usize },
    #[error("the memory does not hold an acceleration structure")]
    NotAStructure,
    #[error("an update must keep the kind of primitives, their number, and the number of motion keys")]
    Changed,
}

/// An empty vector that takes `count` elements without growing, or an error where `Vec` would abort.
pub(crate) fn room_for<T>(count: usize) -> Result<Vec<T>, Error> {
    let mut room = Vec::new();
    room.try_reserve_exact(count).map_err(|_| Error::OutOfMemory { bytes: count.saturating_mul(size_of::<T>()) })?;
    Ok(room)
}
