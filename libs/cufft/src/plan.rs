//! A plan of cuFFT's: a number that names a problem, a stream and a work area.
//!
//! It can run in four ways, and each is a plan of rocFFT's with kernels to compile. So all but one wait for their use.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use parking_lot::Mutex;
use shim::prelude::*;
use shim::rocm::Owned;

use crate::problem::{Compiled, Elements, Problem, Way};
use crate::rocfft::*;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct cufftHandle(i32);

pub struct Plan {
    pub stream: Stream,
    pub allocates: bool,
    /// They steer NVIDIA's planner, and are only kept.
    pub properties: BTreeMap<i32, i64>,
    problem: Option<Problem>,
    ways: BTreeMap<Way, Compiled>,
    pub work_area: Ptr,
    pub work_size: usize,
    /// The work area that was allocated here, even if the program has since given another.
    own_area: Ptr,
}

static PLANS: Mutex<BTreeMap<i32, Arc<Mutex<Plan>>>> = Mutex::new(BTreeMap::new());

impl cufftHandle {
    pub fn create() -> Result<Self> {
        static NEXT: AtomicI32 = AtomicI32::new(1);
        let plan = Plan {
            stream: Stream::attach()?,
            allocates: true,
            properties: BTreeMap::new(),
            problem: None,
            ways: BTreeMap::new(),
            work_area: Ptr::NULL,
            work_size: 0,
            own_area: Ptr::NULL,
        };
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        PLANS.lock().insert(number, Arc::new(Mutex::new(plan)));
        Ok(Self(number))
    }

    pub fn with<R>(self, action: impl FnOnce(&mut Plan) -> Result<R>) -> Result<R> {
        let plan = PLANS.lock().get(&self.0).cloned().ok_or(Kind::UnknownHandle)?;
        action(&mut plan.lock())
    }

    pub fn update(self, change: impl FnOnce(&mut Plan)) -> Result {
        self.with(|plan| {
            change(plan);
            Ok(())
        })
    }

    pub fn destroy(self) -> Result {
        let _plan = PLANS.lock().remove(&self.0).ok_or(Kind::UnknownHandle)?;
        Ok(())
    }
}

impl Plan {
    /// Gives the size of the work area. A plan is made once.
    pub fn make(&mut self, problem: Problem) -> Result<usize> {
        if self.problem.is_some() {
            return Err(Kind::UnknownHandle.into());
        }
        // A handle may be created long before, with another device current.
        self.stream.context = Context::attach()?;
        let (way, compiled) = problem.compile_usual(self.stream.context)?;
        if self.allocates && compiled.work_size > 0 {
            self.own_area = self.stream.context.allocate(compiled.work_size)?;
        }
        (self.work_area, self.work_size, self.problem) = (self.own_area, compiled.work_size, Some(problem));
        self.ways.insert(way, compiled);
        Ok(self.work_size)
    }

    pub fn work_size(&self) -> Result<usize> {
        self.problem.as_ref().map(|_| self.work_size).ok_or(Kind::UnknownHandle.into())
    }

    /// `elements` are the types that the call names, if it names any.
    pub fn execute(&mut self, elements: Option<Elements>, input: Ptr, output: Ptr, direction: i32) -> Result {
        let problem = self.problem.as_ref().ok_or(Kind::UnknownHandle)?;
        require(!input.is_null() && !output.is_null() && elements.is_none_or(|it| it == problem.elements))?;
        let way = Way { is_inverse: problem.is_inverse(direction)?, is_in_place: input == output };
        let compiled = match self.ways.entry(way) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(problem.compile(self.stream.context, way)?),
        };
        let fits = compiled.work_size <= self.work_size && !self.work_area.is_null();
        let larger = self.stream.scratch(if fits { 0 } else { compiled.work_size })?;
        let area = if fits { self.work_area } else { larger.address };
        self.stream.submit(&mut |turn| {
            let info = Owned::new(rocfft_execution_info_create, rocfft_execution_info_destroy)?;
            rocfft_execution_info_set_stream(info.raw, Raw::stream_of(turn))?;
            if compiled.work_size > 0 {
                rocfft_execution_info_set_work_buffer(info.raw, area, compiled.work_size)?;
            }
            rocfft_execute(compiled.plan.raw, &input, &output, info.raw)
        })
    }
}

impl Drop for Plan {
    /// Failures mean that the context has faulted or is gone, and its work and memory with it.
    fn drop(&mut self) {
        // rocFFT unloads a plan's kernels without waiting for them, and then waits in a way that no fault ends.
        if !self.ways.is_empty() && self.stream.context.synchronize().is_err() {
            std::mem::forget(std::mem::take(&mut self.ways));
        }
        if !self.own_area.is_null() {
            let _ = self.stream.context.free(self.own_area);
        }
    }
}
