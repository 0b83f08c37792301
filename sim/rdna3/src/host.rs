//! What the executor needs of the host's processor.

/// Whether the vectorised code can run. The list matches its `target_feature` attributes.
pub fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt");
    #[cfg(not(target_arch = "x86_64"))]
    false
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
