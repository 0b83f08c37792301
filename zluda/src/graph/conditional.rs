//! Conditional nodes. HIP has none, so a launch waits at each for the work before it, and the host picks the body.
//!
//! A handle is the address of its value, in host memory that `cudaGraphSetConditional` stores to.

use std::collections::BTreeMap;
use std::sync::Weak;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Graph, Work};
use crate::context;
use crate::memory::Shared;
use crate::prelude::*;
use crate::stream::Lane;

const ASSIGN_DEFAULT: u32 = 1;

/// What a handle names. It lasts as long as its graph, or an executable that uses it.
pub struct Condition {
    value: Shared<AtomicU64>,
    /// The value at the start of each launch.
    default: Option<u32>,
}

/// The conditions that no node has taken yet, by handle.
static UNUSED: Mutex<BTreeMap<CUgraphConditionalHandle, Weak<Condition>>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
pub struct Conditional {
    condition: Arc<Condition>,
    kind: CUgraphConditionalNodeType,
    pub bodies: Vec<Arc<Graph>>,
    /// The program reads it for as long as the node exists.
    handles: Arc<[CUgraph]>,
    /// Each body's work, in an executable.
    scripts: Vec<Vec<Work>>,
}

impl Conditional {
    /// The bodies' handles go back into the program's structure.
    pub(super) fn new(given: Out<CUDA_CONDITIONAL_NODE_PARAMS>) -> Result<Self> {
        let request = given.read()?;
        context::get_or_current(request.ctx)?;
        require(match request.r#type {
            CU_GRAPH_COND_TYPE_IF => matches!(request.size, 1 | 2),
            CU_GRAPH_COND_TYPE_WHILE => request.size == 1,
            CU_GRAPH_COND_TYPE_SWITCH => (1..=u32::from(u16::MAX)).contains(&request.size),
            _ => false,
        })?;
        let condition = UNUSED.lock().remove(&request.handle).and_then(|it| it.upgrade());
        let condition = condition.ok_or(CUDA_ERROR_INVALID_VALUE)?;
        let bodies: Vec<_> = (0..request.size).map(|_| Graph::create()).collect::<Result<_>>()?;
        bodies.iter().for_each(|body| body.is_embedded.store(true, Ordering::Relaxed));
        let handles: Arc<[_]> = bodies.iter().map(|body| body.handle).collect();
        given.write(CUDA_CONDITIONAL_NODE_PARAMS { phGraph_out: handles.as_ptr().cast_mut(), ..request })?;
        Ok(Self { condition, kind: request.r#type, bodies, handles, scripts: Vec::new() })
    }

    /// Whether an update may put `other` in this node's place.
    pub(super) fn has_shape_of(&self, other: &Self) -> bool {
        self.kind == other.kind && self.handles.len() == other.handles.len()
    }

    pub(super) fn with_scripts(&self, scripts: Vec<Vec<Work>>) -> Work {
        Work::Conditional(Arc::new(Self { scripts, ..self.clone() }))
    }

    /// Gives the conditions in `work` their defaults, as a launch does first.
    pub(super) fn assign_defaults(work: &[Work], lane: &Lane) -> Result {
        for work in work {
            let Work::Conditional(node) = work else { continue };
            if let Some(default) = node.condition.default {
                // A kernel of the launch before may still set it.
                lane.drain()?;
                node.condition.value[0].store(default.into(), Ordering::SeqCst);
            }
            node.scripts.iter().try_for_each(|script| Self::assign_defaults(script, lane))?;
        }
        Ok(())
    }

    pub(super) fn run(&self, lane: &mut Lane) -> Result {
        loop {
            lane.drain()?;
            let value = self.condition.value[0].load(Ordering::SeqCst) as usize;
            let body = if self.kind == CU_GRAPH_COND_TYPE_SWITCH { value } else { usize::from(value == 0) };
            let Some(script) = self.scripts.get(body) else { return Ok(()) };
            script.iter().try_for_each(|work| work.enqueue(lane))?;
            if self.kind != CU_GRAPH_COND_TYPE_WHILE {
                return Ok(());
            }
        }
    }
}

pub fn cuGraphConditionalHandleCreate(
    out: Out<CUgraphConditionalHandle>,
    graph: CUgraph,
    context: CUcontext,
    default: u32,
    flags: u32,
) -> Result {
    let (graph, context) = (super::get(graph)?, context::get_or_current(context)?);
    require(!out.is_null() && flags <= ASSIGN_DEFAULT)?;
    let default = (flags == ASSIGN_DEFAULT).then_some(default);
    let condition = Arc::new(Condition { value: Shared::zeroed(context.device, 1)?, default });
    let handle = condition.value.address();
    graph.body.lock().conditions.push(condition.clone());
    let mut unused = UNUSED.lock();
    unused.retain(|_, other| other.strong_count() > 0);
    unused.insert(handle, Arc::downgrade(&condition));
    out.write(handle)
}
