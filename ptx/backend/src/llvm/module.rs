//! One LLVM module with its context, and the target machine that compiles it, as owned values.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

use super::api::{self, Api, Ref};
use super::pipeline::PASSES;
use crate::engine::Job;
use crate::error::Error;

const TRIPLE: &CStr = c"amdgcn-amd-amdhsa";

/// An object of LLVM's that is disposed of on drop.
struct Owned(Ref, unsafe extern "C" fn(Ref));

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the object is live, and was paired with its own disposer when it was made.
        unsafe { (self.1)(self.0) }
    }
}

/// The errors that a context has reported. Without a handler, the first would end the process.
struct Complaints<'a> {
    api: &'a Api,
    log: RefCell<String>,
}

/// It builds its tables of registers and instructions once, which takes as long as a small kernel does.
pub struct Machine {
    handle: Owned,
    processor: String,
    wave64: bool,
    /// It reads some of LLVM's options when it is made.
    has_options: bool,
}

impl Machine {
    pub fn new(api: &Api, job: &Job) -> Result<Self, Error> {
        let processor = CString::new(job.processor).map_err(|error| Error::Refused { log: error.to_string() })?;
        let features = if job.wave64 { c"+wavefrontsize64" } else { c"+wavefrontsize32" };
        let mut target = null_mut();
        // SAFETY: the texts are C strings, and the output is valid.
        let handle = unsafe {
            checked(api, |message| (api.GetTargetFromTriple)(TRIPLE.as_ptr(), &mut target, message))?;
            let [triple, processor, features] = [TRIPLE, &processor, features].map(CStr::as_ptr);
            let (level, relocation, model) = (api::AGGRESSIVE, api::POSITION_INDEPENDENT, api::DEFAULT_CODE_MODEL);
            (api.CreateTargetMachine)(target, triple, processor, features, level, relocation, model)
        };
        let handle = Owned(handle, api.DisposeTargetMachine);
        Ok(Self { handle, processor: job.processor.into(), wave64: job.wave64, has_options: !job.options.is_empty() })
    }

    pub fn suits(&self, job: &Job) -> bool {
        (&*self.processor, self.wave64, self.has_options) == (job.processor, job.wave64, !job.options.is_empty())
    }
}

pub struct Module<'a> {
    api: &'a Api,
    /// It belongs to the context.
    module: Ref,
    _context: Owned,
    machine: Rc<Machine>,
    complaints: Box<Complaints<'a>>,
}

impl<'a> Module<'a> {
    pub fn parse(api: &'a Api, machine: Rc<Machine>, text: &str) -> Result<Self, Error> {
        let complaints = Box::new(Complaints { api, log: RefCell::default() });
        let mut module = null_mut();
        // SAFETY: each call gets live objects and valid outputs. The parser takes the buffer over, and the complaints
        // outlive the context, being the later field.
        unsafe {
            let context = Owned((api.ContextCreate)(), api.ContextDispose);
            (api.ContextSetDiagnosticHandler)(context.0, complain, (&raw const *complaints).cast_mut().cast());
            let buffer = (api.CreateMemoryBufferWithMemoryRangeCopy)(text.as_ptr(), text.len(), c"kernel.ll".as_ptr());
            checked(api, |message| (api.ParseIRInContext)(context.0, buffer, &mut module, message))?;
            let layout = Owned((api.CreateTargetDataLayout)(machine.handle.0), api.DisposeTargetData);
            (api.SetModuleDataLayout)(module, layout.0);
            checked(api, |message| (api.VerifyModule)(module, api::RETURN_STATUS, message))?;
            Ok(Module { api, module, _context: context, machine, complaints })
        }
    }

    /// Runs [`PASSES`], and prints the result.
    pub fn optimise(self) -> Result<String, Error> {
        let api = self.api;
        // SAFETY: the objects are live, and each message goes back to its own disposer.
        unsafe {
            let options = Owned((api.CreatePassBuilderOptions)(), api.DisposePassBuilderOptions);
            let error = (api.RunPasses)(self.module, PASSES.as_ptr(), self.machine.handle.0, options.0);
            if !error.is_null() {
                return Err(Error::Refused { log: take_text((api.GetErrorMessage)(error), api.DisposeErrorMessage) });
            }
            self.unless_refused(take_text((api.PrintModuleToString)(self.module), api.DisposeMessage))
        }
    }

    /// `kind` is [`api::ASSEMBLY_FILE`] or [`api::OBJECT_FILE`].
    pub fn emit(self, kind: c_int) -> Result<Vec<u8>, Error> {
        let (api, machine, mut buffer) = (self.api, self.machine.handle.0, null_mut());
        // SAFETY: the objects are live, and the bytes are copied before their buffer goes.
        unsafe {
            checked(api, |message| {
                (api.TargetMachineEmitToMemoryBuffer)(machine, self.module, kind, message, &mut buffer)
            })?;
            let buffer = Owned(buffer, api.DisposeMemoryBuffer);
            let bytes = std::slice::from_raw_parts((api.GetBufferStart)(buffer.0), (api.GetBufferSize)(buffer.0));
            self.unless_refused(bytes.to_vec())
        }
    }

    fn unless_refused<T>(&self, result: T) -> Result<T, Error> {
        let log = self.complaints.log.take();
        if log.is_empty() { Ok(result) } else { Err(Error::Refused { log }) }
    }
}

/// # Safety
/// `data` is the [`Complaints`] that was registered with this handler.
unsafe extern "C" fn complain(diagnostic: Ref, data: *mut c_void) {
    // SAFETY: the contract above. LLVM passes a live diagnostic.
    unsafe {
        let Complaints { api, log } = &*data.cast::<Complaints>();
        if (api.GetDiagInfoSeverity)(diagnostic) == api::SEVERITY_ERROR {
            let text = take_text((api.GetDiagInfoDescription)(diagnostic), api.DisposeMessage);
            log.borrow_mut().push_str(&format!("error: {text}\n"));
        }
    }
}

/// Makes a call that returns whether it failed.
///
/// # Safety
/// `call` leaves its output null, or stores a message of LLVM's there.
unsafe fn checked(api: &Api, call: impl FnOnce(*mut *mut c_char) -> c_int) -> Result<(), Error> {
    let mut message = null_mut();
    let has_failed = call(&mut message) != 0;
    // SAFETY: the caller's contract.
    let log = if message.is_null() { String::new() } else { unsafe { take_text(message, api.DisposeMessage) } };
    if has_failed { Err(Error::Refused { log }) } else { Ok(()) }
}

/// # Safety
/// `text` is a C string that `dispose` frees.
unsafe fn take_text(text: *mut c_char, dispose: unsafe extern "C" fn(*mut c_char)) -> String {
    // SAFETY: the caller's contract.
    unsafe {
        let copy = CStr::from_ptr(text).to_string_lossy().into_owned();
        dispose(text);
        copy
    }
}
