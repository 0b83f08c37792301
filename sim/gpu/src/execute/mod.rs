//! Runs one wave until it has to stop.

mod cross_lane;
mod matrix;
mod memory;
mod system;
mod wmma;

use std::sync::atomic::{Ordering, fence};

use isa::bits::low_bits;
use isa::host::Cpu;
use isa::meaning::scalar::{Alu, Inputs};
use isa::registers::{EXEC, LANES, Registers, Row, SCC, SINK, ScalarInput, Slots, for_lanes, mask_where};

use crate::FaultKind;
use crate::findings::Findings;
use crate::launch::Launch;
use crate::lower::effects::Effects;
use crate::lower::{Block, Exit, Gather, LaneStep, OtherStep, ScalarStep, Splat, Step, Target, UNBLENDED};
use crate::profile::Counts;
use crate::sanitizer::GlobalShadow;
use crate::view::View;
use crate::wave::Wave;
use crate::workgroup::Common;

/// Why a wave stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// Its turn is over.
    Preempted,
    /// It sleeps, or polls memory that has not changed.
    Waiting,
    Barrier,
    Ended,
}

/// A fault, before it is placed in the grid.
pub struct WaveFault {
    pub kind: FaultKind,
    pub pc: u64,
    pub lane: usize,
}

pub type Result<T> = std::result::Result<T, Box<WaveFault>>;

/// A wave, with all that it can reach.
pub struct Executor<'a, 'space> {
    pub wave: &'a mut Wave,
    pub common: &'a mut Common,
    pub view: &'a mut View<'space>,
    pub findings: &'a mut Findings,
    pub counts: Option<&'a mut Counts>,
    pub launch: &'a Launch<'a>,
    pub shadow: &'a GlobalShadow,
    pub target: Target,
    /// Whether a check wants to see each lane's access.
    pub is_watched: bool,
    pub cpu: Cpu,
    /// The instructions run so far.
    pub instructions: u64,
    pub matrix_instructions: u64,
}

impl Executor<'_, '_> {
    /// Runs whole blocks, until `budget` instructions are spent at the latest.
    ///
    /// # Safety
    /// The view is pinned.
    pub unsafe fn run(&mut self, budget: u64) -> Result<Stop> {
        self.cpu.run(
            #[inline(always)]
            // SAFETY: the caller's contract.
            |cpu| unsafe { self.run_blocks(budget, cpu) },
        )
    }

    #[inline(always)]
    unsafe fn run_blocks(&mut self, budget: u64, cpu: Cpu) -> Result<Stop> {
        loop {
            let Some(code) = self.view.take_code(self.wave.pc) else {
                return Err(self.fault(FaultKind::BadJump { target: self.wave.pc }, self.wave.last_pc));
            };
            while let Some(block) =
                // SAFETY: the view is pinned, so the code that it found is still there.
                unsafe {
                    code.block(self.wave.pc, self.target, self.wave.registers.size, self.wave.registers.mode)
                }
            {
                let stop = self.run_block(block, cpu)?;
                if let Some(stop) = stop.or((self.instructions >= budget).then_some(Stop::Preempted)) {
                    self.view.keep_code(code);
                    return Ok(stop);
                }
            }
        }
    }

