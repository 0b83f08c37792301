//! The sanitizer's records, from which it tells races and missed barriers.

mod attendance;
mod global;
mod shared;

pub use self::attendance::Attendance;
pub use self::global::{GlobalShadow, Member};
pub use self::shared::{SharedShadow, Toucher};

/// What the sanitizer keeps for one workgroup.
pub struct Records {
    pub lds: SharedShadow,
    pub attendance: Attendance,
    pub member: Member,
}
