//! The calls that make a plan or tell the size of its work area. Each verb takes each way of stating a problem.

use shim::prelude::*;

use crate::CUFFT_INVALID_TYPE;
use crate::plan::cufftHandle;
use crate::problem::{Elements, Problem, Spread, cufftType};

fn simple(sizes: &[i32], kind: cufftType, count: i32) -> Result<Problem> {
    Problem::new(sizes.iter().map(|&size| size.into()).collect(), count.into(), kind.elements()?, None)
}

/// A side is its embedding, stride and distance. Without both embeddings, the data is packed.
fn many<I: Copy + Into<i64>>(
    rank: i32,
    sizes: In<I>,
    sides: [(In<I>, I, I); 2],
    elements: Elements,
    count: I,
) -> Result<Problem> {
    require((1..=3).contains(&rank))?;
    let list = |numbers: In<I>| Ok::<Vec<i64>, Error>(numbers.list(rank)?.into_iter().map(Into::into).collect());
    let spread = |(embedding, stride, distance): (In<I>, I, I)| {
        list(embedding).map(|embedding| Spread { embedding, stride: stride.into(), distance: distance.into() })
    };
    let is_packed = sides.iter().any(|(embedding, ..)| embedding.is_null());
    let spreads = if is_packed { None } else { Some([spread(sides[0])?, spread(sides[1])?]) };
    Problem::new(list(sizes)?, count.into(), elements, spreads)
}

/// The types of the Xt interface, where the arithmetic has one too.
fn elements(input: cudaDataType, output: cudaDataType, arithmetic: cudaDataType) -> Result<Elements> {
    if arithmetic.real() == input.real() { Ok([input, output]) } else { Err(Kind::Status(CUFFT_INVALID_TYPE).into()) }
}

fn plan(out: Out<cufftHandle>, problem: Problem) -> Result {
    out.check()?;
    let handle = cufftHandle::create()?;
    match handle.with(|plan| plan.make(problem)) {
        Ok(_) => out.write(handle),
        Err(error) => handle.destroy().and(Err(error)),
    }
}

fn make(handle: cufftHandle, problem: Result<Problem>, size: Out<usize>) -> Result {
    size.offer(handle.with(|plan| plan.make(problem?))?);
    Ok(())
}

fn estimate(problem: Result<Problem>, size: Out<usize>) -> Result {
    size.write(problem?.compile_usual(Context::attach()?)?.1.work_size)
}

fn measure(handle: cufftHandle, problem: Result<Problem>, size: Out<usize>) -> Result {
    handle.with(|_| estimate(problem, size))
}

/// Exports the verbs that a way of stating a problem has.
macro_rules! verbs {
    ($($make:ident, $measure:ident $(, $plan:ident, $estimate:ident)?: $arguments:tt => $problem:expr;)*) => {$(
        verbs!(@on_handle $make, $measure, $arguments, $problem);
        $(verbs!(@alone $plan, $estimate, $arguments, $problem);)?
    )*};
    (@on_handle $make:ident, $measure:ident, ($($argument:ident: $type:ty),* $(,)?), $problem:expr) => {
        exports! {
            fn $make(handle: cufftHandle, $($argument: $type,)* size: Out<usize>) { make(handle, $problem, size) }
            fn $measure(handle: cufftHandle, $($argument: $type,)* size: Out<usize>) { measure(handle, $problem, size) }
        }
    };
    (@alone $plan:ident, $estimate:ident, ($($argument:ident: $type:ty),* $(,)?), $problem:expr) => {
        exports! {
            fn $plan(out: Out<cufftHandle>, $($argument: $type),*) { plan(out, $problem?) }
            fn $estimate($($argument: $type,)* size: Out<usize>) { estimate($problem, size) }
        }
    };
}

verbs! {
    cufftMakePlan1d, cufftGetSize1d, cufftPlan1d, cufftEstimate1d:
        (nx: i32, kind: cufftType, count: i32) => simple(&[nx], kind, count);

    cufftMakePlan2d, cufftGetSize2d, cufftPlan2d, cufftEstimate2d:
        (nx: i32, ny: i32, kind: cufftType) => simple(&[nx, ny], kind, 1);

    cufftMakePlan3d, cufftGetSize3d, cufftPlan3d, cufftEstimate3d:
        (nx: i32, ny: i32, nz: i32, kind: cufftType) => simple(&[nx, ny, nz], kind, 1);

    cufftMakePlanMany, cufftGetSizeMany, cufftPlanMany, cufftEstimateMany: (
        rank: i32, n: In<i32>, inembed: In<i32>, istride: i32, idist: i32, onembed: In<i32>, ostride: i32, odist: i32,
        kind: cufftType, count: i32,
    ) => many(rank, n, [(inembed, istride, idist), (onembed, ostride, odist)], kind.elements()?, count);

    cufftMakePlanMany64, cufftGetSizeMany64: (
        rank: i32, n: In<i64>, inembed: In<i64>, istride: i64, idist: i64, onembed: In<i64>, ostride: i64, odist: i64,
        kind: cufftType, count: i64,
    ) => many(rank, n, [(inembed, istride, idist), (onembed, ostride, odist)], kind.elements()?, count);
}

macro_rules! typed_verbs {
    ($($name:ident => $verb:ident),*) => {
        exports! {$(
            fn $name(
                handle: cufftHandle, rank: i32, n: In<i64>, inembed: In<i64>, istride: i64, idist: i64,
                input: cudaDataType, onembed: In<i64>, ostride: i64, odist: i64, output: cudaDataType, count: i64,
                size: Out<usize>, arithmetic: cudaDataType,
            ) {
                let sides = [(inembed, istride, idist), (onembed, ostride, odist)];
                $verb(handle, many(rank, n, sides, elements(input, output, arithmetic)?, count), size)
            }
        )*}
    };
}

typed_verbs!(cufftXtMakePlanMany => make, cufftXtGetSizeMany => measure);
