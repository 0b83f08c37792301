//! The kinds of work that a stream can be given. Each is checked when it is made, and has `enqueue(&mut Lane)`.

pub mod copy;
pub mod fill;
pub mod host;
pub mod launch;
pub mod library;
pub mod semaphore;
pub mod value;
