//! A dump's list of calls: a summary of it, and its export as a trace.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde::ser::{self, SerializeSeq};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

use crate::reader::each_line;
use crate::{Dump, Error, format};

/// A line of `calls.jsonl`.
#[derive(Deserialize)]
struct Call {
    function: String,
    thread: u64,
    /// Nanoseconds since the dump began.
    start: u64,
    /// Nanoseconds in the driver.
    duration: u64,
    result: u32,
    arguments: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// By function.
    pub costs: BTreeMap<String, Cost>,
    /// By function and result.
    pub errors: BTreeMap<(String, u32), Occurrences>,
    pub calls: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub calls: u64,
    pub nanoseconds: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Occurrences {
    pub count: u64,
    /// The number of the first such call, from 1.
    pub first: u64,
}

pub fn summarize(dump: &Dump) -> Result<Summary, Error> {
    let mut summary = Summary::default();
    each_line(&dump.dir.join(format::CALLS), |call: Call| {
        summary.calls += 1;
        if ![cuda_types::CUDA_SUCCESS.0, cuda_types::CUDA_ERROR_NOT_READY.0].contains(&call.result) {
            let none_yet = Occurrences { count: 0, first: summary.calls };
            summary.errors.entry((call.function.clone(), call.result)).or_insert(none_yet).count += 1;
        }
        let cost = summary.costs.entry(call.function).or_default();
        cost.calls += 1;
        cost.nanoseconds = cost.nanoseconds.saturating_add(call.duration);
        Ok(())
    })?;
    Ok(summary)
}

/// Writes the calls in the Trace Event format, which Perfetto opens.
pub fn export_trace(dumps: &[Dump], path: &Path) -> Result<(), Error> {
    let mut file = BufWriter::new(platform::create_private_file(path).map_err(Error::at(path))?);
    let trace = BTreeMap::from([("traceEvents", Events(dumps))]);
    serde_json::to_writer(&mut file, &trace).map_err(Into::into).and_then(|()| file.flush()).map_err(Error::at(path))
}

/// The events are read as they are written, since they might not fit in memory.
struct Events<'a>(&'a [Dump]);

impl Serialize for Events<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut events = serializer.serialize_seq(None)?;
        for dump in self.0 {
            let Some(manifest) = &dump.manifest else { continue };
            let (pid, name, calls) = (manifest.process_id, manifest.program.join(" "), dump.dir.join(format::CALLS));
            events.serialize_element(
                &json!({ "ph": "M", "name": "process_name", "pid": pid, "args": { "name": name } }),
            )?;
            let read = each_line(&calls, |mut call: Call| {
                call.arguments.insert("result".into(), call.result.into());
                let [start, duration] = [call.start, call.duration].map(|nanoseconds| nanoseconds as f64 / 1e3);
                let event = json!({
                    "ph": "X", "name": call.function, "pid": pid, "tid": call.thread, "ts": start, "dur": duration,
                    "args": call.arguments,
                });
                events.serialize_element(&event).map_err(|error| Error::Export(error.to_string()))
            });
            read.map_err(ser::Error::custom)?;
        }
        events.end()
    }
}