    #[inline(always)]
    fn run_block(&mut self, block: &Block, cpu: Cpu) -> Result<Option<Stop>> {
        let [needed, given] = [block.register_counts, self.wave.registers.counts];
        if needed[0] > given[0] || needed[1] > given[1] {
            return Err(self.missing_register(needed));
        }
        self.instructions += u64::from(block.instructions);
        self.matrix_instructions += u64::from(block.matrix_instructions);
        if let Some(counts) = &mut self.counts {
            counts.count(self.wave.pc, &block.contents);
        }
        for step in &block.steps {
            let registers = &mut self.wave.registers;
            match step {
                Step::Lanes(step) => run_lanes(registers, step, cpu),
                Step::Scalar(step) => run_scalar(registers, step),
                Step::Other(step) => self.run_other(step, cpu)?,
            }
        }

        let wave = &mut *self.wave;
        (wave.last_pc, wave.pc) = (block.last_pc, block.next_pc);
        match &block.exit {
            Exit::Next => {}
            Exit::Branch { tested, if_zero, target } => {
                if (wave.registers.read(*tested) == 0) == *if_zero {
                    wave.pc = *target;
                }
            }
            Exit::Jump(target) => wave.pc = wave.registers.read(*target),
            Exit::BarrierWait if !wave.has_signaled => {
                let reason = "the wave has not signaled the barrier, and would wait for ever";
                return Err(
                    self.fault(FaultKind::Unsupported { instruction: "s_barrier_wait".into(), reason }, block.last_pc)
                );
            }
            Exit::Barrier | Exit::BarrierWait => {
                wave.has_signaled = false;
                if let Some(records) = &mut self.common.records {
                    records.attendance.arrive(wave.index, block.last_pc, wave.registers.exec());
                }
                return Ok(Some(Stop::Barrier));
            }
            Exit::Sleep => return Ok(Some(Stop::Waiting)),
            Exit::End => return Ok(Some(Stop::Ended)),
            Exit::Fault(kind) => return Err(self.fault((**kind).clone(), block.last_pc)),
        }
        Ok(wave.polls.take_verdict().then_some(Stop::Waiting))
    }

    #[inline(always)]
    fn run_other(&mut self, step: &OtherStep, cpu: Cpu) -> Result<()> {
        let registers = &mut self.wave.registers;
        match step {
            OtherStep::Splat(step) => splat(registers, step),
            OtherStep::Gather(step) => cpu.run(
                #[inline(always)]
                |_| gather(registers, step),
            ),
            OtherStep::Extract { row, slot } => registers.set_scalar(*slot, registers.rows[usize::from(*row)][0]),
            OtherStep::Release => self.release(),
            OtherStep::Invalidate(caches) => self.invalidate(*caches),
            OtherStep::Issue(effects) => self.issue(effects),
            OtherStep::SetPriority(is_raised) => self.wave.has_priority = *is_raised,
            OtherStep::BarrierSignal => self.wave.has_signaled = true,
            OtherStep::Clock { output, is_steady } => self.read_clock(*output, *is_steady),
            OtherStep::System { pc, system, instruction } => self.system(*pc, *system, instruction)?,
            OtherStep::CrossLane(step) => cross_lane::run(registers, step, self.target.machine),
            OtherStep::ScalarLoad(step) => self.load_scalars(step)?,
            OtherStep::Memory(step) => cpu.run(
                #[inline(always)]
                |_| self.memory(step),
            )?,
        }
        Ok(())
    }

    #[inline(never)]
    fn release(&mut self) {
        if let Some(caches) = &mut self.common.caches {
            caches.release(self.view);
        }
        fence(Ordering::SeqCst);
    }

    #[inline(never)]
    fn invalidate(&mut self, which: [bool; 2]) {
        fence(Ordering::SeqCst);
        let unit = self.compute_unit();
        if let Some(caches) = &mut self.common.caches {
            caches.invalidate(unit, which);
        }
    }

    #[inline(never)]
    fn issue(&mut self, effects: &Effects) {
        let found = self.wave.scoreboard.as_mut().and_then(|scoreboard| scoreboard.issue(self.target.machine, effects));
        if let Some(hazard) = found {
            self.findings.report(hazard, effects.pc, self.item(self.wave.registers.first_lane()));
        }
    }

    /// Which of its multiprocessor's compute units the wave is on.
    fn compute_unit(&self) -> usize {
        if self.launch.kernel.spans_two_units { self.wave.index % 2 } else { 0 }
    }

    /// The position of a lane in the workgroup.
    fn item(&self, lane: usize) -> usize {
        self.wave.index * self.wave.registers.size.lanes() + lane
    }

    /// A fault of the wave as a whole.
    #[cold]
    fn fault(&self, kind: FaultKind, pc: u64) -> Box<WaveFault> {
        Box::new(WaveFault { kind, pc, lane: self.wave.registers.first_lane() })
    }

