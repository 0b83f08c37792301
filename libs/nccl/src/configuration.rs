//! What a program asks of a communicator in its `ncclConfig_t`.
//!
//! Blocking is done here. The bounds on thread blocks and the choice of network go to RCCL. The other fields are hints
//! and permissions.

use std::ffi::CString;

use shim::prelude::*;

use crate::rccl::RCCL;

constants!(i32: NCCL_CONFIG_UNDEF_INT = -2147483648);

const MAGIC: u32 = 0xcafe_beef;
/// The version of NCCL whose structure is [`Fields`]. Later ones add to its end.
const VERSION: u32 = 21800;

/// The start of `ncclConfig_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Fields<'a> {
    size: usize,
    magic: u32,
    version: u32,
    blocking: i32,
    cluster_size: i32,
    min_blocks: i32,
    max_blocks: i32,
    network: In<c_char>,
    shares_with_splits: i32,
    /// The network's name.
    lifetime: std::marker::PhantomData<&'a CStr>,
}

#[derive(Clone)]
pub struct Configuration {
    pub is_blocking: bool,
    min_blocks: Option<i32>,
    max_blocks: Option<i32>,
    network: Option<CString>,
}

impl Configuration {
    pub const DEFAULT: Self = Self { is_blocking: true, min_blocks: None, max_blocks: None, network: None };

    /// `None` for null.
    pub fn read(given: In<Fields>) -> Result<Option<Self>> {
        let Some(size) = given.cast::<usize>().optional() else { return Ok(None) };
        // The first version ends after `blocking`, and the second after the network's name.
        require(size >= std::mem::offset_of!(Fields, cluster_size) && given.cast::<u32>().at(2).read()? == MAGIC)?;
        let has_bounds = size >= std::mem::offset_of!(Fields, shares_with_splits);
        let number = |offset: usize| {
            let value = given.cast::<u8>().at(offset).cast::<i32>().optional();
            value.filter(|&value| value != NCCL_CONFIG_UNDEF_INT)
        };
        let blocking = number(std::mem::offset_of!(Fields, blocking)).unwrap_or(1);
        require(matches!(blocking, 0 | 1))?;
        let mut it = Self { is_blocking: blocking == 1, ..Self::DEFAULT };
        if has_bounds {
            it.min_blocks = number(std::mem::offset_of!(Fields, min_blocks));
            it.max_blocks = number(std::mem::offset_of!(Fields, max_blocks));
            let network: In<c_char> = given.cast::<u8>().at(std::mem::offset_of!(Fields, network)).cast().read()?;
            it.network = network.text().ok().map(CStr::to_owned);
        }
        let (least, most) = (it.min_blocks.unwrap_or(1), it.max_blocks.unwrap_or(i32::MAX));
        require(0 < least && least <= most).map(|()| Some(it))
    }

    /// What RCCL must be told, if anything.
    pub fn for_rccl(&self) -> Result<Option<Fields<'_>>> {
        if (self.min_blocks, self.max_blocks, &self.network) == (None, None, &None) {
            return Ok(None);
        }
        // NCCL got these fields one version before it got that function.
        if !RCCL.has("ncclCommSplit") {
            let text = "this RCCL cannot obey minCTAs, maxCTAs or netName; leave them unset, or install ROCm 6's";
            return Err(Error::new(Kind::NotSupported, text));
        }
        Ok(Some(Fields {
            size: size_of::<Fields>(),
            magic: MAGIC,
            version: VERSION,
            blocking: 1,
            cluster_size: NCCL_CONFIG_UNDEF_INT,
            min_blocks: self.min_blocks.unwrap_or(NCCL_CONFIG_UNDEF_INT),
            max_blocks: self.max_blocks.unwrap_or(NCCL_CONFIG_UNDEF_INT),
            // SAFETY: it is a C string that lives as long as the result.
            network: self.network.as_ref().map_or(In::NULL, |name| unsafe { In::new(name.as_ptr()) }),
            shares_with_splits: NCCL_CONFIG_UNDEF_INT,
            lifetime: std::marker::PhantomData,
        }))
    }
}
