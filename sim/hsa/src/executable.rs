//! Executables: loaded code objects, and the handles of their symbols.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::code_object::{CodeObject, Symbol};
use crate::memory::Memory;
use crate::status::{Result, Status};
use crate::table::Table;

#[derive(Default)]
pub struct Executable {
    /// Addresses that HIP gives to names before it loads code that needs them.
    pub variables: Mutex<HashMap<String, u64>>,
    objects: Mutex<Vec<Arc<CodeObject>>>,
}

/// All the executables of the process.
pub struct Executables {
    pub table: Table<Executable>,
}

/// A symbol's handle is its executable's in the upper half, and its place among that one's symbols in the lower.
const SYMBOL_BITS: u32 = 32;

impl Executable {
    pub fn load(&self, memory: &Memory, file: Arc<Vec<u8>>) -> Result<u64> {
        let object = CodeObject::load(memory, file, &self.variables.lock())?;
        let address = object.range().start;
        self.objects.lock().push(Arc::new(object));
        Ok(address)
    }
}

impl Executables {
    pub fn symbols(&self, executable: u64) -> Result<Range<u64>> {
        let count: usize = self.table.get(executable)?.objects.lock().iter().map(|object| object.symbols.len()).sum();
        Ok(executable << SYMBOL_BITS..(executable << SYMBOL_BITS) + count as u64)
    }

    pub fn find_symbol(&self, executable: u64, name: &str) -> Result<u64> {
        let mut first = executable << SYMBOL_BITS;
        for object in self.table.get(executable)?.objects.lock().iter() {
            if let Ok(index) = object.symbols.binary_search_by(|symbol| symbol.name.as_str().cmp(name)) {
                return Ok(first + index as u64);
            }
            first += object.symbols.len() as u64;
        }
        Err(Status::INVALID_SYMBOL_NAME)
    }

    pub fn symbol(&self, symbol: u64) -> Result<Symbol> {
        let executable = self.table.get(symbol >> SYMBOL_BITS)?;
        let objects = executable.objects.lock();
        let found = objects.iter().flat_map(|object| &object.symbols).nth(symbol as u32 as usize);
        found.cloned().ok_or(Status::INVALID_ARGUMENT)
    }

    /// The loaded code object that holds an address.
    pub fn object_at(&self, address: u64) -> Option<Arc<CodeObject>> {
        let holds = |object: &&Arc<CodeObject>| object.range().contains(&address);
        self.table.all().iter().find_map(|executable| executable.objects.lock().iter().find(holds).cloned())
    }
}
