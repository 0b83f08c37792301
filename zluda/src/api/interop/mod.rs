//! Interop with graphics: OpenGL's objects, and on Linux Vulkan's memory and semaphores.

#[cfg(unix)]
mod memory;
mod old;
mod opengl;
mod resource;
pub mod semaphore;

pub mod entries {
    #[cfg(unix)]
    pub use super::memory::*;
    pub use super::old::*;
    pub use super::opengl::*;
    pub use super::semaphore::entries::*;
}
