//! The system, its agents and their pools.

use std::ffi::{c_char, c_void};

use super::attributes::{self, Attribute};
use super::{Out, export, fill};
use crate::ids::{Agent, Pool};
use crate::report::{EventHandler, MemoryFaultEvent};
use crate::runtime::runtime;
use crate::status::{Result, Status};

type Visitor = Option<extern "C" fn(handle: u64, data: *mut c_void) -> Status>;

const EXTENSION_IMAGES: u16 = 1;
const EXTENSION_AMD_LOADER: u16 = 0x201;
/// The handle of the one instruction set.
const ISA: u64 = 1;

fn visit(handles: impl IntoIterator<Item = u64>, visitor: Visitor, data: *mut c_void) -> Result {
    let visitor = visitor.ok_or(Status::INVALID_ARGUMENT)?;
    handles.into_iter().try_for_each(|handle| visitor(handle, data).into_result())
}

/// Stands in every slot of the loader's table, which HIP fetches and never calls.
extern "C" fn loader_query() -> Status {
    super::unsupported::refuse("the loader extension")
}

export! {
    fn hsa_init() {
        log::info!("the software GPU has {} device(s)", runtime().memory.device_count());
        Ok(())
    }

    fn hsa_shut_down() {
        Ok(())
    }

    fn hsa_status_string(_status: Status, text: Out<*const c_char>) {
        fill(text, || Ok(c"the software GPU failed; its own message gives the cause".as_ptr()))
    }

    fn hsa_system_get_info(attribute: u32, value: Out<u8>) {
        value.write_all(attributes::system_attribute(attribute)?)
    }

    fn hsa_system_extension_supported(extension: u16, _major: u16, _minor: u16, result: Out<bool>) {
        fill(result, || Ok(extension == EXTENSION_IMAGES))
    }

    fn hsa_agent_extension_supported(extension: u16, agent: u64, _major: u16, _minor: u16, result: Out<bool>) {
        fill(result, || Ok(extension == EXTENSION_IMAGES && runtime().machine.has_images && runtime().agent(agent)? != Agent::Cpu))
    }

    fn hsa_system_get_major_extension_table(extension: u16, _major: u16, length: usize, table: Out<u8>) {
        if extension != EXTENSION_AMD_LOADER {
            return Err(Status::INVALID_ARGUMENT);
        }
        table.write_all((loader_query as *const () as usize).to_le_bytes().repeat(length / 8))
    }

    fn hsa_amd_register_system_event_handler(
        function: Option<extern "C" fn(*const MemoryFaultEvent, *mut c_void) -> Status>,
        data: usize,
    ) {
        let function = function.ok_or(Status::INVALID_ARGUMENT)?;
        runtime().reporter.event_handlers.lock().push(EventHandler { function, data });
        Ok(())
    }

    fn hsa_iterate_agents(visitor: Visitor, data: *mut c_void) {
        visit(runtime().agents().map(Agent::handle), visitor, data)
    }

    fn hsa_agent_get_info(agent: u64, attribute: u32, value: Out<u8>) {
        value.write_all(attributes::agent_attribute(runtime().agent(agent)?, attribute)?)
    }

    fn hsa_agent_iterate_isas(agent: u64, visitor: Visitor, data: *mut c_void) {
        visit((runtime().agent(agent)? != Agent::Cpu).then_some(ISA), visitor, data)
    }

    fn hsa_isa_get_info_alt(_isa: u64, attribute: u32, value: Out<u8>) {
        let name = format!("amdgcn-amd-amdhsa--{}{}", runtime().machine.name, runtime().machine.features);
        value.write_all(match attribute {
            0 => Attribute::u32(name.len() as u32),
            1 => Attribute(name.into()),
            _ => return Err(attributes::unknown_attribute("ISA", attribute)),
        })
    }

    fn hsa_amd_agent_iterate_memory_pools(agent: u64, visitor: Visitor, data: *mut c_void) {
        visit(runtime().agent(agent)?.pools().map(Pool::handle), visitor, data)
    }

    fn hsa_amd_memory_pool_get_info(pool: u64, attribute: u32, value: Out<u8>) {
        value.write_all(attributes::pool_attribute(runtime().pool(pool)?, attribute)?)
    }

    fn hsa_amd_agent_memory_pool_get_info(agent: u64, pool: u64, attribute: u32, value: Out<u8>) {
        value.write_all(attributes::link_attribute(runtime().agent(agent)?, runtime().pool(pool)?, attribute)?)
    }
}
