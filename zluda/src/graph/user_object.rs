//! User objects: a destructor of the program's that runs when neither it nor any graph refers to the object.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::prelude::*;
use crate::stream::host::HostCall;
use crate::{driver, worker};
use ffi::{Object, Table};

struct UserObject {
    handle: CUuserObject,
    destructor: HostCall,
    references: AtomicU64,
}

/// References that a graph or an executable has.
pub(super) struct Hold {
    object: Arc<UserObject>,
    count: u32,
}

static USER_OBJECTS: Table<UserObject> = Table::new();

impl Object for UserObject {
    type Handle = CUuserObject;
    type Error = Error;

    fn unknown() -> Error {
        CUDA_ERROR_INVALID_VALUE.into()
    }

    fn close(&self) {
        let destructor = self.destructor;
        worker::in_background(move || {
            if driver::get().is_ok() {
                destructor.call();
            }
        });
    }
}

impl UserObject {
    fn retain(&self, count: u32) {
        self.references.fetch_add(count.into(), Ordering::AcqRel);
    }

    fn release(&self, count: u32) -> Result {
        let before =
            self.references.fetch_update(Ordering::AcqRel, Ordering::Acquire, |it| it.checked_sub(count.into()));
        if before.map_err(|_| CUDA_ERROR_INVALID_VALUE)? == count.into() {
            USER_OBJECTS.discard(self.handle);
        }
        Ok(())
    }
}

impl Clone for Hold {
    fn clone(&self) -> Self {
        self.object.retain(self.count);
        Self { object: self.object.clone(), count: self.count }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // It fails only if the program has released references that were not its own.
        let _ = self.object.release(self.count);
    }
}

fn check_count(count: u32) -> Result {
    require((1..=i32::MAX as u32).contains(&count))
}

pub fn cuUserObjectCreate(
    out: Out<CUuserObject>,
    data: Out<c_void>,
    destructor: CUhostFn,
    count: u32,
    flags: u32,
) -> Result {
    check_count(count)?;
    require(!out.is_null() && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)?;
    let (destructor, references) = (HostCall::new(destructor, data.address() as _)?, AtomicU64::new(count.into()));
    out.write(USER_OBJECTS.insert(|handle| UserObject { handle, destructor, references })?.handle)
}

pub fn cuUserObjectRetain(handle: CUuserObject, count: u32) -> Result {
    check_count(count)?;
    USER_OBJECTS.get(handle).map(|object| object.retain(count))
}

pub fn cuUserObjectRelease(handle: CUuserObject, count: u32) -> Result {
    check_count(count)?;
    USER_OBJECTS.get(handle)?.release(count)
}

pub fn cuGraphRetainUserObject(graph: CUgraph, handle: CUuserObject, count: u32, flags: u32) -> Result {
    let (graph, object) = (super::get(graph)?, USER_OBJECTS.get(handle)?);
    check_count(count)?;
    require(flags <= CU_GRAPH_USER_OBJECT_MOVE)?;
    if flags != CU_GRAPH_USER_OBJECT_MOVE {
        object.retain(count);
    }
    let holds = &mut graph.body.lock().user_objects;
    match holds.iter_mut().find(|hold| hold.object.handle == handle) {
        Some(hold) => hold.count = hold.count.saturating_add(count),
        None => holds.push(Hold { object, count }),
    }
    Ok(())
}

pub fn cuGraphReleaseUserObject(graph: CUgraph, handle: CUuserObject, count: u32) -> Result {
    let graph = super::get(graph)?;
    check_count(count)?;
    let holds = &mut graph.body.lock().user_objects;
    let hold = holds.iter_mut().find(|hold| hold.object.handle == handle).ok_or(CUDA_ERROR_INVALID_VALUE)?;
    hold.count = hold.count.checked_sub(count).ok_or(CUDA_ERROR_INVALID_VALUE)?;
    hold.object.release(count)?;
    holds.retain(|hold| hold.count > 0);
    Ok(())
}
