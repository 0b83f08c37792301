//! Groups of calls.
//!
//! RCCL queues a group's work when the group ends, and the driver must know of that moment on each stream. So the
//! calls are kept here until the outermost end, and then made in one group of RCCL's while all their streams are lent.

use std::cell::RefCell;

use shim::prelude::*;

use crate::{ncclInvalidUsage, rccl};

/// A call to RCCL, which gets HIP's stream for the program's.
pub struct Call {
    pub stream: Option<Stream>,
    pub make: Box<dyn Fn(Raw) -> Result>,
}

#[derive(Default)]
struct Group {
    depth: usize,
    calls: Vec<Call>,
}

thread_local! {
    static GROUP: RefCell<Group> = RefCell::default();
}

impl Call {
    /// Makes the call now, or at the end of the thread's group.
    pub fn issue(self) -> Result {
        if is_open() {
            GROUP.with_borrow_mut(|group| group.calls.push(self));
            return Ok(());
        }
        match self.stream {
            Some(stream) => stream.submit(&mut |turn| (self.make)(Raw::stream_of(turn))),
            None => (self.make)(Raw::NULL),
        }
    }
}

/// The two spellings of the legacy stream are one stream, which can be lent only once.
fn canonical(stream: Stream) -> Stream {
    if stream.handle == CUstream::NULL { stream.context.stream(cuda_types::CU_STREAM_LEGACY) } else { stream }
}

/// Borrows each of `streams` in turn, and makes the calls when it has them all.
fn make_all(calls: &[Call], streams: &[Stream], lent: &mut Vec<(Stream, Raw)>, finish: &dyn Fn() -> Result) -> Result {
    if let [next, rest @ ..] = streams {
        return next.submit(&mut |turn| {
            lent.push((*next, Raw::stream_of(turn)));
            make_all(calls, rest, lent, finish)
        });
    }
    let twin_of = |stream| lent.iter().find(|(own, _)| *own == canonical(stream)).map(|(_, twin)| *twin);
    rccl::ncclGroupStart()?;
    let outcome = calls.iter().try_for_each(|call| (call.make)(call.stream.and_then(twin_of).unwrap_or_default()));
    outcome.and(finish())
}

pub fn is_open() -> bool {
    GROUP.with_borrow(|group| group.depth > 0)
}

pub fn start() {
    GROUP.with_borrow_mut(|group| group.depth += 1);
}

pub fn end() -> Result {
    end_with(&rccl::ncclGroupEnd)
}

fn end_with(finish: &dyn Fn() -> Result) -> Result {
    let calls = GROUP.with_borrow_mut(|group| {
        group.depth = group.depth.checked_sub(1).ok_or(Kind::Status(ncclInvalidUsage))?;
        Ok::<_, Error>(if group.depth == 0 { std::mem::take(&mut group.calls) } else { Vec::new() })
    })?;
    // Sorted, so that two threads cannot each hold a stream that the other waits for.
    let mut streams: Vec<_> = calls.iter().filter_map(|call| call.stream).map(canonical).collect();
    streams.sort();
    streams.dedup();
    if calls.is_empty() { Ok(()) } else { make_all(&calls, &streams, &mut Vec::new(), finish) }
}

exports!(
    fn ncclGroupStart() {
        start();
        Ok(())
    }

    fn ncclGroupEnd() {
        end()
    }

    /// It estimates the time of the group's calls, and drops them.
    fn ncclGroupSimulateEnd(estimate: Ptr) {
        if let Err(refusal) = rccl::needs("ncclGroupSimulateEnd", "6.4") {
            GROUP.with_borrow_mut(|group| group.calls.clear());
            return end().and(Err(refusal));
        }
        end_with(&|| rccl::ncclGroupSimulateEnd(estimate))
    }
);
