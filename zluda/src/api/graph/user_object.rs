//! User objects.

use std::sync::atomic::AtomicU64;

use crate::api::callback;
use crate::graph;
use crate::graph::{Hold, USER_OBJECTS, UserObject};
use crate::prelude::*;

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
    let (destructor, references) = (callback::plain(destructor, data.address() as _)?, AtomicU64::new(count.into()));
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
    let (graph, object) = (graph::get(graph)?, USER_OBJECTS.get(handle)?);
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
    let graph = graph::get(graph)?;
    check_count(count)?;
    let holds = &mut graph.body.lock().user_objects;
    let hold = holds.iter_mut().find(|hold| hold.object.handle == handle).ok_or(CUDA_ERROR_INVALID_VALUE)?;
    hold.count = hold.count.checked_sub(count).ok_or(CUDA_ERROR_INVALID_VALUE)?;
    hold.object.release(count)?;
    holds.retain(|hold| hold.count > 0);
    Ok(())
}
