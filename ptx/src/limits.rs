//! The largest inputs that are accepted. Each is checked before anything of that size is allocated.

/// The bytes of one unit.
pub const UNIT_SIZE: usize = 1 << 30;
/// The registers of one declaration, as in `%r<100>`. Only those that are used cost anything.
pub const REGISTER_RANGE: u64 = 1 << 24;
/// The bytes of a `.global` or `.const` variable, and of all of them together.
pub const GLOBAL_SIZE: u64 = 1 << 40;
/// The bytes of a `.local` or `.shared` variable.
pub const LOCAL_SIZE: u64 = 512 << 10;
/// The bytes of a `.param` variable, and of all the parameters of a kernel.
pub const PARAMETER_SIZE: u64 = 32 << 10;
/// The bytes of static shared memory in a kernel: what an AMD workgroup has.
pub const SHARED_SIZE: u64 = 64 << 10;
/// The targets of all the `brx.idx` of a function together, and likewise of its indirect calls.
pub const INDIRECT_TARGETS: usize = 1 << 18;
pub const ALIGNMENT: u64 = 64 << 10;
