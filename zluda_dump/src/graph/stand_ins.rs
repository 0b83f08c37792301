//! Graphs that only the driver can run, such as those that allocate or have conditions.
//!
//! For one launch, each kernel's node gets a stand-in that waits. Whenever one is reached, a thread of ours launches and
//! records the real kernel on a stream beside the graph, and then lets the stand-in go.

use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use cuda_types::*;
use dump::format::{DriverKind, MemoryKind, Shape};
use dump::{Error, get, query};

use super::{Graph, Node, Work};
use crate::call_log::CallLog;
use crate::kernel::Kernel;
use crate::kit::{Kit, MOST_STAND_INS};
use crate::memory::Region;
use crate::snapshot::{TIMING, full_wait};
use crate::tracker::Tracker;

const PAUSE: Duration = Duration::from_micros(100);

/// One launch of a graph, with what serving its stand-ins needs.
struct Service {
    tracker: &'static Tracker,
    calls: &'static CallLog,
    graph: Graph,
    context: CUcontext,
    context_id: u64,
    kit: Kit,
    beside: CUstream,
    /// Behind the graph.
    end: CUevent,
    /// The step that each stand-in stands for.
    replaced: Vec<usize>,
}

impl Tracker {
    /// `launch` is the program's own call. It is made unless there is an error.
    pub fn run_with_stand_ins(
        &'static self,
        calls: &'static CallLog,
        (executable, graph): (CUgraphExec, &Graph),
        stream: CUstream,
        launch: impl FnOnce() -> CUresult,
    ) -> Result<(), String> {
        self.wait_until_idle(stream)?;
        let mut service = Service::new(self, calls, graph.clone(), stream).map_err(|error| error.to_string())?;
        let (start, started) = mpsc::channel();
        let (finish, finished) = mpsc::channel::<()>();
        // The thread exists before anything depends on it.
        let serve = move || (started.recv().map(Service::serve), drop(finish));
        std::thread::Builder::new().name("zluda-dump".into()).spawn(serve).map_err(|error| error.to_string())?;

        let (kit, steps) = (service.kit, graph.steps());
        let setters_must_stay = self.driver.kind == DriverKind::Nvidia && graph.has_conditions();
        for (index, (node, kernel)) in
            steps.iter().enumerate().filter_map(|(index, node)| Some((index, node.kernel()?)))
        {
            let slot = service.replaced.len();
            if setters_must_stay && may_set_condition(kernel) {
                self.snapshots
                    .leave_out(&kernel.name, "it may set a condition, which NVIDIA allows only within the graph");
            } else if slot < MOST_STAND_INS && self.replace(executable, node, kernel, &kit, slot) {
                service.replaced.push(index);
            } else {
                self.snapshots.leave_out(&kernel.name, "it cannot run beside its graph, which only the driver can run");
            }
        }
        launch();
        // SAFETY: it takes only handles. A failure means a fault, which also ends the service.
        let _ = unsafe { self.driver.cuEventRecord(service.end, stream) };
        // A change counts only for later launches.
        for (node, kernel) in service.replaced.iter().filter_map(|&index| steps[index].kernel()) {
            if let Err(error) = self.restore(executable, node, kernel) {
                log::error!("the dump layer cannot put {} back into its graph: {error}", kernel.name.escape_debug());
            }
        }
        let _ = start.send(service);
        // The graph may be waiting for this thread.
        let _ = finished.recv_timeout(full_wait());
        Ok(())
    }

    /// Only a kernel that can be put back is taken out.
    fn replace(&self, executable: CUgraphExec, node: CUgraphNode, kernel: &Kernel, kit: &Kit, slot: usize) -> bool {
        let (turns, one_thread) = (std::ptr::from_ref(&kit.turns()[slot]), Shape::new([1; 3], [1; 3], 0));
        let (is_ordinary, value) =
            (!kernel.shape.cooperative && kernel.shape.cluster_dim.is_none(), turns.addr().to_le_bytes());
        is_ordinary
            && kernel.arguments.is_some()
            && self.restore(executable, node, kernel).is_ok()
            && self.set_node(executable, node, kit.stand_in, &one_thread, [&value[..]]).is_ok()
    }

    fn restore(&self, executable: CUgraphExec, node: CUgraphNode, kernel: &Kernel) -> Result<(), Error> {
        let values = kernel.arguments.iter().flatten().map(|argument| &argument.value[..]);
        self.set_node(executable, node, kernel.function, &kernel.shape, values)
    }

