//! The options of the JIT compiler and the linker, and their logs. Those that tune NVIDIA's compiler are only checked.

use std::time::Instant;

use crate::prelude::*;

/// The oldest and the newest architecture that a target can name. Bits above them mark its variants.
const TARGETS: std::ops::RangeInclusive<usize> = 30..=129;

/// The places in the program's array of values where results go. The program keeps them valid until a linker ends.
pub struct Jit {
    info: Log,
    error: Log,
    wall_time: usize,
    start: Instant,
}

#[derive(Clone, Copy, Default)]
struct Log {
    buffer: usize,
    capacity: usize,
    size_slot: usize,
}

impl Default for Jit {
    fn default() -> Self {
        Self { info: Log::default(), error: Log::default(), wall_time: 0, start: Instant::now() }
    }
}

impl Jit {
    pub fn read(count: u32, options: Out<CUjit_option>, values: Out<*mut c_void>) -> Result<Self> {
        let mut jit = Self::default();
        for index in 0..count as usize {
            let (slot, value) = (values.at(index).address() as usize, values.at(index).read()? as usize);
            let number = value as u32;
            match options.at(index).read()? {
                CU_JIT_INFO_LOG_BUFFER => jit.info.buffer = value,
                CU_JIT_ERROR_LOG_BUFFER => jit.error.buffer = value,
                CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES => (jit.info.capacity, jit.info.size_slot) = (number as usize, slot),
                CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES => {
                    (jit.error.capacity, jit.error.size_slot) = (number as usize, slot)
                }
                CU_JIT_WALL_TIME => jit.wall_time = slot,
                CU_JIT_TARGET if !TARGETS.contains(&(value & 0xffff)) => {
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
        // SAFETY: the slot is null or in the program's array.
        unsafe { Out::new(self.wall_time as *const f32) }.offer(self.start.elapsed().as_secs_f32() * 1000.0);
    }
}

impl Log {
    /// The size is that of the text, or the whole capacity if the text is cut.
    fn write(self, text: &str) {
        // SAFETY: both are null or the program's.
        let (buffer, size) =
            unsafe { (Out::new(self.buffer as *const c_char), Out::new(self.size_slot as *const usize)) };
        buffer.offer_text(text, self.capacity);
        size.offer(text.len().min(self.capacity));
    }
}
