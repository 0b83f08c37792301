//! What a stream can be given and a graph's node can hold.

use std::sync::atomic::Ordering;

use super::conditional::Conditional;
use super::{Graph, GraphMemory};
use crate::event::Event;
use crate::launch::{Launch, Parameters};
use crate::prelude::*;
use crate::stream::Lane;
use crate::stream::host::HostCall;
use crate::stream::library::LibraryCall;
use crate::stream::value::ValueBatch;
use crate::transfer::{Fill, Transfer};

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
    Child(Arc<Graph>),
    Conditional(Arc<Conditional>),
    /// A program sees it as a child graph that it cannot open.
    Library(Arc<LibraryCall>),
    Allocate(Arc<GraphMemory>),
    Free(Arc<GraphMemory>),
}

pub struct CopyNode {
    pub transfer: Transfer,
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
    pub fn new(launch: Launch<'static>, parameters: Parameters) -> Result<Self> {
        let kernel = launch.function.view().info();
        let mut values = vec![0; kernel.parameter_size as usize];
        parameters.write(kernel, &mut values)?;
        let values: Arc<[u8]> = values.into();
        let pointers = kernel.parameters.iter().map(|it| values.as_ptr().addr() + it.offset as usize).collect();
        Ok(Self { launch, values, pointers })
    }

    pub fn parameters(&self) -> Parameters<'_> {
        Parameters::Packed(&self.values)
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
            Self::Conditional(_) => CU_GRAPH_NODE_TYPE_CONDITIONAL,
            Self::Child(_) | Self::Library(_) => CU_GRAPH_NODE_TYPE_GRAPH,
            Self::Allocate(_) => CU_GRAPH_NODE_TYPE_MEM_ALLOC,
            Self::Free(_) => CU_GRAPH_NODE_TYPE_MEM_FREE,
        }
    }

    /// A child graph is not queued as such: an executable has its nodes in its place.
    pub fn enqueue(&self, lane: &mut Lane) -> Result {
        match self {
            Self::Empty | Self::Child(_) => Ok(()),
            Self::Kernel(node) => {
                lane.within(&node.launch.function.module.context, |lane| node.launch.enqueue(lane, node.parameters()))
            }
            Self::Copy(copy) => copy.transfer.enqueue(lane),
            Self::Fill(fill) => fill.enqueue(lane),
            Self::Host(call) => call.enqueue(lane),
            Self::Record(event) => lane.within(&event.context, |lane| event.record(lane)),
            Self::Wait(event) => event.hold_back(lane),
            Self::Values(batch) => lane.within(&batch.context, |lane| batch.enqueue(lane)),
            Self::Conditional(node) => node.run(lane),
            Self::Library(call) => call.enqueue(lane),
            Self::Allocate(memory) => {
                memory.allocate();
                Ok(())
            }
            Self::Free(memory) => memory.free_after(lane),
        }
    }

    /// The graphs that its node owns.
    pub(super) fn graphs(&self) -> &[Arc<Graph>] {
        match self {
            Self::Child(child) => std::slice::from_ref(child),
            Self::Conditional(node) => &node.bodies,
            _ => &[],
        }
    }

    /// Whether `graph` is one that its node owns, at any depth.
    fn contains(&self, graph: CUgraph) -> bool {
        let holds_it = |own: &Graph| own.body.lock().nodes.values().any(|node| node.work.contains(graph));
        self.graphs().iter().any(|own| own.handle == graph || holds_it(own))
    }

    /// A graph cannot be moved into itself or into one of its children. The program then keeps it.
    pub(super) fn refuse_cycle(&self, parent: CUgraph) -> Result {
        require(!self.contains(parent))
            .inspect_err(|_| self.graphs().iter().for_each(|graph| graph.is_embedded.store(false, Ordering::Relaxed)))
    }

    /// For work that no node holds any more.
    pub(super) fn discard(&self) {
        self.graphs().iter().for_each(|graph| graph.destroy());
    }
}
