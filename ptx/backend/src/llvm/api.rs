//! LLVM's C interface, as far as it is used.

use std::ffi::{c_char, c_int, c_uint, c_void};

/// Every object of LLVM's is a pointer to something opaque.
pub type Ref = *mut c_void;

pub const ASSEMBLY_FILE: c_int = 0;
pub const OBJECT_FILE: c_int = 1;
pub const AGGRESSIVE: c_int = 3;
pub const POSITION_INDEPENDENT: c_int = 2;
pub const DEFAULT_CODE_MODEL: c_int = 0;
pub const RETURN_STATUS: c_int = 2;
pub const SEVERITY_ERROR: c_int = 0;

ffi::bind! {
    pub struct Api: extern "C", prefix "LLVM";

    GetVersion(major: *mut c_uint, minor: *mut c_uint, patch: *mut c_uint);
    InitializeAMDGPUTargetInfo();
    InitializeAMDGPUTarget();
    InitializeAMDGPUTargetMC();
    InitializeAMDGPUAsmPrinter();
    InitializeAMDGPUAsmParser();
    ParseCommandLineOptions(count: c_int, words: *const *const c_char, overview: *const c_char);
    DisposeMessage(message: *mut c_char);
    GetErrorMessage(error: Ref) -> *mut c_char;
    DisposeErrorMessage(message: *mut c_char);

    ContextCreate() -> Ref;
    ContextDispose(context: Ref);
    ContextSetDiagnosticHandler(context: Ref, handler: unsafe extern "C" fn(Ref, *mut c_void), data: *mut c_void);
    GetDiagInfoSeverity(diagnostic: Ref) -> c_int;
    GetDiagInfoDescription(diagnostic: Ref) -> *mut c_char;

    CreateMemoryBufferWithMemoryRangeCopy(bytes: *const u8, size: usize, name: *const c_char) -> Ref;
    GetBufferStart(buffer: Ref) -> *const u8;
    GetBufferSize(buffer: Ref) -> usize;
    DisposeMemoryBuffer(buffer: Ref);
    ParseIRInContext(context: Ref, buffer: Ref, module: *mut Ref, message: *mut *mut c_char) -> c_int;
    VerifyModule(module: Ref, action: c_int, message: *mut *mut c_char) -> c_int;
    PrintModuleToString(module: Ref) -> *mut c_char;

    GetTargetFromTriple(triple: *const c_char, target: *mut Ref, message: *mut *mut c_char) -> c_int;
    CreateTargetMachine(
        target: Ref, triple: *const c_char, processor: *const c_char, features: *const c_char,
        level: c_int, relocation: c_int, code_model: c_int,
    ) -> Ref;
    DisposeTargetMachine(machine: Ref);
    CreateTargetDataLayout(machine: Ref) -> Ref;
    DisposeTargetData(layout: Ref);
    SetModuleDataLayout(module: Ref, layout: Ref);
    TargetMachineEmitToMemoryBuffer(machine: Ref, module: Ref, kind: c_int, message: *mut *mut c_char, buffer: *mut Ref) -> c_int;

    CreatePassBuilderOptions() -> Ref;
    DisposePassBuilderOptions(options: Ref);
    RunPasses(module: Ref, passes: *const c_char, machine: Ref, options: Ref) -> Ref;
}
