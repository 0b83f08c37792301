//! The handle with its stream and modes, and what the library says about itself.

use crate::prelude::*;

/// Only the session's modes reach rocBLAS. The others permit shortcuts that it does not take.
#[derive(Clone, Copy)]
pub struct Blas {
    pub session: Session,
    math_mode: i32,
    multiprocessor_target: i32,
    emulation: cublasEmulationStrategy_t,
}

constants! {
    i32: CUBLAS_DEFAULT_MATH = 0, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16,
    CUBLAS_FP32_EMULATED_BF16X9_MATH = 4, CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH = 8, CUBLAS_TF32_TENSOR_OP_MATH = 3,
}

/// Every bit that a math mode can have.
const MATH_MODES: i32 = CUBLAS_TF32_TENSOR_OP_MATH
    | CUBLAS_FP32_EMULATED_BF16X9_MATH
    | CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH
    | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
const WORKSPACE_ALIGNMENT: u64 = 256;

enumerations! {
    cublasEmulationStrategy_t {
        CUBLAS_EMULATION_STRATEGY_DEFAULT = 0, CUBLAS_EMULATION_STRATEGY_PERFORMANT = 1,
        CUBLAS_EMULATION_STRATEGY_EAGER = 2,
    }
}

impl Blas {
    #[inline]
    pub fn run(&self, work: &mut dyn FnMut(Raw) -> Result) -> Result {
        self.session.run(work)
    }

    pub fn before_answer(&self) -> Result {
        if self.session.modes.pointer == CUBLAS_POINTER_MODE_HOST { self.session.stream.settle() } else { Ok(()) }
    }

    /// As `run`, for a call that gives a result where the pointer mode says.
    pub fn ask(&self, work: &mut dyn FnMut(Raw) -> Result) -> Result {
        self.before_answer().and_then(|()| self.run(work))
    }
}

/// Changes a setting if `checked` holds a value. A bad handle is reported before a bad value.
fn change<T>(handle: Handle<Blas>, checked: Result<T>, apply: impl FnOnce(&mut Blas, T)) -> Result {
    let value = handle.get().and(checked)?;
    handle.update(|blas| apply(blas, value))
}

exports!(
    fn cublasCreate_v2(out: Out<Handle<Blas>>) {
        let (session, emulation) = (Session::start()?, CUBLAS_EMULATION_STRATEGY_DEFAULT);
        Handle::create(out, Blas { session, math_mode: CUBLAS_DEFAULT_MATH, multiprocessor_target: 0, emulation })
    }

    fn cublasDestroy_v2(handle: Handle<Blas>) {
        handle.destroy()
    }

    fn cublasSetStream_v2(handle: Handle<Blas>, stream: CUstream) {
        handle.update(|blas| blas.session.stream.handle = stream)
    }

    fn cublasGetStream_v2(handle: Handle<Blas>, out: Out<CUstream>) {
        out.write(handle.get()?.session.stream.handle)
    }

    /// The area is not used. rocBLAS fails where one is too small, and its own is already apart for each stream.
    fn cublasSetWorkspace_v2(handle: Handle<Blas>, workspace: Ptr, _size: usize) {
        handle.get()?;
        require(workspace.address().is_multiple_of(WORKSPACE_ALIGNMENT))
    }

    fn cublasSetPointerMode_v2(handle: Handle<Blas>, mode: cublasPointerMode_t) {
        change(handle, mode.known(), |blas, mode| blas.session.modes.pointer = mode)
    }

    fn cublasGetPointerMode_v2(handle: Handle<Blas>, out: Out<cublasPointerMode_t>) {
        out.write(handle.get()?.session.modes.pointer)
    }

    fn cublasSetAtomicsMode(handle: Handle<Blas>, mode: cublasAtomicsMode_t) {
        change(handle, mode.known(), |blas, mode| blas.session.modes.atomics = mode)
    }

    fn cublasGetAtomicsMode(handle: Handle<Blas>, out: Out<cublasAtomicsMode_t>) {
        out.write(handle.get()?.session.modes.atomics)
    }

    fn cublasSetMathMode(handle: Handle<Blas>, mode: i32) {
        change(handle, require(mode & !MATH_MODES == 0), |blas, ()| blas.math_mode = mode)
    }

    fn cublasGetMathMode(handle: Handle<Blas>, out: Out<i32>) {
        out.write(handle.get()?.math_mode)
    }

    /// No header declares it. cuSOLVER calls it on each handle that it makes.
    fn cublasSetEnvironmentMode(handle: Handle<Blas>) {
        handle.get().map(drop)
    }

    fn cublasSetSmCountTarget(handle: Handle<Blas>, count: i32) {
        change(handle, require(count >= 0), |blas, ()| blas.multiprocessor_target = count)
    }

    fn cublasGetSmCountTarget(handle: Handle<Blas>, out: Out<i32>) {
        out.write(handle.get()?.multiprocessor_target)
    }

    fn cublasSetEmulationStrategy(handle: Handle<Blas>, strategy: cublasEmulationStrategy_t) {
        change(handle, strategy.known(), |blas, strategy| blas.emulation = strategy)
    }

    fn cublasGetEmulationStrategy(handle: Handle<Blas>, out: Out<cublasEmulationStrategy_t>) {
        out.write(handle.get()?.emulation)
    }

    /// The handle may be null.
    fn cublasGetVersion_v2(_handle: Handle<Blas>, out: Out<i32>) {
        out.write(version().number(10_000))
    }

    fn cublasGetProperty(property: libraryPropertyType, out: Out<i32>) {
        out.write(version().property(property)?)
    }
);

value_exports!(
    fn cublasGetStatusName(status: u32) -> *const c_char {
        status_texts(status).0
    }

    fn cublasGetStatusString(status: u32) -> *const c_char {
        status_texts(status).1
    }

    fn cublasGetCudartVersion() -> usize {
        runtime_version()
    }
);
