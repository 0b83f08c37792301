//! What the system, the agents, their pools and the symbols of executables say of themselves.

use crate::clock;
use crate::code_object::Symbol;
use crate::ids::{Agent, Pool, PoolKind};
use crate::queue::MAX_QUEUE_SIZE;
use crate::runtime::runtime;
use crate::status::{Result, Status};

/// An attribute's value, in exactly the width that the caller expects.
pub struct Attribute(pub Vec<u8>);

impl IntoIterator for Attribute {
    type Item = u8;
    type IntoIter = std::vec::IntoIter<u8>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Attribute {
    pub fn u32(value: u32) -> Self {
        Self::words(&[value])
    }

    pub fn u64(value: u64) -> Self {
        Attribute(value.to_le_bytes().into())
    }

    pub fn bool(value: bool) -> Self {
        Attribute(vec![value.into()])
    }

    fn words(values: &[u32]) -> Self {
        Attribute(values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    fn halves(values: &[u16]) -> Self {
        Attribute(values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    fn padded(bytes: impl Into<Vec<u8>>, size: usize) -> Self {
        let mut bytes = bytes.into();
        bytes.resize(size, 0);
        Attribute(bytes)
    }
}

pub fn unknown_attribute(of: &str, attribute: u32) -> Status {
    log::info!("the software GPU has no {of} attribute {attribute:#x}");
    Status::INVALID_ARGUMENT
}

pub fn system_attribute(attribute: u32) -> Result<Attribute> {
    Ok(match attribute {
        0 | 1 => Attribute::halves(&[1]),        // major and minor version
        2 => Attribute::u64(clock::timestamp()), // timestamp
        3 => Attribute::u64(1_000_000_000),      // its frequency
        0x201 => Attribute::bool(runtime().has_shared_virtual_memory),
        0x202 => Attribute::bool(false), // all of the host's memory is that by default
        0x205 => Attribute::bool(true),  // the virtual memory functions
        _ => return Err(unknown_attribute("system", attribute)),
    })
}

/// By the numbers of `hsa_agent_info_t` and its extensions. What the machine does not say is as on a Radeon RX 7900.
pub fn agent_attribute(agent: Agent, attribute: u32) -> Result<Attribute> {
    let Agent::Gpu(index) = agent else {
        return match attribute {
            0 | 0xa009 => Ok(Attribute::padded("CPU", 64)), // names
            17 | 0xa004 => Ok(Attribute::u32(0)),           // device type, node
            _ => Err(unknown_attribute("CPU", attribute)),
        };
    };
    let (number, machine) = (index as u32 + 1, runtime().machine);
    Ok(match attribute {
        0 => Attribute::padded(machine.name, 64),                         // name
        1 => Attribute::padded("AMD", 64),                                // vendor
        2 => Attribute::u32(1),                                           // runs kernels
        4 => Attribute::u32(0),                                           // base profile
        6 => Attribute::u32(machine.wave.lanes() as u32),                 // wave size
        7 => Attribute::halves(&[1024; 3]),                               // workgroup dimensions
        8 => Attribute::u32(1024),                                        // workgroup size
        14 => Attribute::u32(MAX_QUEUE_SIZE),                             // queue size
        17 => Attribute::u32(1),                                          // device type
        18 => Attribute::words(&[32 << 10, 6 << 20, 96 << 20, 0]),        // caches
        20 => Attribute::padded([2 * u8::from(machine.has_images)], 128), // extensions: images
        21 | 22 => Attribute::halves(&[1]),                               // major and minor version
        0x3000 | 0x3001 => Attribute::u32(16384),                         // 1D images and their arrays
        0x3002 => Attribute::u32(1 << 27),                                // buffer images
        0x3003 | 0x3004 => Attribute::words(&[16384; 2]),                 // 2D images and their arrays
        0x3007 => Attribute::words(&[16384, 16384, 8192]),                // 3D images
        0x3008 => Attribute::u32(8192),                                   // layers
        0x3009 => Attribute::u32(128),                                    // read-only images
        0x300a => Attribute::u32(64),                                     // writable images
        0x300b => Attribute::u32(16),                                     // samplers
        0xa000 => Attribute::u32(machine.chip),                           // chip
        0xa001 => Attribute::u32(64),                                     // cache line
        0xa002 | 0xa014 => Attribute::u32(gpu::COMPUTE_UNITS as u32),     // all, and for cooperative launches
        0xa003 => Attribute::u32(2500),                                   // clock, MHz
        0xa004 => Attribute::u32(number),                                 // node
        0xa006 => Attribute::u32(number << 8),                            // PCI bus, device and function
        0xa007 => Attribute::u32(384),                                    // memory bus
        0xa008 => Attribute::u32(1250),                                   // memory clock, MHz
        0xa009 => Attribute::padded(format!("Software GPU ({})", machine.name), 64), // product name
        0xa00a => Attribute::u32(32),                                     // waves for each compute unit
        0xa00b => Attribute::u32(if machine.is_cdna() { 4 } else { 2 }),  // SIMDs for each compute unit
        0xa00e => Attribute::words(&[0; 4]),                              // two registers that flush the host data path
        0xa00f | 0xa012 => Attribute::u32(0),                             // PCI domain, revision
        0xa010 => Attribute::bool(true),                                  // cooperative queues
        0xa011 => Attribute::padded(format!("GPU-50f7{number:012x}"), 21), // UUID
        0xa013 => Attribute::bool(false),                                 // the host reaches shared virtual memory
        0xa015 => Attribute::u64(runtime().memory.available(index)),      // free memory
        0xa016 => Attribute::u64(machine.real_time_mhz * 1_000_000), // the frequency of the kernels' real-time clock
        0xa10a => Attribute::u32(2),                                 // copy engines
        0xa111 => Attribute::u32(1),                                 // dies
        0xa116 => Attribute::u64(8 << 30),                           // the most scratch
        0xa114 => Attribute::words(&[0; 2]),                         // memory properties: not an APU
        _ => return Err(unknown_attribute("GPU", attribute)),
    })
}

/// By the numbers of `hsa_amd_agent_memory_pool_info_t`.
pub fn link_attribute(agent: Agent, pool: Pool, attribute: u32) -> Result<Attribute> {
    Ok(match attribute {
        0 if pool.owner == agent => Attribute::u32(1), // access: by default
        0 if agent == Agent::Cpu => Attribute::u32(0), // never, as without a large BAR
        0 => Attribute::u32(2),                        // once allowed
        1 => Attribute::u32(1),                        // hops
        // Latencies and bandwidths; 32-bit and 64-bit atomics, which hostcalls need; PCIe; distance.
        2 => Attribute::words(&[0, 0, 0, 0, 0x0101, 2, 20]),
        _ => return Err(unknown_attribute("link", attribute)),
    })
}
/// By the numbers of `hsa_amd_memory_pool_info_t`.
pub fn pool_attribute(pool: Pool, attribute: u32) -> Result<Attribute> {
    let is_group = pool.kind == PoolKind::Group;
    let size = if is_group { runtime().machine.lds_size.into() } else { runtime().memory.capacity(pool.owner) };
    Ok(match attribute {
        0 => Attribute::u32(if is_group { 3 } else { 0 }), // segment
        1 => Attribute::u32(pool.flags()),                 // flags
        2 | 16 => Attribute::u64(size),                    // size, largest allocation
        5 => Attribute::bool(!is_group),                   // can be allocated from
        6 | 7 | 18 => Attribute::u64(crate::memory::PAGE), // granule, alignment, best granule
        _ => return Err(unknown_attribute("pool", attribute)),
    })
}

/// By the numbers of `hsa_executable_symbol_info_t`.
pub fn symbol_attribute(symbol: &Symbol, attribute: u32) -> Result<Attribute> {
    let field = |descriptor: &[u8], offset: usize| Attribute(descriptor[offset..offset + 4].into());
    Ok(match (attribute, &symbol.descriptor) {
        (0, descriptor) => Attribute::u32(descriptor.is_some().into()), // type: variable or kernel
        (1, _) => Attribute::u32(symbol.name.len() as u32),             // name length
        (2, _) => Attribute(symbol.name.clone().into()),                // name
        (9, _) => Attribute::u32(symbol.size as u32),                   // variable size
        (10, _) => Attribute::bool(symbol.is_constant),                 // variable is constant
        (21 | 22, _) => Attribute::u64(symbol.address),                 // variable address, kernel object
        (11, Some(descriptor)) => field(descriptor, 8),                 // kernarg size
        (12, Some(_)) => Attribute::u32(16),                            // kernarg alignment
        (13, Some(descriptor)) => field(descriptor, 0),                 // LDS size
        (14, Some(descriptor)) => field(descriptor, 4),                 // scratch size
        (15, Some(descriptor)) => Attribute::bool(descriptor[57] & 8 != 0), // dynamic stack
        _ => return Err(unknown_attribute("symbol", attribute)),
    })
}
