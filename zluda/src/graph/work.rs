//! What a stream can be given and a graph's node can hold.

use hip::Shared;

use crate::objects::event::Event;
use crate::objects::lane::Lane;
use crate::objects::memory::GraphMemory;
use crate::ops::copy::Transfer;
use crate::ops::fill::Fill;
use crate::ops::host::{HostCall, run_aside};
use crate::ops::launch::{Launch, Shape, Values};
use crate::ops::library::LibraryCall;
use crate::ops::semaphore::{self, SemaphoreBatch};
use crate::ops::value::ValueBatch;
use crate::prelude::*;

#[derive(Clone)]
pub enum Work {
    Empty,
    Kernel(KernelNode),
    Copy(Arc<CopyNode>),
    Fill(Fill),
    Host(HostCall),
    Record(Arc<Event>),
    Wait(Arc<Event>),
    Values(Arc<ValueBatch>),
    Semaphores(Arc<SemaphoreBatch>),
    Child(CUgraph),
    Conditional(Arc<Conditional>),
    /// A program sees it as a child graph that it cannot open.
    Library(Arc<LibraryCall>),
    Allocate(Arc<GraphMemory>),
    Free(Arc<GraphMemory>),
}

pub struct CopyNode {
    pub transfer: Transfer<'static>,
    /// For the program to read back.
    pub given: CUDA_MEMCPY3D,
}

/// A launch with its own copy of the parameters.
#[derive(Clone)]
pub struct KernelNode {
    pub launch: Launch<'static>,
    values: Arc<[u8]>,
    /// The address of each value, for the program to read back.
    pointers: Arc<[usize]>,
}

impl KernelNode {
    pub fn new(launch: Launch<'static>, parameters: impl Values) -> Result<Self> {
        let kernel = launch.function.view().info();
        let mut values = vec![0; kernel.parameter_size as usize];
        parameters.write(kernel, &mut values)?;
        let values: Arc<[u8]> = values.into();
        let pointers = kernel.parameters.iter().map(|it| values.as_ptr().addr() + it.offset as usize).collect();
        Ok(Self { launch, values, pointers })
    }

    pub fn parameters(&self) -> &[u8] {
        &self.values
    }

    pub fn reshape(&mut self, change: impl FnOnce(&mut Shape) -> Result) -> Result {
        let mut shape = self.launch.shape;
        change(&mut shape)?;
        self.launch = Launch::new(Arc::clone(&self.launch.function), shape)?;
        Ok(())
    }

    /// A `kernelParams` array that is valid until the node changes.
    pub fn pointers(&self) -> *mut *mut c_void {
        if self.pointers.is_empty() { std::ptr::null_mut() } else { self.pointers.as_ptr() as _ }
    }
}

impl Work {
    pub fn kind(&self) -> CUgraphNodeType {
        match self {
            Self::Empty => CU_GRAPH_NODE_TYPE_EMPTY,
            Self::Kernel(_) => CU_GRAPH_NODE_TYPE_KERNEL,
            Self::Copy(_) => CU_GRAPH_NODE_TYPE_MEMCPY,
            Self::Fill(_) => CU_GRAPH_NODE_TYPE_MEMSET,
            Self::Host(_) => CU_GRAPH_NODE_TYPE_HOST,
            Self::Record(_) => CU_GRAPH_NODE_TYPE_EVENT_RECORD,
            Self::Wait(_) => CU_GRAPH_NODE_TYPE_WAIT_EVENT,
            Self::Values(_) => CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
            Self::Semaphores(batch) => match batch.values {
                semaphore::Values::Signal(_) => CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL,
                semaphore::Values::Wait(_) => CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT,
            },
            Self::Conditional(_) => CU_GRAPH_NODE_TYPE_CONDITIONAL,
            Self::Child(_) | Self::Library(_) => CU_GRAPH_NODE_TYPE_GRAPH,
            Self::Allocate(_) => CU_GRAPH_NODE_TYPE_MEM_ALLOC,
            Self::Free(_) => CU_GRAPH_NODE_TYPE_MEM_FREE,
        }
    }

    /// The graphs that its node owns.
    pub fn graphs(&self) -> &[CUgraph] {
        match self {
            Self::Child(child) => std::slice::from_ref(child),
            Self::Conditional(node) => &node.bodies,
            _ => &[],
        }
    }

    /// Graphs within graphs, and allocations, are not queued as such: a script takes care of them.
    pub fn enqueue(&self, lane: &mut Lane) -> Result {
        match self {
            Self::Empty | Self::Child(_) | Self::Conditional(_) | Self::Allocate(_) => Ok(()),
            Self::Kernel(node) => {
                lane.within(&node.launch.function.module.context, |lane| node.launch.enqueue(lane, node.parameters()))
            }
            Self::Copy(copy) if copy.transfer.has_pageable_side() => {
                let transfer = copy.transfer;
                run_aside(lane, move |lane| transfer.enqueue(lane))
            }
            Self::Copy(copy) => copy.transfer.enqueue(lane),
            Self::Fill(fill) => fill.enqueue(lane),
            Self::Host(call) => call.enqueue(lane),
            Self::Record(event) => lane.within(&event.context, |lane| event.record(lane)),
            Self::Wait(event) => event.hold_back(lane),
            Self::Values(batch) => lane.within(&batch.context, |lane| batch.enqueue(lane)),
            Self::Semaphores(batch) => batch.enqueue(lane),
            Self::Library(call) => call.enqueue(lane),
            Self::Free(memory) => memory.free(Some((lane.stream.mark()?, lane.stream.order))),
        }
    }
}

/// What a conditional handle names. The handle is the address of the value, which `cudaGraphSetConditional` stores to.
/// It lasts as long as its graph, or an executable that uses it.
pub struct Condition {
    pub value: Shared,
    /// The value at the start of each launch.
    pub default: Option<u32>,
}

#[derive(Clone)]
pub struct Conditional {
    pub condition: Arc<Condition>,
    pub kind: CUgraphConditionalNodeType,

    /// The program reads it for as long as the node exists.
    pub bodies: Arc<[CUgraph]>,
}

impl Conditional {
    /// Whether an update may put `other` in this node's place.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        self.kind == other.kind && self.bodies.len() == other.bodies.len()
    }
}
