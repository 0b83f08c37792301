//! Executables: loaded code objects, and the handles of their symbols.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::agent::{Attribute, unknown_attribute};
use crate::code_object::{CodeObject, Symbol};
use crate::runtime::runtime;
use crate::status::{Result, Status};

#[derive(Default)]
pub struct Executable {
    /// Addresses that HIP gives to names before it loads code that needs them.
    pub variables: Mutex<HashMap<String, u64>>,
    objects: Mutex<Vec<Arc<CodeObject>>>,
}

/// A symbol's handle is its executable's in the upper half, and its place among that one's symbols in the lower.
const SYMBOL_BITS: u32 = 32;

impl Executable {
    pub fn load(&self, file: Arc<Vec<u8>>) -> Result<u64> {
        let object = CodeObject::load(file, &self.variables.lock())?;
        let address = object.range().start;
        self.objects.lock().push(Arc::new(object));
        Ok(address)
    }

    pub fn symbols(executable: u64) -> Result<std::ops::Range<u64>> {
        let count: usize =
            runtime().executables.get(executable)?.objects.lock().iter().map(|object| object.symbols.len()).sum();
        Ok(executable << SYMBOL_BITS..(executable << SYMBOL_BITS) + count as u64)
    }

    pub fn find_symbol(executable: u64, name: &str) -> Result<u64> {
        let mut first = executable << SYMBOL_BITS;
        for object in runtime().executables.get(executable)?.objects.lock().iter() {
            if let Ok(index) = object.symbols.binary_search_by(|symbol| symbol.name.as_str().cmp(name)) {
                return Ok(first + index as u64);
            }
            first += object.symbols.len() as u64;
        }
        Err(Status::INVALID_SYMBOL_NAME)
    }

    pub fn symbol_attribute(symbol: u64, attribute: u32) -> Result<Attribute> {
        let executable = runtime().executables.get(symbol >> SYMBOL_BITS)?;
        let objects = executable.objects.lock();
        let found = objects.iter().flat_map(|object| &object.symbols).nth(symbol as u32 as usize);
        describe(found.ok_or(Status::INVALID_ARGUMENT)?, attribute)
    }

    /// The loaded code object that holds an address.
    pub fn object_at(address: u64) -> Option<Arc<CodeObject>> {
        let holds = |object: &&Arc<CodeObject>| object.range().contains(&address);
        runtime().executables.all().iter().find_map(|executable| executable.objects.lock().iter().find(holds).cloned())
    }
}

/// By the numbers of `hsa_executable_symbol_info_t`.
fn describe(symbol: &Symbol, attribute: u32) -> Result<Attribute> {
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
