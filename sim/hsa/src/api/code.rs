//! Code objects and executables.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use super::attributes::symbol_attribute;
use super::{In, Out, export, fill, text};
use crate::executable::Reader;
use crate::runtime::runtime;
use crate::status::Status;

export! {
    fn hsa_code_object_reader_create_from_memory(file: In<u8>, size: usize, reader: Out<u64>) {
        let file = Arc::new(file.bytes(size)?.to_vec());
        fill(reader, || Ok(runtime().loader.readers.insert(|handle| Reader { handle, file })?.handle))
    }

    fn hsa_code_object_reader_destroy(reader: u64) {
        runtime().loader.readers.remove(reader)
    }

    fn hsa_executable_create_alt(_profile: u32, _rounding: u32, _options: usize, executable: Out<u64>) {
        fill(executable, || runtime().loader.create_executable())
    }

    fn hsa_executable_destroy(executable: u64) {
        runtime().loader.executables.remove(executable)
    }

    fn hsa_executable_agent_global_variable_define(executable: u64, _agent: u64, name: In<c_char>, address: u64) {
        runtime().loader.executables.get(executable)?.variables.lock().insert(text(&name)?.into(), address);
        Ok(())
    }

    fn hsa_executable_load_agent_code_object(executable: u64, _agent: u64, reader: u64, _options: usize, loaded: Out<u64>) {
        let address = runtime().loader.load(&runtime().memory, runtime().machine, executable, reader)?;
        // This output is optional.
        loaded.offer(address);
        Ok(())
    }

    // Loading has done all the work.
    fn hsa_executable_freeze(executable: u64, _options: usize) {
        runtime().loader.executables.get(executable).map(drop)
    }

    fn hsa_executable_get_symbol_by_name(executable: u64, name: In<c_char>, _agent: usize, symbol: Out<u64>) {
        let found = runtime().loader.executables.get(executable)?.symbols.lock().get(text(&name)?).copied();
        symbol.write(found.ok_or(Status::INVALID_SYMBOL_NAME)?)
    }

    fn hsa_executable_iterate_symbols(executable: u64, visitor: Option<extern "C" fn(u64, u64, *mut c_void) -> Status>, data: *mut c_void) {
        let visitor = visitor.ok_or(Status::INVALID_ARGUMENT)?;
        let symbols: Vec<u64> = runtime().loader.executables.get(executable)?.symbols.lock().values().copied().collect();
        symbols.into_iter().try_for_each(|symbol| visitor(executable, symbol, data).into_result())
    }

    fn hsa_executable_symbol_get_info(symbol: u64, attribute: u32, value: Out<u8>) {
        value.write_all(symbol_attribute(&runtime().loader.symbols.get(symbol)?.symbol, attribute)?)
    }
}
