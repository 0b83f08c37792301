//! Runs one wave until it has to stop.

#[macro_use]
mod branching;
mod cross_lane;
mod matrix;
mod memory;
mod permute;
mod system;

use std::sync::atomic::{AtomicPtr, Ordering, fence};

use isa::host::Cpu;
use isa::lanes::{Call, Kernel};
use isa::registers::{Registers, Row, ScalarInput};

use crate::FaultKind;
use crate::findings::Findings;
use crate::launch::Launch;
use crate::lower::effects::Effects;
use crate::lower::{Block, Exit, OtherStep, Splat, Step, Target};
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
            // The link of the last block that leads to the next one.
            let mut link: Option<&AtomicPtr<Block>> = None;
            loop {
                // SAFETY: a block links only to others of its code, which live as long.
                let linked = link.and_then(|link| unsafe { link.load(Ordering::Acquire).as_ref() });
                let block = match linked {
                    Some(block) => block,
                    None => {
                        let Registers { size, mode, .. } = self.wave.registers;
                        // SAFETY: the view is pinned, so the code that it found is still there.
                        let Some(block) = (unsafe { code.block(self.wave.pc, self.target, size, mode) }) else { break };
                        link.inspect(|link| link.store(std::ptr::from_ref(block).cast_mut(), Ordering::Release));
                        block
                    }
                };
                self.run_steps(block, cpu)?;
                let stop = self.leave(block, &mut link)?;
                if let Some(stop) = stop.or((self.instructions >= budget).then_some(Stop::Preempted)) {
                    self.view.keep_code(code);
                    return Ok(stop);
                }
            }
        }
    }

    #[inline(always)]
    fn run_steps(&mut self, block: &Block, cpu: Cpu) -> Result<()> {
        let (needed, given) = (&block.register_counts, &self.wave.registers.counts);
        if needed[0] > given[0] || needed[1] > given[1] {
            return Err(self.missing_register(block.register_counts));
        }
        self.instructions += u64::from(block.instructions);
        self.matrix_instructions += u64::from(block.matrix_instructions);
        if let Some(counts) = &mut self.counts {
            counts.count(self.wave.pc, &block.contents);
        }
        for step in &block.steps {
            let registers = &mut self.wave.registers;
            in_turn!(*step, {
                Step::Lanes { row, slot, site, constant, ref call, kernel } => {
                    if row != Splat::NONE.row {
                        splat(registers, Splat { row, slot, constant });
                    }
                    // SAFETY: the counts of registers have been compared.
                    unsafe { run_lanes(registers, kernel, call, site, cpu) }
                },
                Step::Scalar { site, alu, ref call } => from_site!(site, [1 2 4], alu.run(registers, call)),
                Step::Access(ref step) => if !self.try_access(step, cpu) { self.memory(&step.general)? },
                Step::Splat(step) => splat(registers, step),
                Step::Pull(ref step) => outlined!(cpu, permute::pull(registers, step, cpu)),
                Step::PermuteRows(ref step) => outlined!(cpu, permute::permute_rows(registers, step, cpu)),
                Step::Gather(ref step) => outlined!(cpu, permute::gather(registers, step, cpu)),
                Step::Matrix(ref product) => matrix::multiply(registers, product, &mut self.common.matrices, cpu),
                Step::ReadLane { vgpr, lane, slot } => {
                    let lane = lane.map_or_else(|| registers.first_lane(), |lane| chosen_lane(registers, lane));
                    registers.set_scalar(slot, registers.lane(vgpr, lane));
                },
                Step::WriteLane { vgpr, lane, value } => {
                    registers.set_lane(vgpr, chosen_lane(registers, lane), registers.read(value) as u32)
                },
                Step::ScalarLoad(ref step) => self.load_scalars(step)?,
                Step::Other(ref step) => self.run_other(step, cpu)?,
                _ => unreachable!("each kind of step has an arm"),
            });
        }
        Ok(())
    }

    /// Goes where a block's exit leads. `link` is set if that place is always the same for this way out.
    #[inline(always)]
    fn leave<'b>(&mut self, block: &'b Block, link: &mut Option<&'b AtomicPtr<Block>>) -> Result<Option<Stop>> {
        let wave = &mut *self.wave;
        *link = None;
        (wave.last_pc, wave.pc) = (block.last_pc, block.next_pc);
        if let Exit::Branch { tested, if_zero, target } = block.exit {
            let is_taken = (wave.registers.read(tested) == 0) == if_zero;
            (wave.pc, *link) =
                if is_taken { (target, Some(&block.successors[1])) } else { (wave.pc, Some(&block.successors[0])) };
            return Ok(wave.polls.take_verdict().then_some(Stop::Waiting));
        }
        branching::mark::<0>();
        match &block.exit {
            Exit::Next => *link = Some(&block.successors[0]),
            Exit::NewMode | Exit::Branch { .. } => {}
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
            OtherStep::Push(step) => outlined!(cpu, permute::push(registers, step, cpu)),
            OtherStep::Extract { row, slot } => registers.set_scalar(*slot, registers.rows[usize::from(*row)][0]),
            OtherStep::Release => self.release(),
            OtherStep::Invalidate(caches) => self.invalidate(*caches),
            OtherStep::Issue(effects) => self.issue(effects),
            OtherStep::SetPriority(is_raised) => self.wave.has_priority = *is_raised,
            OtherStep::BarrierSignal => self.wave.has_signaled = true,
            OtherStep::Clock { output, is_steady } => self.read_clock(*output, *is_steady),
            OtherStep::System { pc, system, instruction } => self.system(*pc, *system, instruction)?,
            OtherStep::CrossLane(step) => outlined!(cpu, cross_lane::run(registers, step, self.target.machine, cpu)),
            OtherStep::Memory(step) => self.memory(step)?,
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
fn chosen_lane(registers: &Registers, lane: ScalarInput) -> usize {
    registers.read(lane) as usize & (registers.size.lanes() - 1)
}

#[inline(always)]
fn splat(registers: &mut Registers, step: Splat) {
    registers.rows[usize::from(step.row)] = Row::splat(registers.scalar(step.slot) | step.constant);
}

/// # Safety
/// The wave has the registers that the step's block needs.
#[inline(always)]
unsafe fn run_lanes(registers: &mut Registers, kernel: &dyn Kernel, call: &Call, site: u8, cpu: Cpu) {
    // SAFETY: the caller's contract, and `cpu` tells what the host has.
    unsafe {
        if cpu.has_avx2() {
            from_site!(site, [1 2 4], kernel.all_lanes(registers, call))
        } else {
            kernel.each_lane(registers, call, registers.scalar(call.exec), 0)
        }
    }
}
