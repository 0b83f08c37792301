//! What can be wrong with the bytes.

use crate::MAX_UNPACKED_SIZE;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the {what} is cut short")]
    Truncated { what: &'static str },
    #[error("not a {what}: it starts with {found:#010x}")]
    BadMagic { what: &'static str, found: u32 },
    #[error("the {what} has version {version}, which is unknown")]
    UnknownVersion { what: &'static str, version: u32 },
    #[error("the {what} has impossible sizes in its header")]
    BadHeader { what: &'static str },
    #[error("a fatbin entry unpacks to {size} bytes, and the limit is {MAX_UNPACKED_SIZE}")]
    TooLarge { size: u64 },
    #[error("a fatbin entry is damaged: {cause}")]
    Damaged { cause: String },
    #[error("a fatbin entry is packed in a way that is not public")]
    Opaque,
    #[error("the host file cannot be read: {cause}")]
    BadHost { cause: String },
}
