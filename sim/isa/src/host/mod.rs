//! What the executor needs of the host's processor.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod rows;

/// Which instructions of the host to use.
#[derive(Clone, Copy)]
pub struct Cpu {
    has_avx2: bool,
}

impl Cpu {
    pub const PORTABLE: Self = Self { has_avx2: false };
    /// Only for code whose caller has promised such a host.
    pub(crate) const AVX2: Self = Self { has_avx2: true };

    /// The list of features matches the `target_feature` attributes here and in `lanes`.
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
        {
            return Self::AVX2;
        }
        Self::PORTABLE
    }

    #[inline(always)]
    pub fn has_avx2(self) -> bool {
        self.has_avx2
    }

    /// Runs `work`, compiled for this processor as far as it is inlined. It gets `self` as a constant.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce(Self) -> T) -> T {
        #[inline(never)]
        fn portably<T>(work: impl FnOnce(Cpu) -> T) -> T {
            work(Cpu::PORTABLE)
        }

        #[inline(never)]
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt"))]
        unsafe fn with_avx2<T>(work: impl FnOnce(Cpu) -> T) -> T {
            work(Cpu::AVX2)
        }

        // SAFETY: only `detect` sets the flag.
        if self.has_avx2 { unsafe { with_avx2(work) } } else { portably(work) }
    }
}

/// Gives this thread IEEE's default float settings until it is dropped. A program built with
/// `-ffast-math` flushes denormals in all its threads, ours included.
pub struct DefaultFloatMode {
    saved: u32,
}

impl DefaultFloatMode {
    pub fn enter() -> Self {
        Self { saved: swap_mxcsr(0x1f80) }
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        swap_mxcsr(self.saved);
    }
}

#[cfg(target_arch = "x86_64")]
fn swap_mxcsr(new: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: both operands are valid, and `new` is the default or what the thread had before.
    unsafe {
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new, options(nostack));
    }
    old
}

#[cfg(not(target_arch = "x86_64"))]
fn swap_mxcsr(new: u32) -> u32 {
    new
}
