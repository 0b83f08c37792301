//! Graphs. The buffers around a kernel in a graph cannot be seen from outside, so the layer keeps a plain copy of each
//! executable graph, and launches that node by node in the graph's place. Where that cannot be done, it uses stand-ins.

mod stand_ins;

use std::collections::{BTreeSet, HashMap};
use std::ptr::null_mut;

use cuda_types::*;
use dump::{Error, query};

use crate::call_log::CallLog;
use crate::kernel::{Kernel, Passed, Pointers, apply_attribute};
use crate::tracker::Tracker;

#[derive(Default)]
pub struct Graphs {
    pub executables: HashMap<CUgraphExec, Graph>,
    /// The bodies of conditional nodes, which the driver names only when it makes them.
    pub bodies: HashMap<CUgraphNode, Vec<CUgraph>>,
    /// The graph that each executable with stand-ins was made from. Its nodes are the only way to the executable's.
    pub sources: HashMap<CUgraphExec, CUgraph>,
    /// Sources that the program has destroyed, and that live on until their last executable ends.
    pub kept: Vec<CUgraph>,
}

#[derive(Clone)]
pub struct Graph {
    /// In the driver's order, by which an update pairs them with those of another graph.
    pub nodes: Vec<Node>,
    /// Indices, each after those that it depends on.
    order: Vec<usize>,
}

#[derive(Clone)]
pub struct Node {
    pub handle: CUgraphNode,
    pub is_enabled: bool,
    pub work: Work,
}

#[derive(Clone)]
pub enum Work {
    Nothing,
    Kernel(Kernel),
    Copy(CUDA_MEMCPY3D),
    Fill(CUDA_MEMSET_NODE_PARAMS),
    Host(CUDA_HOST_NODE_PARAMS),
    Record(CUevent),
    Wait(CUevent),
    Child(Graph),
    /// This and the following only the driver can do.
    Conditional(Vec<Graph>),
    Allocate {
        address: u64,
        size: usize,
    },
    Free(u64),
    Other,
}

impl Graph {
    /// The enabled nodes, in an order that the edges allow. Those of a child or a body follow their parent.
    pub fn steps(&self) -> Vec<&Node> {
        let enabled = self.order.iter().map(|&index| &self.nodes[index]).filter(|node| node.is_enabled);
        enabled.flat_map(|node| [node].into_iter().chain(node.work.graphs().iter().flat_map(Graph::steps))).collect()
    }

    pub fn has_conditions(&self) -> bool {
        self.steps().iter().any(|node| matches!(node.work, Work::Conditional(_)))
    }

    pub fn needs_the_driver(&self) -> bool {
        self.nodes.iter().any(|node| match &node.work {
            Work::Child(child) => child.needs_the_driver(),
            Work::Kernel(kernel) => kernel.arguments.is_none(),
            work => matches!(work, Work::Conditional(_) | Work::Allocate { .. } | Work::Free(_) | Work::Other),
        })
    }

    pub fn node(&mut self, handle: CUgraphNode) -> Option<&mut Node> {
        match self.nodes.iter().position(|node| node.handle == handle) {
            Some(index) => Some(&mut self.nodes[index]),
            None => self.nodes.iter_mut().flat_map(|node| node.work.graphs_mut()).find_map(|graph| graph.node(handle)),
        }
    }

    /// After an update, the nodes keep their handles and whether they are enabled.
    pub fn succeed(&mut self, old: &Graph) {
        for (new, old) in self.nodes.iter_mut().zip(&old.nodes) {
            (new.handle, new.is_enabled) = (old.handle, old.is_enabled);
            new.work.succeed(&old.work);
        }
    }
}

impl Node {
    pub fn kernel(&self) -> Option<(CUgraphNode, &Kernel)> {
        if let Work::Kernel(kernel) = &self.work { Some((self.handle, kernel)) } else { None }
    }
}

impl Work {
    fn graphs(&self) -> &[Graph] {
        match self {
            Work::Child(child) => std::slice::from_ref(child),
            Work::Conditional(bodies) => bodies,
            _ => &[],
        }
    }

