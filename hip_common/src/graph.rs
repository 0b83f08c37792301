//! HIP's graphs, in the two forms that are used: launches in a row, and work that another library has queued.

use std::ptr;

use crate::sys::{self, Raw, hipKernelNodeParams};
use crate::{Device, Dispatch, Kernel, Result, Stream};

/// Launches that run one after another, as a HIP graph. It must outlive its runs, and its kernels must outlive it.
#[derive(Debug)]
pub struct Sequence {
    graph: Graph,
    last: Option<Raw>,
    device: Device,
}

impl Sequence {
    pub fn new(device: Device) -> Result<Self> {
        device.select()?;
        // SAFETY: the result is a handle.
        let raw = unsafe { query!(hipGraphCreate(0)) }?;
        Ok(Self { graph: Graph { raw, executable: None }, last: None, device })
    }

    /// Adds a launch. One added after the first run has no effect.
    pub fn push(&mut self, kernel: &Kernel, dispatch: Dispatch, argument: &[u8]) -> Result<()> {
        let arguments = kernel.arguments(argument)?;
        let parameters = hipKernelNodeParams {
            blockDim: dispatch.workgroup,
            extra: ptr::null(),
            func: kernel.function,
            gridDim: dispatch.workgroups,
            kernelParams: arguments.as_ptr(),
            sharedMemBytes: dispatch.dynamic_shared_size,
        };
        self.device.select()?;
        let (graph, before) = (self.graph.raw, self.last.as_slice());
        // SAFETY: the contract of the kernel's loader. HIP copies the argument.
        let node = unsafe { query!(hipGraphAddKernelNode(graph, before.as_ptr(), before.len(), &parameters)) }?;
        self.last = Some(node);
        Ok(())
    }

    pub fn run(&mut self, stream: &Stream) -> Result<()> {
        let stream = stream.selected()?;
        let executable = self.graph.instantiate()?;
        // SAFETY: as in `push`.
        unsafe { call!(hipGraphLaunch(executable, stream)) }
    }
}

/// Work that another library has given a stream, kept instead of run. It must outlive its runs.
#[derive(Debug)]
pub struct Recording {
    /// An empty one has no executable, since HIP cannot launch that.
    graph: Graph,
}

impl Recording {
    /// Keeps what `work` queues on the `hipStream_t` that it gets. Nothing else may use `stream` meanwhile.
    pub fn of(stream: &Stream, work: impl FnOnce(usize)) -> Result<Self> {
        let raw = stream.selected()?;
        // SAFETY: the stream is live, and the results are handles and a count.
        unsafe {
            // In the other modes, an allocation by any thread would spoil the capture.
            call!(hipStreamBeginCapture(raw, sys::hipStreamCaptureModeRelaxed))?;
            work(raw.0);
            let (mut captured, mut nodes) = (Raw::default(), 0);
            call!(hipStreamEndCapture(raw, &mut captured))?;
            let mut graph = Graph { raw: captured, executable: None };
            call!(hipGraphGetNodes(captured, ptr::null_mut(), &mut nodes))?;
            if nodes > 0 {
                graph.instantiate()?;
            }
            Ok(Self { graph })
        }
    }

    pub fn run(&self, stream: &Stream) -> Result<()> {
        let Some(executable) = self.graph.executable else { return Ok(()) };
        // SAFETY: the work is as sound now as the library's caller made it for every launch.
        unsafe { call!(hipGraphLaunch(executable, stream.selected()?)) }
    }
}

#[derive(Debug)]
struct Graph {
    raw: Raw,
    executable: Option<Raw>,
}

impl Graph {
    /// Nodes that are added after the first call have no effect.
    fn instantiate(&mut self) -> Result<Raw> {
        match self.executable {
            Some(executable) => Ok(executable),
            // SAFETY: the graph is live.
            None => Ok(*self.executable.insert(unsafe { query!(hipGraphInstantiateWithFlags(self.raw, 0)) }?)),
        }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: this is the last use of both.
        unsafe {
            if let Some(executable) = self.executable {
                release!(hipGraphExecDestroy(executable));
            }
            release!(hipGraphDestroy(self.raw));
        }
    }
}
