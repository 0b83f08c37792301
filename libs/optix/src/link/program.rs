//! The programs of a module, and the ids by which a shader binding table names them.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    RayGeneration,
    Miss,
    ClosestHit,
    AnyHit,
    Intersection,
    DirectCallable,
}

/// The prefix of a program's name, and the words for it.
const ROLES: [(Role, &str, &str); 6] = [
    (Role::RayGeneration, "__raygen__", "ray generation program"),
    (Role::Miss, "__miss__", "miss program"),
    (Role::ClosestHit, "__closesthit__", "closest-hit program"),
    (Role::AnyHit, "__anyhit__", "any-hit program"),
    (Role::Intersection, "__intersection__", "intersection program"),
    (Role::DirectCallable, "__direct_callable__", "direct callable"),
];

impl Role {
    pub fn all() -> impl Iterator<Item = Self> {
        ROLES.iter().map(|(role, ..)| *role)
    }

    pub fn of(name: &str) -> Option<Self> {
        Self::all().find(|role| name.starts_with(role.prefix()))
    }

    pub fn prefix(self) -> &'static str {
        ROLES[self as usize].1
    }

    /// Which 64-bit word of a record's header holds such a program's id.
    pub fn word_in_header(self) -> usize {
        match self {
            Self::AnyHit => 1,
            Self::Intersection => 2,
            _ => 0,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(ROLES[*self as usize].2)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Program {
    pub role: Role,
    /// Never zero, which stands for no program.
    pub id: u64,
    /// The bytes of its own `.local` variables.
    pub local_size: usize,
}

impl Program {
    pub fn new(module: &blake3::Hash, name: &str, role: Role, local_size: usize) -> Self {
        let mut id = [0; 8];
        blake3::Hasher::new_keyed(module.as_bytes()).update(name.as_bytes()).finalize_xof().fill(&mut id);
        Self { role, id: u64::from_le_bytes(id).max(1), local_size }
    }

    /// The function that its module exports for it. That of a callable gives the callable's address.
    pub fn symbol(self) -> String {
        format!("zluda${}{:016x}", self.role.prefix(), self.id)
    }
}