    fn graphs_mut(&mut self) -> &mut [Graph] {
        match self {
            Work::Child(child) => std::slice::from_mut(child),
            Work::Conditional(bodies) => bodies,
            _ => &mut [],
        }
    }

    pub fn succeed(&mut self, old: &Work) {
        self.graphs_mut().iter_mut().zip(old.graphs()).for_each(|(new, old)| new.succeed(old));
    }
}

fn code_of(result: Result<(), Error>) -> CUresult {
    match result {
        Ok(()) => CUDA_SUCCESS,
        Err(Error::Cuda { result, .. }) => result,
        Err(_) => CUDA_ERROR_UNKNOWN,
    }
}

impl Tracker {
    pub fn copy_graph(&self, graph: CUgraph) -> Result<Graph, Error> {
        let driver = self.driver;
        // SAFETY: each array has the length that the driver has just given.
        let (handles, from, to) = unsafe {
            let (mut nodes, mut edges) = (0, 0);
            driver.cuGraphGetNodes(graph, null_mut(), &mut nodes)?;
            let get_edges = |from, to, data, count: *mut usize| {
                driver
                    .cuGraphGetEdges_v2(graph, from, to, data, count)
                    .or_else(|_| driver.cuGraphGetEdges(graph, from, to, count))
            };
            get_edges(null_mut(), null_mut(), null_mut(), &mut edges)?;
            let [mut handles, mut from, mut to] = [nodes, edges, edges].map(|count| vec![CUgraphNode::NULL; count]);
            if nodes > 0 {
                driver.cuGraphGetNodes(graph, handles.as_mut_ptr(), &mut nodes)?;
            }
            if edges > 0 {
                get_edges(
                    from.as_mut_ptr(),
                    to.as_mut_ptr(),
                    vec![CUgraphEdgeData::default(); edges].as_mut_ptr(),
                    &mut edges,
                )?;
            }
            (handles, from, to)
        };
        let nodes = handles.iter().map(|&handle| Node {
            handle,
            is_enabled: true,
            work: self.work_of(handle).unwrap_or(Work::Other),
        });
        Ok(Graph { nodes: nodes.collect(), order: sorted(&handles, from.into_iter().zip(to)) })
    }

    fn work_of(&self, node: CUgraphNode) -> Result<Work, Error> {
        let driver = self.driver;
        // SAFETY: the outputs are valid, and a kernel node's arguments are the driver's own copy.
        unsafe {
            Ok(match query!(driver, cuGraphNodeGetType(node))? {
                CU_GRAPH_NODE_TYPE_EMPTY => Work::Nothing,
                CU_GRAPH_NODE_TYPE_KERNEL => {
                    let mut kernel = self.node_kernel(&query!(driver, cuGraphKernelNodeGetParams_v2(node))?);
                    for id in [CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION] {
                        if let Ok(value) = query!(driver, cuGraphKernelNodeGetAttribute(node, id)) {
                            apply_attribute(&mut kernel.shape, &CUlaunchAttribute { id, value, ..Default::default() });
                        }
                    }
                    Work::Kernel(kernel)
                }
                CU_GRAPH_NODE_TYPE_MEMCPY => Work::Copy(query!(driver, cuGraphMemcpyNodeGetParams(node))?),
                CU_GRAPH_NODE_TYPE_MEMSET => Work::Fill(query!(driver, cuGraphMemsetNodeGetParams(node))?),
                CU_GRAPH_NODE_TYPE_HOST => Work::Host(query!(driver, cuGraphHostNodeGetParams(node))?),
                CU_GRAPH_NODE_TYPE_EVENT_RECORD => Work::Record(query!(driver, cuGraphEventRecordNodeGetEvent(node))?),
                CU_GRAPH_NODE_TYPE_WAIT_EVENT => Work::Wait(query!(driver, cuGraphEventWaitNodeGetEvent(node))?),
                CU_GRAPH_NODE_TYPE_GRAPH => {
                    Work::Child(self.copy_graph(query!(driver, cuGraphChildGraphNodeGetGraph(node))?)?)
                }
                CU_GRAPH_NODE_TYPE_CONDITIONAL => {
                    let bodies = self.graphs.lock().bodies.get(&node).cloned().unwrap_or_default();
                    Work::Conditional(bodies.into_iter().map(|body| self.copy_graph(body)).collect::<Result<_, _>>()?)
                }
                CU_GRAPH_NODE_TYPE_MEM_ALLOC => {
                    let it: CUDA_MEM_ALLOC_NODE_PARAMS = query!(driver, cuGraphMemAllocNodeGetParams(node))?;
                    Work::Allocate { address: it.dptr, size: it.bytesize }
                }
                CU_GRAPH_NODE_TYPE_MEM_FREE => Work::Free(query!(driver, cuGraphMemFreeNodeGetParams(node))?),
                _ => Work::Other,
            })
        }
    }

