//! Sharing HIP with ROCm's libraries, which queue work of their own on our streams.

use crate::sys::{self, Raw};
use crate::{Error, Result, Stream};

/// The address of `hipInit`, which tells this HIP from any other in the process.
pub fn identity() -> Result<usize> {
    Ok(sys::api()?.hipInit.ok_or(Error::Missing("hipInit"))? as usize)
}

impl Stream {
    /// The `hipStream_t`. Its device becomes the calling thread's.
    #[inline]
    pub fn lend(&self) -> Result<usize> {
        Ok(self.selected()?.0)
    }
}

/// Work that another library has given a stream, kept instead of run. It must outlive its runs.
#[derive(Debug)]
pub struct Recording {
    graph: Raw,
    /// HIP cannot launch an empty graph.
    executable: Option<Raw>,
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
            let (mut graph, mut nodes) = (Raw::default(), 0);
            call!(hipStreamEndCapture(raw, &mut graph))?;
            let mut recording = Self { graph, executable: None };
            call!(hipGraphGetNodes(graph, std::ptr::null_mut(), &mut nodes))?;
            if nodes > 0 {
                recording.executable = Some(query!(hipGraphInstantiateWithFlags(graph, 0))?);
            }
            Ok(recording)
        }
    }

    pub fn run(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the work is as sound now as the library's caller made it for every launch.
        self.executable.map_or(Ok(()), |executable| unsafe { call!(hipGraphLaunch(executable, stream.selected()?)) })
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        // SAFETY: this is the last use of both.
        unsafe {
            if let Some(executable) = self.executable {
                release!(hipGraphExecDestroy(executable));
            }
            release!(hipGraphDestroy(self.graph));
        }
    }
}
