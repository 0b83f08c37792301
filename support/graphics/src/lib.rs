//! The graphics side of interop, behind safe types: the program's OpenGL context, and what Vulkan exports on Linux.
//!
//! Every library is found at run time.

pub mod opengl;
pub mod semaphore;
pub mod vulkan_memory;
