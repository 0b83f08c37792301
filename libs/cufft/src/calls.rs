//! The calls that steer and run a plan.

use shim::prelude::*;

use crate::plan::cufftHandle;
use crate::problem::*;

enumerations! {
    cufftProperty { NVFFT_PLAN_PROPERTY_INT64_PATIENT_JIT = 1, NVFFT_PLAN_PROPERTY_INT64_MAX_NUM_HOST_THREADS = 2 }
    cufftXtWorkAreaPolicy { CUFFT_WORKAREA_MINIMAL = 0, CUFFT_WORKAREA_USER = 1, CUFFT_WORKAREA_PERFORMANCE = 2 }
}

fn version() -> Version {
    Version::by_own_name(Version(12, 0, 0), Version(11, 4, 1))
}

fn execute(handle: cufftHandle, kind: cufftType, input: Ptr, output: Ptr, direction: i32) -> Result {
    handle.with(|plan| plan.execute(Some(kind.elements()?), input, output, direction))
}

exports!(
    fn cufftCreate(out: Out<cufftHandle>) {
        out.check()?;
        out.write(cufftHandle::create()?)
    }

    fn cufftDestroy(handle: cufftHandle) {
        handle.destroy()
    }

    fn cufftSetStream(handle: cufftHandle, stream: CUstream) {
        handle.update(|plan| plan.stream.handle = stream)
    }

    fn cufftSetAutoAllocation(handle: cufftHandle, allocates: i32) {
        handle.update(|plan| plan.allocates = allocates != 0)
    }

    fn cufftGetSize(handle: cufftHandle, out: Out<usize>) {
        handle.with(|plan| out.write(plan.work_size()?))
    }

    fn cufftSetWorkArea(handle: cufftHandle, area: Ptr) {
        handle.update(|plan| plan.work_area = area)
    }

    /// There is an area for each GPU of the plan, which has one.
    fn cufftXtSetWorkArea(handle: cufftHandle, areas: In<Ptr>) {
        let area = areas.read()?;
        handle.update(|plan| plan.work_area = area)
    }

    /// The plan then asks for no area, and takes what it needs from the stream's pool while it runs.
    fn cufftXtSetWorkAreaPolicy(handle: cufftHandle, policy: cufftXtWorkAreaPolicy, size: Out<usize>) {
        if policy.known()? != CUFFT_WORKAREA_MINIMAL {
            return Err(Error::unsupported(format_args!("{policy:?}")));
        }
        size.offer(0);
        handle.update(|plan| plan.work_size = 0)
    }

    fn cufftExecC2C(handle: cufftHandle, input: Ptr, output: Ptr, direction: i32) {
        execute(handle, CUFFT_C2C, input, output, direction)
    }

    fn cufftExecZ2Z(handle: cufftHandle, input: Ptr, output: Ptr, direction: i32) {
        execute(handle, CUFFT_Z2Z, input, output, direction)
    }

    fn cufftExecR2C(handle: cufftHandle, input: Ptr, output: Ptr) {
        execute(handle, CUFFT_R2C, input, output, CUFFT_FORWARD)
    }

    fn cufftExecD2Z(handle: cufftHandle, input: Ptr, output: Ptr) {
        execute(handle, CUFFT_D2Z, input, output, CUFFT_FORWARD)
    }

    fn cufftExecC2R(handle: cufftHandle, input: Ptr, output: Ptr) {
        execute(handle, CUFFT_C2R, input, output, CUFFT_INVERSE)
    }

    fn cufftExecZ2D(handle: cufftHandle, input: Ptr, output: Ptr) {
        execute(handle, CUFFT_Z2D, input, output, CUFFT_INVERSE)
    }

    fn cufftXtExec(handle: cufftHandle, input: Ptr, output: Ptr, direction: i32) {
        handle.with(|plan| plan.execute(None, input, output, direction))
    }

    fn cufftSetPlanPropertyInt64(handle: cufftHandle, property: cufftProperty, value: i64) {
        property.known()?;
        handle.update(|plan| _ = plan.properties.insert(property.0, value))
    }

    fn cufftResetPlanProperty(handle: cufftHandle, property: cufftProperty) {
        property.known()?;
        handle.update(|plan| _ = plan.properties.remove(&property.0))
    }

    fn cufftGetPlanPropertyInt64(handle: cufftHandle, property: cufftProperty, out: Out<i64>) {
        handle.with(|plan| out.write(plan.properties.get(&property.known()?.0).copied().unwrap_or(0)))
    }

    fn cufftGetVersion(out: Out<i32>) {
        out.write(version().number(1000))
    }

    fn cufftGetProperty(property: libraryPropertyType, out: Out<i32>) {
        out.write(version().property(property)?)
    }
);
