//! What the software GPU tells the user and HIP's client: statistics, faults and the sanitizer's findings.

use std::collections::HashSet;
use std::ffi::c_void;
use std::fs::File;
use std::io::Write;
use std::mem::{Discriminant, discriminant};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use config::settings::{self, Setting};
use gpu::{Allocation, Dispatch, Fault, FaultKind, MemoryKind, Outcome};
use parking_lot::Mutex;
use serde_json::json;

use crate::executable::Loader;
use crate::ids::Agent;
use crate::source_lines::source_lines;
use crate::status::{Result, Status};

/// `hsa_amd_event_t`, as it is for a memory fault.
#[repr(C)]
pub struct MemoryFaultEvent {
    event_type: u32,
    agent: u64,
    address: u64,
    reason: u32,
}

const PAGE_NOT_PRESENT: u32 = 1;
const READ_ONLY: u32 = 2;
const NOT_EXECUTABLE: u32 = 4;

#[derive(Clone, Copy)]
pub struct EventHandler {
    pub function: extern "C" fn(*const MemoryFaultEvent, data: *mut c_void) -> Status,
    pub data: usize,
}

pub struct Reporter {
    loader: &'static Loader,
    /// By agent. After a fault, the kernel driver takes all of the process's queues off that GPU, for good.
    evictions: Vec<Arc<AtomicBool>>,
    stats: Option<File>,
    reports: Option<File>,
    pub event_handlers: Mutex<Vec<EventHandler>>,
    /// The findings made so far, by kernel and offset, so that a loop of launches does not repeat them.
    seen: Mutex<HashSet<(String, u64, Discriminant<FaultKind>)>>,
}

impl Reporter {
    pub fn from_settings(loader: &'static Loader, device_count: usize) -> Reporter {
        Reporter {
            loader,
            evictions: Agent::all(device_count).map(|_| Arc::default()).collect(),
            stats: open(&settings::SIM_STATS),
            reports: open(&settings::SIM_REPORTS),
            event_handlers: Mutex::default(),
            seen: Mutex::default(),
        }
    }

    pub fn keeps_stats(&self) -> bool {
        self.stats.is_some()
    }

    /// The flag that stops an agent's queues.
    pub fn eviction(&self, agent: Agent) -> &Arc<AtomicBool> {
        &self.evictions[agent.index()]
    }

    pub fn is_evicted(&self, agent: Agent) -> bool {
        self.eviction(agent).load(Ordering::SeqCst)
    }

    /// The error is for the queue to raise.
    pub fn dispatch_done(&self, agent: Agent, dispatch: &Dispatch, outcome: &Outcome) -> Result {
        if self.stats.is_none() && outcome.findings.is_empty() && outcome.fault.is_none() {
            return Ok(());
        }
        let kernel = kernel_name(self.loader, dispatch.kernel_object);
        if let Some(profile) = &outcome.profile {
            let record = json!({
                "kernel": kernel,
                "wave_instructions": outcome.wave_instructions,
                "matrix_instructions": outcome.matrix_instructions,
                "grid": dispatch.grid_size,
                "workgroup": dispatch.workgroup_size,
                "cost": profile.cost,
                "opcodes": profile.opcodes,
                "blocks": profile.blocks,
                "vgprs": profile.vgprs,
                "scratch_bytes": dispatch.private_segment_size,
                "fixed_scratch_bytes": profile.fixed_scratch_bytes,
                "lds_bytes": dispatch.group_segment_size,
                "waves": profile.waves,
            });
            append(&self.stats, record);
        }
        for finding in &outcome.findings {
            let offset = finding.pc.wrapping_sub(dispatch.kernel_object);
            if self.seen.lock().insert((kernel.clone(), offset, discriminant(&finding.kind))) {
                self.describe(&kernel, finding);
            }
        }
        if let Some(fault) = &outcome.fault {
            let (address, reason) = match &fault.kind {
                FaultKind::ReadOnly { access, .. } => (access.address, READ_ONLY),
                FaultKind::OutOfBounds { access, .. }
                | FaultKind::UseAfterFree { access, .. }
                | FaultKind::NoAccess { access, .. }
                | FaultKind::Misaligned { access } => (access.address, PAGE_NOT_PRESENT),
                FaultKind::BadJump { target } => (*target, NOT_EXECUTABLE),
                _ => (fault.pc, NOT_EXECUTABLE),
            };
            if address != config::STOP_ADDRESS {
                self.describe(&kernel, fault);
            }
            // ROCr aborts on a fault that nobody takes. Here HIP does, when the queue tells it.
            if !self.announce(agent, address, reason) {
                return Err(Status::EXCEPTION);
            }
        }
        Ok(())
    }

