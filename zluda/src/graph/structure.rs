//! Graphs: nodes that hold work, and the edges between them.

use std::collections::{BTreeMap, HashSet};
use std::sync::Weak;
use std::sync::atomic::{AtomicBool, Ordering};

use ffi::{Object, Table};

use super::user_object::Hold;
use super::work::{Condition, KernelNode, Work};
use crate::context::Attributes;
use crate::objects::memory::GraphMemory;
use crate::prelude::*;

pub struct Graph {
    pub handle: CUgraph,
    pub cloned_from: Option<CUgraph>,
    /// Whether a node owns it.
    pub is_embedded: AtomicBool,
    pub body: Mutex<Body>,
}

#[derive(Default)]
pub struct Body {
    /// Handles grow with time, so this is the order of creation.
    pub nodes: BTreeMap<CUgraphNode, Node>,
    pub user_objects: Vec<Hold>,
    pub conditions: Vec<Arc<Condition>>,
    /// Alive while an executable of the graph is.
    pub executable: Weak<()>,
}

pub struct Node {
    pub work: Work,
    pub dependencies: Vec<Edge>,
    pub dependents: Vec<Edge>,
    pub attributes: Attributes,
    pub cloned_from: Option<CUgraphNode>,
}

/// An edge as one of its ends sees it.
#[derive(Clone, Copy)]
pub struct Edge {
    /// The other end.
    pub node: CUgraphNode,
    pub data: CUgraphEdgeData,
}

/// What a `CUgraphNode` names.
pub struct NodeRef {
    handle: CUgraphNode,
    graph: Weak<Graph>,
}

pub static GRAPHS: Table<Graph> = Table::new();

pub static NODES: Table<NodeRef> = Table::new();

impl Object for Graph {
    type Handle = CUgraph;
    type Error = Error;

    fn unknown() -> Error {
        CUDA_ERROR_INVALID_VALUE.into()
    }

    fn close(&self) {
        let body = std::mem::take(&mut *self.body.lock());
        for (handle, node) in body.nodes {
            NODES.discard(handle);
            node.work.discard();
        }
    }
}

impl Object for NodeRef {
    type Handle = CUgraphNode;
    type Error = Error;

    fn unknown() -> Error {
        CUDA_ERROR_INVALID_VALUE.into()
    }
}

pub fn get(handle: CUgraph) -> Result<Arc<Graph>> {
    GRAPHS.get(handle)
}

