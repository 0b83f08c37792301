//! Executables: the files that HIP hands over, the code objects loaded from them, and their symbols.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ffi::{Object, Owner, Table};
use isa::Machine;
use parking_lot::Mutex;

use crate::code_object::{CodeObject, Symbol};
use crate::memory::Memory;
use crate::status::{Result, Status};

/// All that the process has loaded.
#[derive(Default)]
pub struct Loader {
    pub readers: Table<Reader>,
    pub executables: Table<Executable>,
    pub symbols: Table<LoadedSymbol>,
}

/// A code object's file.
pub struct Reader {
    pub handle: u64,
    pub file: Arc<Vec<u8>>,
}

#[derive(Default)]
pub struct Executable {
    pub handle: u64,
    /// Addresses that HIP gives to names before it loads code that needs them.
    pub variables: Mutex<HashMap<String, u64>>,
    /// The handles of its symbols, by name.
    pub symbols: Mutex<BTreeMap<String, u64>>,
    objects: Mutex<Vec<Arc<CodeObject>>>,
    owner: Arc<Owner>,
}

pub struct LoadedSymbol {
    handle: u64,
    pub symbol: Symbol,
    owner: Arc<Owner>,
}

impl Loader {
    pub fn create_executable(&'static self) -> Result<u64> {
        Ok(self.executables.insert(|handle| Executable { handle, ..Executable::default() })?.handle)
    }

    /// Gives the address of the loaded code object.
    pub fn load(&'static self, memory: &Memory, machine: &Machine, executable: u64, reader: u64) -> Result<u64> {
        let (executable, file) = (self.executables.get(executable)?, self.readers.get(reader)?.file.clone());
        let object = Arc::new(CodeObject::load(memory, machine, file, &executable.variables.lock())?);
        executable.objects.lock().push(object.clone());
        for symbol in object.symbols.iter().cloned() {
            let (name, owner) = (symbol.name.clone(), executable.owner.clone());
            let loaded = self.symbols.insert(|handle| LoadedSymbol { handle, symbol, owner })?;
            executable.symbols.lock().entry(name).or_insert(loaded.handle);
        }
        Ok(object.range().start)
    }

    /// The loaded code object that holds an address.
    pub fn object_at(&self, address: u64) -> Option<Arc<CodeObject>> {
        let holds = |object: &&Arc<CodeObject>| object.range().contains(&address);
        self.executables.all().iter().find_map(|executable| executable.objects.lock().iter().find(holds).cloned())
    }
}

impl Object for Reader {
    type Handle = u64;
    type Error = Status;

    fn unknown() -> Status {
        Status::INVALID_CODE_OBJECT_READER
    }
}

impl Object for Executable {
    type Handle = u64;
    type Error = Status;

    fn unknown() -> Status {
        Status::INVALID_EXECUTABLE
    }

    fn close(&self) {
        self.owner.end();
    }
}

impl Object for LoadedSymbol {
    type Handle = u64;
    type Error = Status;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.owner)
    }
}
