//! The values of `hsa_status_t` that this runtime gives.

pub type Result<T = ()> = std::result::Result<T, Status>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub u32);

impl Status {
    pub const SUCCESS: Status = Status(0);
    pub const ERROR: Status = Status(0x1000);
    pub const INVALID_ARGUMENT: Status = Status(0x1001);
    pub const INVALID_ALLOCATION: Status = Status(0x1003);
    pub const INVALID_AGENT: Status = Status(0x1004);
    pub const INVALID_SIGNAL: Status = Status(0x1006);
    pub const INVALID_QUEUE: Status = Status(0x1007);
    pub const OUT_OF_RESOURCES: Status = Status(0x1008);
    pub const INVALID_PACKET_FORMAT: Status = Status(0x1009);
    pub const INCOMPATIBLE_ARGUMENTS: Status = Status(0x100d);
    pub const INVALID_CODE_OBJECT: Status = Status(0x1010);
    pub const INVALID_EXECUTABLE: Status = Status(0x1011);
    pub const INVALID_SYMBOL_NAME: Status = Status(0x1013);
    pub const VARIABLE_UNDEFINED: Status = Status(0x1015);
    pub const EXCEPTION: Status = Status(0x1016);
    pub const INVALID_CODE_OBJECT_READER: Status = Status(0x1021);
    pub const IMAGE_FORMAT_UNSUPPORTED: Status = Status(0x3000);
    pub const IMAGE_SIZE_UNSUPPORTED: Status = Status(0x3001);
    pub const IMAGE_PITCH_UNSUPPORTED: Status = Status(0x3002);

    /// A callback's status: anything but success ends an iteration, and is its result.
    pub fn into_result(self) -> Result {
        if self == Status::SUCCESS { Ok(()) } else { Err(self) }
    }
}

/// The operating system refused memory, a file or a thread.
impl From<std::io::Error> for Status {
    fn from(error: std::io::Error) -> Status {
        log::info!("software GPU: {error}");
        Status::OUT_OF_RESOURCES
    }
}

impl From<ffi::BadPointer> for Status {
    fn from(_: ffi::BadPointer) -> Status {
        Status::INVALID_ARGUMENT
    }
}

impl From<ffi::Refusal> for Status {
    fn from(refusal: ffi::Refusal) -> Status {
        match refusal {
            ffi::Refusal::Unknown | ffi::Refusal::OwnerEnded => Status::INVALID_ARGUMENT,
            ffi::Refusal::Full => Status::OUT_OF_RESOURCES,
        }
    }
}