    pub fn copy_fault(&self, agent: Agent, address: u64) {
        let message = format!("a copy reached {address:#x}, where the GPU has no such access");
        log::error!("{message}");
        append(&self.reports, json!({ "message": message }));
        self.announce(agent, address, PAGE_NOT_PRESENT);
    }

    fn describe(&self, kernel: &str, fault: &Fault) {
        let lines = source_lines(self.loader, fault.pc);
        let ([bx, by, bz], [tx, ty, tz]) = (fault.workgroup, fault.work_item);
        let mut message =
            format!("{}, in kernel {kernel}, block ({bx},{by},{bz}), thread ({tx},{ty},{tz})", fault.kind);
        if let Some(place) = place(&lines) {
            message += &format!(", at {place}");
        }
        match &fault.kind {
            FaultKind::OutOfBounds { access, nearest: Some(allocation) }
            | FaultKind::UseAfterFree { access, freed: allocation }
            | FaultKind::NoAccess { access, allocation }
            | FaultKind::ReadOnly { access, allocation } => message += &relate(access.address, allocation),
            FaultKind::Race { other_pc, .. } => {
                message += &format!("; the other access is at {}", self.place_of(*other_pc))
            }
            FaultKind::MissedBarrier { other_pc } => {
                message += &format!("; the barrier is at {}", self.place_of(*other_pc))
            }
            FaultKind::Hazard { other_pc, .. } => {
                message += &format!(
                    "; it is at {}, and the earlier instruction at {}",
                    self.offset_of(fault.pc),
                    self.offset_of(*other_pc)
                );
            }
            _ => {}
        }
        log::error!("{message}");
        log::debug!("its instruction is at {}", self.offset_of(fault.pc));
        append(
            &self.reports,
            json!({ "kernel": kernel, "block": fault.workgroup, "thread": fault.work_item, "lines": lines, "is_hazard": matches!(fault.kind, FaultKind::Hazard { .. }), "message": message }),
        );
    }

    fn place_of(&self, pc: u64) -> String {
        place(&source_lines(self.loader, pc)).unwrap_or_else(|| self.offset_of(pc))
    }

    /// As a disassembly of the code object gives the address.
    fn offset_of(&self, pc: u64) -> String {
        format!("pc {:#x}", pc - self.loader.object_at(pc).map_or(0, |object| object.range().start))
    }

    /// Stops the GPU, then tells every handler. Gives whether one took the fault.
    fn announce(&self, agent: Agent, address: u64, reason: u32) -> bool {
        self.eviction(agent).store(true, Ordering::SeqCst);
        let event = MemoryFaultEvent { event_type: 0, agent: agent.handle(), address, reason };
        let handlers = self.event_handlers.lock().clone();
        let mut is_taken = false;
        for EventHandler { function, data } in handlers {
            is_taken |= function(&event, data as *mut c_void) == Status::SUCCESS;
        }
        is_taken
    }
}

fn kernel_name(loader: &Loader, kernel_object: u64) -> String {
    let object = loader.object_at(kernel_object);
    let symbols = object.iter().flat_map(|object| &object.symbols);
    let name =
        symbols.filter(|symbol| symbol.address == kernel_object).find_map(|symbol| symbol.name.strip_suffix(".kd"));
    name.map_or_else(|| format!("{kernel_object:#x}"), str::to_owned)
}

fn place(lines: &[String]) -> Option<String> {
    (!lines.is_empty()).then(|| lines.join(", from "))
}

fn relate(address: u64, allocation: &Allocation) -> String {
    let Allocation { base, size, kind, .. } = *allocation;
    let distance = match address.checked_sub(base) {
        None => format!("{} bytes before", base - address),
        Some(offset) if offset < size => format!("{offset} bytes into"),
        Some(offset) => format!("{} bytes past the end of", offset - size),
    };
    let kind = match kind {
        MemoryKind::Device => "device allocation",
        MemoryKind::Host | MemoryKind::CoarseHost => "host allocation",
        MemoryKind::CodeObject => "code object segment",
    };
    format!("; the address is {distance} the {kind} of {size} bytes at {base:#x}")
}

fn open(setting: &Setting<Option<PathBuf>>) -> Option<File> {
    let path = setting.get()?;
    let file = File::options().create(true).append(true).open(&path);
    file.inspect_err(|error| log::warn!("ignoring {}: cannot open {}: {error}", setting.name, path.display())).ok()
}

/// One write for each line, so that the lines of several queues and processes do not mix.
fn append(file: &Option<File>, record: serde_json::Value) {
    if let Some(Err(error)) = file.as_ref().map(|mut file| file.write_all(format!("{record}\n").as_bytes())) {
        log::warn!("the software GPU cannot write its records: {error}");
    }
}
