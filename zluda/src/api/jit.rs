//! The options of the JIT compiler and the linker, and their logs. Those that tune NVIDIA's compiler are only checked.

use std::time::Instant;

use crate::prelude::*;

/// The oldest and the newest architecture that a target can name. Bits above them mark its variants.
const TARGETS: std::ops::RangeInclusive<usize> = 30..=129;

/// The places in the program's array of values where results go. They are valid until the call returns.
pub struct Jit {
    info: Log,
    error: Log,
    wall_time: Out<f32>,
    start: Instant,
}

/// The options of a linker, whose places the program keeps valid until it destroys the linker.
pub struct LinkerJit(pub Jit);

// SAFETY: the places outlast the call that gave them, and CUDA lets one thread at a time use a linker.
unsafe impl Send for LinkerJit {}
// SAFETY: as above.
unsafe impl Sync for LinkerJit {}

#[derive(Clone, Copy)]
struct Log {
    buffer: Out<c_char>,
    capacity: usize,
    size: Out<usize>,
}

impl Default for Jit {
    fn default() -> Self {
        let none = Log { buffer: Out::NULL, capacity: 0, size: Out::NULL };
        Self { info: none, error: none, wall_time: Out::NULL, start: Instant::now() }
    }
}

impl Jit {
    pub fn read(count: u32, options: Out<CUjit_option>, values: Out<*mut c_void>) -> Result<Self> {
        let mut jit = Self::default();
        for index in 0..count as usize {
            let (slot, value) = (values.at(index), values.at(index).read()?);
            // SAFETY: it is within the program's argument, and used only where the option says that it is a buffer.
            let (number, buffer) = (value as u32, unsafe { Out::new(value) }.cast());
            match options.at(index).read()? {
                CU_JIT_INFO_LOG_BUFFER => jit.info.buffer = buffer,
                CU_JIT_ERROR_LOG_BUFFER => jit.error.buffer = buffer,
                CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES => {
                    (jit.info.capacity, jit.info.size) = (number as usize, slot.cast())
                }
                CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES => {
                    (jit.error.capacity, jit.error.size) = (number as usize, slot.cast())
                }
                CU_JIT_WALL_TIME => jit.wall_time = slot.cast(),
                CU_JIT_TARGET if !TARGETS.contains(&(number as usize & 0xffff)) => {
                    return Err(CUDA_ERROR_INVALID_IMAGE.into());
                }
                CU_JIT_CACHE_MODE => require(number <= CU_JIT_CACHE_OPTION_CA)?,
                CU_JIT_GLOBAL_SYMBOL_COUNT if number > 0 => {
                    return Err(Error::unsupported("binding a module's symbols to the host's"));
                }
                other => require(other < CU_JIT_NUM_OPTIONS)?,
            }
        }
        Ok(jit)
    }

    /// Puts a failure into the error log, with all of its diagnostics.
    pub fn judge<T>(&self, result: std::result::Result<T, ptx::Error>) -> Result<T> {
        result.map_err(|error| {
            self.finish("", &error.to_string());
            Error::from(&error)
        })
    }

    pub fn succeed(&self, warnings: &[ptx::Diagnostic]) {
        self.finish(&warnings.iter().map(|warning| format!("{warning}\n")).collect::<String>(), "");
    }

    fn finish(&self, info: &str, error: &str) {
        self.info.write(info);
        self.error.write(error);
        self.wall_time.offer(self.start.elapsed().as_secs_f32() * 1000.0);
    }
}

impl Log {
    /// The size is that of the text, or the whole capacity if the text is cut.
    fn write(self, text: &str) {
        self.buffer.offer_text(text, self.capacity);
        self.size.offer(text.len().min(self.capacity));
    }
}