pub fn graph_of(node: CUgraphNode) -> Result<Arc<Graph>> {
    NODES.get(node)?.graph.upgrade().ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

/// Runs `action` under the lock of the node's graph.
pub fn with_node<R>(handle: CUgraphNode, action: impl FnOnce(&mut Node) -> Result<R>) -> Result<R> {
    action(graph_of(handle)?.body.lock().node(handle)?)
}

impl Edge {
    /// For the queries that cannot give an edge's data.
    pub fn refuse_loss(edges: &[Self]) -> Result {
        let has_data = edges.iter().any(|edge| edge.data.r#type != 0 || edge.data.from_port != 0);
        if has_data { Err(CUDA_ERROR_LOSSY_QUERY.into()) } else { Ok(()) }
    }
}

impl Graph {
    pub fn create() -> Result<Arc<Self>> {
        Self::empty(None)
    }

    fn empty(cloned_from: Option<CUgraph>) -> Result<Arc<Self>> {
        GRAPHS.insert(|handle| Self {
            handle,
            cloned_from,
            is_embedded: AtomicBool::new(false),
            body: Mutex::default(),
        })
    }

    pub fn destroy(&self) {
        GRAPHS.discard(self.handle);
    }

    /// The nodes are this graph's, and none comes twice.
    pub fn check_nodes(&self, edges: &[Edge]) -> Result {
        self.body.lock().check_nodes(edges)
    }

    pub fn add(self: &Arc<Self>, work: Work, dependencies: &[Edge]) -> Result<CUgraphNode> {
        let mut body = self.body.lock();
        let added =
            body.check_nodes(dependencies).and_then(|()| body.check_free(&work)).and_then(|()| self.new_handle());
        let handle = added.inspect_err(|_| work.discard())?;
        let node = Node {
            work,
            dependencies: Vec::new(),
            dependents: Vec::new(),
            attributes: Attributes::default(),
            cloned_from: None,
        };
        body.nodes.insert(handle, node);
        dependencies.iter().try_for_each(|&edge| body.connect(edge, handle))?;
        Ok(handle)
    }

    fn new_handle(self: &Arc<Self>) -> Result<CUgraphNode> {
        Ok(NODES.insert(|handle| NodeRef { handle, graph: Arc::downgrade(self) })?.handle)
    }

    /// Whether each of `nodes` is one of `ends`, or comes before one.
    pub fn leads_to(&self, nodes: &[CUgraphNode], ends: &[CUgraphNode]) -> bool {
        let reached = self.body.lock().up_to(ends);
        nodes.iter().all(|node| reached.contains(node))
    }

    /// The allocations that this graph makes, and has freed again by the time that a node behind `edges` runs.
    pub fn freed_before(&self, edges: &[Edge]) -> Vec<Arc<GraphMemory>> {
        let body = self.body.lock();
        let reached = body.up_to(&edges.iter().map(|edge| edge.node).collect::<Vec<_>>());
        let (mut made, mut freed) = (HashSet::new(), Vec::new());
        for (_, node) in body.nodes.iter().filter(|(handle, _)| reached.contains(handle)) {
            match &node.work {
                Work::Allocate(memory) => _ = made.insert(Arc::as_ptr(memory)),
                Work::Free(memory) if made.contains(&Arc::as_ptr(memory)) => freed.push(memory.clone()),
                _ => {}
            }
        }
        freed
    }

    pub fn duplicate(&self) -> Result<Arc<Self>> {
        let body = self.body.lock();
        body.refuse_second_copy()?;
        let twin = Self::empty(Some(self.handle))?;
        let copied = twin.copy_from(&body);
        copied.inspect_err(|_| twin.destroy()).map(|()| twin)
    }

    fn copy_from(self: &Arc<Self>, original: &Body) -> Result {
        let twins: BTreeMap<_, _> =
            original.nodes.keys().map(|&old| Ok((old, self.new_handle()?))).collect::<Result<_>>()?;
        let translate = |edges: &[Edge]| edges.iter().map(|&edge| Edge { node: twins[&edge.node], ..edge }).collect();
        let mut body = self.body.lock();
        body.user_objects = original.user_objects.clone();
        for (handle, node) in &original.nodes {
            let work = match &node.work {
                Work::Child(child) => get(*child)?.duplicate()?.embed()?,
                other => other.clone(),
            };
            let (dependencies, dependents) = (translate(&node.dependencies), translate(&node.dependents));
            let attributes = node.attributes.clone();
            body.nodes
                .insert(twins[handle], Node { work, dependencies, dependents, attributes, cloned_from: Some(*handle) });
        }
        Ok(())
    }

    /// Hands the graph over to a node.
    pub fn embed(self: Arc<Self>) -> Result<Work> {
        require(!self.is_embedded.swap(true, Ordering::Relaxed))?;
        Ok(Work::Child(self.handle))
    }
}

impl Body {
    /// These nodes, and all that come before one of them.
    fn up_to(&self, ends: &[CUgraphNode]) -> HashSet<CUgraphNode> {
        let (mut reached, mut frontier) = (HashSet::new(), ends.to_vec());
        while let Some(handle) = frontier.pop() {
            if reached.insert(handle)
                && let Some(node) = self.nodes.get(&handle)
            {
                frontier.extend(node.dependencies.iter().map(|edge| edge.node));
            }
        }
        reached
    }

    pub fn node(&mut self, handle: CUgraphNode) -> Result<&mut Node> {
        self.nodes.get_mut(&handle).ok_or(CUDA_ERROR_INVALID_VALUE.into())
    }

    fn check_nodes(&self, edges: &[Edge]) -> Result {
        let mut seen = HashSet::new();
        require(edges.iter().all(|edge| self.nodes.contains_key(&edge.node) && seen.insert(edge.node)))
    }

    /// A graph frees an allocation at most once.
    fn check_free(&self, work: &Work) -> Result {
        let Work::Free(memory) = work else { return Ok(()) };
        require(!self.nodes.values().any(|node| matches!(&node.work, Work::Free(other) if Arc::ptr_eq(other, memory))))
    }

    fn has_memory_nodes(&self) -> bool {
        self.nodes.values().any(|node| matches!(node.work, Work::Allocate(_) | Work::Free(_)))
    }

    /// A graph that owns addresses cannot be copied or taken apart.
    pub fn refuse_memory_nodes(&self) -> Result {
        if self.has_memory_nodes() { Err(CUDA_ERROR_NOT_SUPPORTED.into()) } else { Ok(()) }
    }

    /// Nor can one that owns conditions be copied, or have two executables.
    pub fn refuse_second_copy(&self) -> Result {
        let has_conditionals = self.nodes.values().any(|node| matches!(node.work, Work::Conditional(_)));
        if has_conditionals { Err(CUDA_ERROR_NOT_SUPPORTED.into()) } else { self.refuse_memory_nodes() }
    }

    /// A cycle is allowed here, and refused by instantiation.
    pub fn connect(&mut self, from: Edge, to: CUgraphNode) -> Result {
        self.node(from.node)?;
        let dependencies = &mut self.node(to)?.dependencies;
        require(from.node != to && dependencies.iter().all(|edge| edge.node != from.node))?;
        dependencies.push(from);
        self.node(from.node)?.dependents.push(Edge { node: to, ..from });
        Ok(())
    }

    pub fn disconnect(&mut self, from: CUgraphNode, to: CUgraphNode) -> Result {
        require(self.node(to)?.dependencies.extract_if(.., |edge| edge.node == from).count() > 0)?;
        self.node(from)?.dependents.retain(|edge| edge.node != to);
        Ok(())
    }
}

impl Node {
    pub fn kernel(&mut self) -> Result<&mut KernelNode> {
        match &mut self.work {
            Work::Kernel(node) => Ok(node),
            _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
        }
    }
}

impl Work {
    /// Whether `graph` is one that its node owns, at any depth.
    fn contains(&self, graph: CUgraph) -> bool {
        let holds_it = |own: &Graph| own.body.lock().nodes.values().any(|node| node.work.contains(graph));
        self.owned_graphs().any(|own| own.handle == graph || holds_it(&own))
    }

    pub fn owned_graphs(&self) -> impl Iterator<Item = Arc<Graph>> {
        self.graphs().iter().flat_map(|&handle| get(handle))
    }

    /// A graph cannot be moved into itself or into one of its children. The program then keeps it.
    pub fn refuse_cycle(&self, parent: CUgraph) -> Result {
        require(!self.contains(parent))
            .inspect_err(|_| self.owned_graphs().for_each(|graph| graph.is_embedded.store(false, Ordering::Relaxed)))
    }

    /// For work that no node holds any more.
    pub fn discard(&self) {
        self.graphs().iter().for_each(|&graph| GRAPHS.discard(graph));
    }
    /// Puts other work of the same kind in this one's place. A kernel stays cooperative, as that is an attribute.
    pub fn replace(&mut self, mut new: Work) -> Result<Work> {
        require(new.kind() == self.kind() && !matches!(new, Work::Allocate(_) | Work::Free(_) | Work::Conditional(_)))
            .inspect_err(|_| new.discard())?;
        if let (Work::Kernel(old), Work::Kernel(new)) = (&*self, &mut new) {
            new.reshape(|shape| {
                shape.is_cooperative = old.launch.shape.is_cooperative;
                Ok(())
            })?;
        }
        Ok(std::mem::replace(self, new))
    }
}
