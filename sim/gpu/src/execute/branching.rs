//! Choices in the forms that hosts predict well.
//!
//! A host learns long sequences of conditional branches, but only short ones of the targets of one indirect jump. A wrong
//! guess costs as much as a step.

/// Computes in a function of its own that is compiled for the host. There, `$cpu` is a constant.
macro_rules! outlined {
    ($cpu:ident, $work:expr) => {
        $cpu.run(
            #[inline(always)]
            |$cpu| $work,
        )
    };
}

/// Makes an indirect call from one of several places, which it chooses by the listed bits of `$site`.
macro_rules! from_site {
    ($site:expr, [$($bit:literal)*], $call:expr) => { from_site!(@ 0, $site, [$($bit)*], $call) };
    (@ $known:expr, $site:expr, [$bit:literal $($more:literal)*], $call:expr) => {
        if $site & $bit == 0 {
            from_site!(@ $known, $site, [$($more)*], $call)
        } else {
            from_site!(@ $known + $bit, $site, [$($more)*], $call)
        }
    };
    (@ $known:expr, $site:expr, [], $call:expr) => {{
        $crate::execute::branching::mark::<{ $known }>();
        $call;
        $crate::execute::branching::mark::<{ $known }>();
    }};
}

/// A `match` that tests its patterns one after the other, and never jumps through a table.
macro_rules! in_turn {
    ($value:expr, { $pattern:pat => $arm:expr $(,)? }) => {
        match $value {
            $pattern => $arm,
        }
    };
    ($value:expr, { $pattern:pat => $arm:expr, $($more:tt)+ }) => {
        if let $pattern = $value {
            $arm
        } else {
            $crate::execute::branching::mark::<0>();
            in_turn!($value, { $($more)+ })
        }
    };
}

/// Keeps the compiler from merging the code around it with any that has another number.
#[inline(always)]
pub fn mark<const NUMBER: u32>() {
    // SAFETY: it has no instruction.
    unsafe { std::arch::asm!("/* {} */", const NUMBER, options(nomem, nostack, preserves_flags)) }
}
