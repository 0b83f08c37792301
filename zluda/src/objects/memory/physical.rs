//! The parts of virtual memory management: physical allocations, and their mappings into reserved addresses.

use std::collections::BTreeMap;

use ffi::{Object, Table};

use crate::gpu::Gpu;
use crate::prelude::*;

/// What a `CUmemGenericAllocationHandle` names. The handle lives while it has references or mappings.
pub struct Physical {
    pub properties: CUmemAllocationProp,
    pub handle: PhysicalHandle,
    pub device: &'static Gpu,
    pub hip: Arc<hip::Physical>,
    /// Unknown for imported memory.
    pub size: Option<usize>,
    counts: Mutex<Counts>,
}

pub struct Counts {
    pub references: usize,
    pub mappings: usize,
}

#[derive(Clone, Copy)]
pub struct PhysicalHandle(pub CUmemGenericAllocationHandle);

pub struct Mapped {
    pub memory: Arc<Physical>,
    pub hip: hip::Mapping,
    pub reservation: Arc<hip::Reservation>,
    /// By device ordinal.
    pub access: Mutex<BTreeMap<CUdevice, CUmemAccess_flags>>,
}

static PHYSICALS: Table<Physical> = Table::new();

/// Locked while mappings change, too.
pub static RESERVATIONS: Mutex<BTreeMap<u64, Arc<hip::Reservation>>> = Mutex::new(BTreeMap::new());

impl Handle for PhysicalHandle {
    fn from_bits(bits: usize) -> Self {
        Self(bits as u64)
    }

    fn bits(self) -> usize {
        self.0 as usize
    }
}

impl Object for Physical {
    type Handle = PhysicalHandle;
    type Error = Error;

    fn unknown() -> Error {
        CUDA_ERROR_INVALID_VALUE.into()
    }
}

impl Physical {
    /// Whether it is for arrays that are mapped later, and not for addresses.
    pub fn is_tile_pool(&self) -> bool {
        u32::from(self.properties.allocFlags.usage) & CU_MEM_CREATE_USAGE_TILE_POOL != 0
    }

    pub fn get(handle: CUmemGenericAllocationHandle) -> Result<Arc<Self>> {
        let memory = PHYSICALS.get(PhysicalHandle(handle))?;
        require(memory.counts.lock().references > 0)?;
        Ok(memory)
    }

    pub fn publish(
        device: &'static Gpu,
        properties: CUmemAllocationProp,
        hip: hip::Physical,
        size: Option<usize>,
    ) -> Result<CUmemGenericAllocationHandle> {
        let hip = Arc::new(hip);
        let counts = Mutex::new(Counts { references: 1, mappings: 0 });
        Ok(PHYSICALS.insert(|handle| Self { properties, handle, device, hip, size, counts })?.handle.0)
    }

    pub fn count(&self, change: impl FnOnce(&mut Counts)) {
        let mut counts = self.counts.lock();
        change(&mut counts);
        if counts.references + counts.mappings == 0 {
            PHYSICALS.discard(self.handle);
        }
    }
}

impl Mapped {
    pub fn access(&self, device: &Gpu) -> CUmemAccess_flags {
        self.access.lock().get(&device.ordinal).copied().unwrap_or(CU_MEM_ACCESS_FLAGS_PROT_NONE)
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        self.memory.count(|counts| counts.mappings -= 1);
    }
}
