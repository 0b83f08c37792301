//! Acceleration structures for ray tracing, and the PTX that walks them. See `docs/internals/rays.md`.
//!
//! [`build`] turns slices into bytes, which work at any device address that is a multiple of [`ALIGNMENT`]. That address
//! is the structure's handle, and compaction is a copy. [`max_size`] bounds their length, and [`refit`] moves the
//! primitives. A structure holds one kind of primitive, or instances of such structures.
//!
//! # The traversal
//!
//! [`traversal()`] gives a unit of PTX to link into a kernel, and [`DECLARATIONS`] declares its functions for the other
//! units. All parameters and results are `.reg`. Addresses are `.b64`; origins, directions, distances, times and matrix
//! elements are `.f32`; the rest is `.b32`.
//!
//! ```text
//! (t, kind, a0, a1, leaf, instance)  __accel_trace(structure, ox, oy, oz, dx, dy, dz, tmin, tmax, time, mask, flags)
//! (primitive, record)                __accel_primitive(leaf)
//! (id, index, record_offset)         __accel_instance(instance)
//! (m0, ..., m11)                     __accel_object_to_world(instance)
//! (m0, ..., m11)                     __accel_world_to_object(instance)
//! ```
//!
//! - `__accel_trace` finds the nearest hit with `tmin < t <= tmax`. After a miss `leaf` is 0 and `t` is `tmax`. A
//!   `structure` of 0 and a ray that is not finite both miss. Nothing behind the origin is found.
//! - `flags` are those of [`ray`], and other bits are ignored. The low 8 bits of `mask` select instances.
//! - `kind` is one of [`kind`], or the intersection hook's. `a0` and `a1` hold the bits of a triangle's barycentrics,
//!   which weigh its second and third vertex. For a curve `a0` has the parameter within the segment: that of the
//!   sphere that is hit for a linear one, and that of the point abreast of the hit for a cubic one.
//! - `primitive` includes its input's offset. `record` counts through the [`Records`] of all the structure's inputs.
//! - `instance` is 0 outside any instance. That has an id and an index of all ones, no offset, and the identity as its
//!   matrices, which are three rows of four.
//!
//! Another unit must define these two hooks as `.visible`. They get the ray in the object's space, and may not trace.
//!
//! ```text
//! (verdict)                   __accel_any_hit(leaf, instance, ox, oy, oz, dx, dy, dz, t, kind, a0, a1)
//! (verdict, t, kind, a0, a1)  __accel_intersect(leaf, instance, ox, oy, oz, dx, dy, dz, tmax, wants_any_hit)
//! ```
//!
//! - `__accel_any_hit` judges a hit on a triangle or a curve, unless flags disable it. The ray's flags overrule the
//!   instance's, and those the geometry's.
//! - `__accel_intersect` tests a custom primitive against the ray up to `tmax`, the nearest hit so far. It judges its own
//!   hits, with any-hit if `wants_any_hit` is 1. Its other results count only if it accepts.
//! - A `verdict` is a sum of the bits in [`verdict`]. One ray calls a hook at most once for a primitive of an instance.

#![forbid(unsafe_code)]

mod bounds;
mod curve;
mod error;
mod header;
mod input;
mod layout;
mod leaves;
mod structure;
mod transform;
mod traversal;
mod tree;

pub use error::Error;
pub use header::Header;
pub use input::{
    AnyHit, Basis, Boxes, Child, Curves, Geometry, GeometryFlags, Instance, InstanceFlags, Motion, Records, Shape,
    Triangles,
};
pub use layout::{ALIGNMENT, MAX_PRIMITIVES, kind, ray, verdict};
pub use structure::{build, max_size, refit};
pub use traversal::{DECLARATIONS, Form, Options, traversal};