    /// Hardware would read v0 and drop the write, which only a broken code object can want.
    #[cold]
    fn missing_register(&self, needed: [usize; 2]) -> Box<WaveFault> {
        let given = self.wave.registers.counts;
        let (index, file) = if needed[0] > given[0] { (0, 'v') } else { (1, 'a') };
        let (vgpr, count) = (needed[index] as u32 - 1, given[index] as u32);
        self.fault(FaultKind::MissingRegister { file, vgpr, count }, self.wave.pc)
    }
}

#[inline(always)]
fn splat(registers: &mut Registers, step: &Splat) {
    registers.rows[usize::from(step.row)] = Row::splat(registers.scalar(step.slot) | step.constant);
}

#[inline(always)]
fn run_lanes(registers: &mut Registers, step: &LaneStep, cpu: Cpu) {
    if let Some(step) = &step.splat {
        splat(registers, step);
    }
    let flags = if cpu.has_avx2() && registers.scalar(step.call.exec) == u32::MAX {
        // SAFETY: the host has AVX2.
        unsafe { step.kernel.all_lanes(registers, &step.call, step.output) }
    } else {
        std::hint::cold_path();
        run_some_lanes(registers, step, cpu)
    };
    registers.set_scalar(step.flags, flags);
}

/// Returns the flags of the active lanes.
#[inline(always)]
fn run_some_lanes(registers: &mut Registers, step: &LaneStep, cpu: Cpu) -> u32 {
    let active = registers.scalar(step.call.exec);
    if !cpu.has_avx2() || active == 0 {
        return step.kernel.each_lane(registers, &step.call, step.output);
    }
    // SAFETY: the host has AVX2.
    let flags = unsafe { step.kernel.all_lanes(registers, &step.call, UNBLENDED) };
    for (from, to) in UNBLENDED.into_iter().zip(step.output).take(step.output_rows.into()) {
        registers.copy_row(from.into(), to.into(), active);
    }
    flags & active
}

#[inline(always)]
fn gather(registers: &mut Registers, step: &Gather) {
    let active = registers.scalar(step.exec);
    let readable = if step.fetches_inactive { u64::MAX } else { registers.exec() };
    let valid = step.in_range & mask_where(|lane| readable >> (step.sources[lane] % 64) & 1 != 0);
    let from = step.from.map(|row| &registers.rows[usize::from(row)]);
    let source = |lane: usize| usize::from(step.sources[lane]);
    let mut fetched = Row::splat(0);
    fetched.blend(&Row(for_lanes(|lane| from[source(lane) / LANES % 2][source(lane) % LANES])), valid);
    registers.rows[usize::from(step.to)] = fetched;
    registers.set_scalar(step.writers, active & step.enabled & if step.reads_zero { u32::MAX } else { valid });
}

#[inline(always)]
fn run_scalar(registers: &mut Registers, step: &ScalarStep) {
    let Slots { low, high } = step.output;
    let width = low_bits(step.result_bits.into());
    let inputs = Inputs {
        a: registers.read(step.inputs[0]),
        b: registers.read(step.inputs[1]),
        old: registers.read(ScalarInput::slots(low, high)) & width,
        scc: registers.scalar(SCC) != 0,
        bits: step.bits.into(),
    };

    let mut replace_exec = |operation: fn(&Inputs) -> u64| {
        let exec = operation(&inputs) & width;
        registers.write(Slots { low: EXEC, high: if step.result_bits == 64 { EXEC + 1 } else { SINK } }, exec);
        exec
    };
    let (result, scc) = match step.alu {
        Alu::Plain(operation) => (operation(&inputs), inputs.scc),
        Alu::NonZero(operation) => {
            let result = operation(&inputs) & width;
            (result, result != 0)
        }
        Alu::Flagged(operation) => operation(&inputs),
        Alu::Test(operation) => (0, operation(&inputs)),
        Alu::SaveExec(operation) => (inputs.b, replace_exec(operation) != 0),
        Alu::WriteExec(operation) => {
            let exec = replace_exec(operation);
            (exec, exec != 0)
        }
    };
    registers.write(step.output, result);
    registers.set_scalar(SCC, scc.into());
}
