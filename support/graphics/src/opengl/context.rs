//! Finds the current context, of EGL, GLX or Windows, and its functions.

#![allow(non_snake_case, reason = "OpenGL's names")]

use std::ffi::{CStr, c_char, c_void};

use libloading::Library;

/// A way of making contexts.
pub(super) struct WindowSystem {
    libraries: &'static [&'static str],
    /// The start of its functions' names.
    pub prefix: &'static str,
}

#[cfg(unix)]
const SYSTEMS: &[WindowSystem] = &[
    WindowSystem { libraries: &["libEGL.so.1"], prefix: "egl" },
    WindowSystem { libraries: &["libGLX.so.0", "libGL.so.1"], prefix: "glX" },
];
#[cfg(windows)]
const SYSTEMS: &[WindowSystem] = &[WindowSystem { libraries: &["opengl32.dll"], prefix: "wgl" }];

const MAJOR_VERSION: u32 = 0x821b;
const MINOR_VERSION: u32 = 0x821c;

/// The context that is current on this thread. It is good until the program makes another current.
pub struct Gl {
    pub(super) api: Api,
    #[cfg_attr(windows, allow(dead_code, reason = "only Mesa's interop needs it"))]
    pub(super) binding: Binding,
}

pub(super) struct Binding {
    pub system: &'static WindowSystem,
    library: Library,
    /// As a pointer it also keeps this on its thread.
    #[cfg_attr(windows, allow(dead_code, reason = "only Mesa's interop reads it"))]
    pub context: *mut c_void,
}

#[derive(Debug, PartialEq)]
pub enum Problem {
    NoContext,
    /// Before OpenGL 4.5 an object has to be bound to be read.
    TooOld,
}

macro_rules! api {
    ($($name:ident($($type:ty),*) $(-> $result:ty)?;)*) => {
        pub(super) struct Api {
            $(pub $name: unsafe extern "system" fn($($type),*) $(-> $result)?,)*
        }

        impl Api {
            fn of(binding: &Binding) -> Option<Self> {
                // SAFETY: these are OpenGL's signatures.
                Some(unsafe { Self { $($name: binding.function(stringify!($name))?,)* } })
            }
        }
    };
}

api! {
    glFinish();
    glGetIntegerv(u32, &mut i32);
    glPixelStorei(u32, i32);
    glBindBuffer(u32, u32);
    glIsBuffer(u32) -> u8;
    glIsTexture(u32) -> u8;
    glIsRenderbuffer(u32) -> u8;
    glCreateBuffers(i32, &mut u32);
    glDeleteBuffers(i32, &u32);
    glNamedBufferStorage(u32, usize, *const c_void, u32);
    glCopyNamedBufferSubData(u32, u32, usize, usize, usize);
    glGetNamedBufferParameteri64v(u32, u32, &mut i64);
    glGetNamedBufferSubData(u32, usize, usize, *mut c_void);
    glCreateTextures(u32, i32, &mut u32);
    glDeleteTextures(i32, &u32);
    glTextureStorage2D(u32, i32, u32, i32, i32);
    glGetTextureLevelParameteriv(u32, i32, u32, &mut i32);
    glGetNamedRenderbufferParameteriv(u32, u32, &mut i32);
    glGetTextureImage(u32, i32, u32, u32, i32, *mut c_void);
    glTextureSubImage2D(u32, i32, i32, i32, i32, i32, u32, u32, *const c_void);
    glTextureSubImage3D(u32, i32, i32, i32, i32, i32, i32, i32, u32, u32, *const c_void);
    glCopyImageSubData(u32, u32, i32, i32, i32, i32, u32, u32, i32, i32, i32, i32, i32, i32, i32);
}

impl Binding {
    /// Only a library that the program has loaded can have a context.
    fn of(system: &'static WindowSystem) -> Option<Self> {
        let library = system.libraries.iter().find_map(|name| platform::resident_library(name))?;
        let binding = Self { system, library, context: std::ptr::null_mut() };
        let context = binding.current("Context")?;
        Some(Self { context, ..binding })
    }

    pub fn current(&self, what: &str) -> Option<*mut c_void> {
        type Get = unsafe extern "system" fn() -> *mut c_void;
        // SAFETY: that is the signature of each such function.
        let object = unsafe { self.library.get::<Get>(format!("{}GetCurrent{what}", self.system.prefix)).ok()?() };
        (!object.is_null()).then_some(object)
    }

    /// # Safety
    /// `F` is the type of a pointer to that function.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Option<F> {
        type Find = unsafe extern "system" fn(*const c_char) -> Option<unsafe extern "system" fn()>;
        let terminated = format!("{name}\0");
        let terminated = CStr::from_bytes_with_nul(terminated.as_bytes()).ok()?;
        // SAFETY: that is the signature of each such function, and the rest is the caller's contract.
        unsafe {
            let find = self.library.get::<Find>(format!("{}GetProcAddress", self.system.prefix)).ok()?;
            // Windows has the oldest functions only as exports.
            let found = find(terminated.as_ptr()).map(|function| std::mem::transmute_copy(&function));
            found.or_else(|| self.library.get::<F>(name).ok().map(|function| *function))
        }
    }
}

impl Gl {
    pub fn current() -> Result<Self, Problem> {
        let binding = SYSTEMS.iter().find_map(Binding::of).ok_or(Problem::NoContext)?;
        let gl = Self { api: Api::of(&binding).ok_or(Problem::TooOld)?, binding };
        if [MAJOR_VERSION, MINOR_VERSION].map(|name| gl.integer(name)) >= [4, 5] {
            Ok(gl)
        } else {
            Err(Problem::TooOld)
        }
    }

    pub(super) fn integer(&self, name: u32) -> i32 {
        let mut value = 0;
        // SAFETY: the context is current, and each name that we ask for has one number.
        unsafe { (self.api.glGetIntegerv)(name, &mut value) };
        value
    }
}