    /// # Safety
    /// The parameters are those of a valid kernel node.
    pub unsafe fn node_kernel(&self, it: &CUDA_KERNEL_NODE_PARAMS) -> Kernel {
        let function = if it.func == CUfunction::NULL { CUfunction(it.kern.0) } else { it.func };
        // SAFETY: the caller's contract.
        let (each, extra) = unsafe { (Pointers::new(it.kernelParams), Pointers::new(it.extra)) };
        self.kernel(function, it.into(), Passed::Pointers { each, extra })
    }

    fn launch_node(&self, kernel: &Kernel, stream: CUstream) -> CUresult {
        let arguments = kernel.arguments.as_deref().unwrap_or_default();
        // SAFETY: the values are those that the driver accepted for the node.
        code_of(unsafe { self.driver.launch(kernel.function, &kernel.shape, arguments, stream) })
    }

    /// Does what launching the graph would, on one stream.
    pub fn run_steps(&self, calls: &CallLog, steps: &[&Node], stream: CUstream) -> CUresult {
        let driver = self.driver;
        // SAFETY: the values are those that the driver accepted for the graph's nodes.
        let run = |node: &&Node| unsafe {
            code_of(match node.work {
                Work::Kernel(ref kernel) => {
                    return self.record(calls, &[(kernel, stream)], || self.launch_node(kernel, stream));
                }
                Work::Copy(ref copy) => driver.cuMemcpy3DAsync_v2(copy, stream),
                Work::Fill(CUDA_MEMSET_NODE_PARAMS { dst, pitch, value, elementSize, width, height }) => {
                    let pitch = if height == 1 { width * elementSize as usize } else { pitch };
                    match elementSize {
                        1 => driver.cuMemsetD2D8Async(dst, pitch, value as u8, width, height, stream),
                        2 => driver.cuMemsetD2D16Async(dst, pitch, value as u16, width, height, stream),
                        _ => driver.cuMemsetD2D32Async(dst, pitch, value, width, height, stream),
                    }
                }
                Work::Host(host) => {
                    self.snapshots.expect_waits_for_host();
                    driver.cuLaunchHostFunc(stream, host.r#fn, host.userData)
                }
                Work::Record(event) => driver.cuEventRecord(event, stream),
                Work::Wait(event) => driver.cuStreamWaitEvent(stream, event, 0),
                _ => Ok(()),
            })
        };
        steps.iter().map(run).find(|&result| result != CUDA_SUCCESS).unwrap_or(CUDA_SUCCESS)
    }
}

/// Among the nodes that are ready, the one that was added first goes first.
fn sorted(nodes: &[CUgraphNode], edges: impl Iterator<Item = (CUgraphNode, CUgraphNode)>) -> Vec<usize> {
    let indices: HashMap<_, _> = nodes.iter().copied().zip(0..).collect();
    let (mut waits_for, mut dependents) = (vec![0; nodes.len()], vec![Vec::new(); nodes.len()]);
    for (from, to) in edges {
        waits_for[indices[&to]] += 1;
        dependents[indices[&from]].push(indices[&to]);
    }
    let mut ready: BTreeSet<usize> = (0..nodes.len()).filter(|&index| waits_for[index] == 0).collect();
    let mut order = Vec::new();
    while let Some(index) = ready.pop_first() {
        order.push(index);
        for &next in &dependents[index] {
            waits_for[next] -= 1;
            ready.extend((waits_for[next] == 0).then_some(next));
        }
    }
    order
}