    fn set_node<'a>(
        &self,
        executable: CUgraphExec,
        node: CUgraphNode,
        func: CUfunction,
        shape: &Shape,
        values: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<(), Error> {
        let mut each: Vec<*mut c_void> = values.into_iter().map(|value| value.as_ptr().cast_mut().cast()).collect();
        let ([gridDimX, gridDimY, gridDimZ], [blockDimX, blockDimY, blockDimZ]) = (shape.grid(), shape.block());
        let parameters = CUDA_KERNEL_NODE_PARAMS {
            func,
            gridDimX,
            gridDimY,
            gridDimZ,
            blockDimX,
            blockDimY,
            blockDimZ,
            sharedMemBytes: shape.shared_mem_bytes,
            kernelParams: each.as_mut_ptr(),
            ..Default::default()
        };
        // SAFETY: the values have the sizes of the function's parameters, and the node's graph is kept alive.
        unsafe { self.driver.cuGraphExecKernelNodeSetParams_v2(executable, node, &parameters) }
    }
}

fn may_set_condition(kernel: &Kernel) -> bool {
    let setters = kernel.module.as_ref().and_then(|module| module.contents().setters.as_ref());
    setters.is_none_or(|setters| setters.contains(&kernel.name))
}

impl Service {
    fn new(tracker: &'static Tracker, calls: &'static CallLog, graph: Graph, stream: CUstream) -> Result<Self, Error> {
        let driver = tracker.driver;
        // SAFETY: the outputs are valid.
        unsafe {
            let context = query!(driver, cuStreamGetCtx(stream))?;
            let context_id = query!(driver, cuCtxGetId(context))?;
            driver.cuCtxPushCurrent_v2(context)?;
            let spare = tracker.spare_kits.lock().entry(context_id).or_default().pop();
            let service = spare.map_or_else(|| Kit::new(driver), Ok).and_then(|kit| {
                let beside = get!(driver, cuStreamCreate(CU_STREAM_NON_BLOCKING))?;
                let end = get!(driver, cuEventCreate(CU_EVENT_DISABLE_TIMING))?;
                Ok(Service { tracker, calls, graph, context, context_id, kit, beside, end, replaced: Vec::new() })
            });
            driver.cuCtxPopCurrent_v2(&mut CUcontext::default()).and(service)
        }
    }

    fn serve(self) {
        let (driver, steps, deadline) = (self.tracker.driver, self.graph.steps(), Instant::now() + full_wait());
        // SAFETY: these calls take only handles and values of ours.
        let is_running = || unsafe {
            matches!(driver.cuEventQuery(self.end), Err(Error::Cuda { result: CUDA_ERROR_NOT_READY, .. }))
        };
        // SAFETY: as above.
        let _ = unsafe {
            let _ = driver.cuThreadExchangeStreamCaptureMode(&mut { CU_STREAM_CAPTURE_MODE_RELAXED });
            driver.cuCtxSetCurrent(self.context)
        };
        while is_running() {
            for (turns, &index) in self.kit.turns().iter().zip(&self.replaced) {
                let arrived = turns.arrived.load(Ordering::Acquire);
                if arrived != turns.served.load(Ordering::Relaxed) {
                    self.note_allocations(&steps[..index]);
                    self.run(steps[index], Instant::now() < deadline);
                    turns.served.store(arrived, Ordering::Release);
                }
            }
            std::thread::sleep(PAUSE);
        }
        self.tracker.note_graph_memory(&steps, None);
    }

    /// An address is used again only behind its earlier users, so the last allocation before a step is the step's.
    fn note_allocations(&self, before: &[&Node]) {
        let allocations: Vec<_> =
            before.iter().copied().filter(|node| matches!(node.work, Work::Allocate { .. })).collect();
        self.tracker.note_graph_memory(&allocations, Some(self.kit));
    }

    fn run(&self, node: &Node, is_in_time: bool) {
        let (Some((_, kernel)), driver) = (node.kernel(), self.tracker.driver) else { return };
        let launch = || self.tracker.launch_node(kernel, self.beside);
        let result = if is_in_time {
            self.tracker.record(self.calls, &[(kernel, self.beside)], launch)
        } else {
            self.tracker.snapshots.leave_out(&kernel.name, TIMING);
            launch()
        };
        if result != CUDA_SUCCESS {
            log::error!("the dump layer could not launch {} for its graph: {result:?}", kernel.name.escape_debug());
        }
        // SAFETY: it takes only a handle. The program meets a fault by itself.
        let _ = unsafe { driver.cuStreamSynchronize(self.beside) };
    }
}

impl Tracker {
    /// Follows the allocations and frees among some steps.
    pub fn note_graph_memory(&self, steps: &[&Node], reader: Option<Kit>) {
        let mut memory = self.memory.lock();
        for node in steps {
            match node.work {
                Work::Allocate { address, size } => {
                    memory.insert(Region { reader, ..Region::new(address, size, MemoryKind::Device) })
                }
                Work::Free(address) => drop(memory.remove(address, 1)),
                _ => {}
            }
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let driver = self.tracker.driver;
        // SAFETY: this is the last use of both. After a fault the calls may fail.
        let _ = unsafe { (driver.cuStreamDestroy_v2(self.beside), driver.cuEventDestroy_v2(self.end)) };
        self.tracker.spare_kits.lock().entry(self.context_id).or_default().push(self.kit);
    }
}
