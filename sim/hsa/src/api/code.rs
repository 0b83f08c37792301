//! Code objects and executables.

use std::ffi::{c_char, c_void};

use super::attributes::symbol_attribute;
use super::{In, Out, export};
use crate::executable::Executable;
use crate::runtime::runtime;
use crate::status::Status;

export! {
    fn hsa_code_object_reader_create_from_memory(file: In<u8>, size: usize, reader: Out<u64>) {
        reader.fill(|| Ok(runtime().readers.add(file.slice(size)?.into())))
    }

    fn hsa_code_object_reader_destroy(reader: u64) {
        runtime().readers.remove(reader).map(drop)
    }

    fn hsa_executable_create_alt(_profile: u32, _rounding: u32, _options: usize, executable: Out<u64>) {
        executable.fill(|| Ok(runtime().executables.table.add(Executable::default())))
    }

    fn hsa_executable_destroy(executable: u64) {
        runtime().executables.table.remove(executable).map(drop)
    }

    fn hsa_executable_agent_global_variable_define(executable: u64, _agent: u64, name: In<c_char>, address: u64) {
        runtime().executables.table.get(executable)?.variables.lock().insert(name.text()?.into(), address);
        Ok(())
    }

    fn hsa_executable_load_agent_code_object(executable: u64, _agent: u64, reader: u64, _options: usize, loaded: Out<u64>) {
        let address = runtime().executables.table.get(executable)?.load(&runtime().memory, runtime().readers.get(reader)?)?;
        // This output is optional.
        let _ = loaded.fill(|| Ok(address));
        Ok(())
    }

    // Loading has done all the work.
    fn hsa_executable_freeze(executable: u64, _options: usize) {
        runtime().executables.table.get(executable).map(drop)
    }

    fn hsa_executable_get_symbol_by_name(executable: u64, name: In<c_char>, _agent: usize, symbol: Out<u64>) {
        symbol.fill(|| runtime().executables.find_symbol(executable, name.text()?))
    }

    fn hsa_executable_iterate_symbols(executable: u64, visitor: Option<extern "C" fn(u64, u64, *mut c_void) -> Status>, data: *mut c_void) {
        let visitor = visitor.ok_or(Status::INVALID_ARGUMENT)?;
        runtime().executables.symbols(executable)?.try_for_each(|symbol| visitor(executable, symbol, data).into_result())
    }

    fn hsa_executable_symbol_get_info(symbol: u64, attribute: u32, value: Out<u8>) {
        value.write_attribute(symbol_attribute(&runtime().executables.symbol(symbol)?, attribute)?)
    }
}
