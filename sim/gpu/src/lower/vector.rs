//! Lowers vector arithmetic to kernels over rows.

use std::ops::Range;

use isa::decode::operand::Operand;
use isa::decode::vector::{Modifiers, Portion, SELECT_RESULT, Vector};
use isa::float::F16;
use isa::lanes::{Call, Kernel, MAX_SOURCES, Placement, RowPair, Type, words_of};
use isa::meaning::MEANINGS;
use isa::meaning::vector::{Behavior, Special, Trait};
use isa::registers::{EXEC, LANES, ONE, ONES, SCC, SINK, ScalarInput, Slots, Vgpr, WaveSize, ZERO, row_of};

use super::modifiers::{FloatKernels, KERNELS};
use super::permute::{DPP_WRITERS, GATHERED};
use super::splats::FIRST_SPLAT_ROW;
use super::{Exit, INDEXING, Lowering, OtherStep, Splat, Step, scalar_input, scalar_output, sites, unsupported};

/// The slot for the flags of a wave64's first half.
const EARLY_FLAGS: u8 = DPP_WRITERS + 2;

/// The rows for the intermediate values of one instruction.
const FREE_ROWS: Range<u16> = GATHERED + 4..FIRST_SPLAT_ROW;

/// The parameter of `mask_and_flip` that copies.
const UNCHANGED: [u32; 2] = [u32::MAX, 0];

/// One run of an instruction's kernel: on one half of the wave and, in packed math, of the registers.
#[derive(Clone, Copy)]
struct Pass<'a> {
    instruction: &'a Vector,
    half: usize,
    /// The modifiers that differ between the two passes of packed math.
    neg: u8,
    select: u8,
    /// Whether it is the only pass of packed math.
    is_paired: bool,
    placement: Placement,
}

impl<'a> Pass<'a> {
    fn new(instruction: &'a Vector, half: usize) -> Self {
        let Modifiers { neg, select, .. } = instruction.modifiers;
        Self { instruction, half, neg, select, is_paired: false, placement: Placement::Whole }
    }

    fn exec(self) -> u8 {
        if self.instruction.opcode.has(Trait::Scalar) { ONE } else { EXEC + self.half as u8 }
    }

    /// The slot that holds the lanes to write.
    fn writers(self) -> u8 {
        if self.instruction.dpp.is_some() { DPP_WRITERS + self.half as u8 } else { self.exec() }
    }

    fn rows_of(self, vgpr: Vgpr) -> RowPair {
        let row = row_of(vgpr, self.half) as u16;
        [row, row + 1]
    }

    fn destination(self) -> RowPair {
        self.instruction.result.and_then(Operand::vgpr).map_or([0; 2], |vgpr| self.rows_of(vgpr))
    }

    /// Whether a pass over packed words takes a source from this row.
    fn reads_word(self, row: u16) -> bool {
        let chosen = |position: usize, vgpr| self.rows_of(vgpr)[usize::from(self.select >> position & 1)];
        let mut sources = self.instruction.sources.iter().enumerate();
        sources.any(|(position, source)| source.vgpr().is_some_and(|vgpr| chosen(position, vgpr) == row))
    }

    /// The type of what the kernel sees of an operand.
    fn element(self, of: Type) -> Type {
        match (self.instruction.opcode.behavior, of) {
            _ if self.is_paired => of,
            (Behavior::Packed(_), Type::PairF16) => Type::F16,
            (Behavior::Packed(_), _) => Type::I16,
            (Behavior::PackedWords(_), _) => Type::F32,
            _ => of,
        }
    }
}

impl Lowering {
    pub(super) fn vector(&mut self, instruction: Vector) -> Option<Exit> {
        self.need(instruction.vgprs(self.wave));
        match instruction.opcode.behavior {
            Behavior::Special(Special::Nothing) => {}
            _ if let Some(operands) = self.indexing => return self.indexed_move(instruction, operands),
            Behavior::Special(_) if instruction.dpp.is_some() || instruction.sdwa.is_some() => {
                return Some(unsupported(instruction.opcode.name, "DPP and SDWA on a relative move are not modelled"));
            }
            Behavior::Special(special) => self.special(instruction, special),
            _ if instruction.opcode.has(Trait::Scalar) => self.one_lane(&instruction),
            _ => self.whole_wave(&instruction),
        }
        None
    }

    fn special(&mut self, instruction: Vector, special: Special) {
        use Special::{PermuteOtherRow, PermuteOtherRowByLane, PermuteRow, PermuteRowByLane};
        let input = |position: usize| scalar_input(instruction.sources[position], Type::I32, self.wave);
        match (special, instruction.result, instruction.sources[0]) {
            (Special::Matrix(matrix), ..) => self.product(&instruction, matrix),
            (PermuteRow | PermuteOtherRow | PermuteRowByLane | PermuteOtherRowByLane, ..) => {
                self.permute_rows(&instruction, special)
            }
            (Special::ReadFirstLane | Special::ReadLane, Some(Operand::Sgpr(code)), source) => {
                let output = scalar_output(code, Type::I32, self.wave);
                let Operand::Vgpr(vgpr) = source else { return self.move_scalar(input(0), output) };
                let lane = (special == Special::ReadLane).then(|| input(1));
                self.block.steps.push(Step::ReadLane { vgpr, lane, slot: output.low });
            }
            (Special::WriteLane, Some(Operand::Vgpr(vgpr)), _) => {
                self.block.steps.push(Step::WriteLane { vgpr, lane: input(1), value: input(0) });
            }
            _ => self.push(OtherStep::CrossLane(instruction)),
        }
    }

    /// A move under CDNA's indexing is what RDNA has instructions for.
    fn indexed_move(&mut self, mut instruction: Vector, operands: u8) -> Option<Exit> {
        const SOURCE: u8 = 1;
        const RESULT: u8 = 8;
        let is_move = instruction.opcode.name == "v_mov_b32" && instruction.dpp.is_none() && instruction.sdwa.is_none();
        let name = match operands & (SOURCE | RESULT) {
            SOURCE if is_move => "v_movrels_b32",
            RESULT if is_move => "v_movreld_b32",
            _ => return Some(unsupported(instruction.opcode.name, INDEXING)),
        };
        instruction.opcode = &MEANINGS.vector[name];
        self.push(OtherStep::CrossLane(instruction));
        None
    }

    /// An operation on scalar registers runs in the first lane of temporary rows.
    pub(super) fn one_lane(&mut self, instruction: &Vector) {
        self.release_rows();
        let [row, _] =
            self.compute(Pass::new(instruction, 0), None, if instruction.opcode.has_flag { SCC } else { SINK });
        if let Some(Operand::Sgpr(slot)) = instruction.result {
            self.push(OtherStep::Extract { row, slot: scalar_output(slot, Type::I32, self.wave).low });
        }
    }

    fn whole_wave(&mut self, instruction: &Vector) {
        if let Some(dpp) = instruction.dpp {
            self.gather(instruction, dpp);
        }
        let flags = instruction.flags.map(|code| scalar_output(code, Type::Mask, self.wave));
        if self.wave == WaveSize::Wave32 {
            self.release_rows();
            return self.half_wave(Pass::new(instruction, 0), flags.map_or(SINK, |flags| flags.low));
        }
        // The second half may read the register that the first half's flags replace.
        for (half, slot) in [(0, EARLY_FLAGS), (1, flags.map_or(SINK, |flags| flags.high))] {
            self.release_rows();
            self.half_wave(Pass::new(instruction, half), slot);
        }
        if let Some(flags) = flags {
            self.move_scalar(ScalarInput::slots(EARLY_FLAGS, ZERO), Slots { high: SINK, ..flags });
            if instruction.opcode.has(Trait::WritesExec) && flags.low != EXEC {
                self.move_scalar(ScalarInput::slots(EARLY_FLAGS, flags.high), Slots { low: EXEC, high: EXEC + 1 });
            }
        }
    }

    pub(super) fn dual(&mut self, [x, y]: &[Vector; 2]) {
        self.need(x.vgprs(self.wave).chain(y.vgprs(self.wave)));
        self.release_rows();
        let feeds =
            |first: &Vector, second: &Vector| first.result.is_some_and(|result| second.sources.contains(&result));
        let [first, second] = if feeds(x, y) { [y, x] } else { [x, y] }.map(|part| Pass::new(part, 0));
        if feeds(first.instruction, second.instruction) {
            let held = self.compute(first, None, SINK);
            self.half_wave(second, SINK);
            self.commit(first, held);
        } else {
            self.half_wave(first, SINK);
            self.half_wave(second, SINK);
        }
    }

    fn half_wave(&mut self, pass: Pass, flags: u8) {
        let Vector { opcode, modifiers, .. } = pass.instruction;
        let destination = pass.destination();
        let high_pass = Pass { neg: modifiers.neg_high, select: modifiers.select_high, ..pass };
        match (opcode.behavior, pass.instruction.sdwa) {
            (Behavior::Packed(_), _) if self.can_pair(pass.instruction) => {
                self.compute(Pass { is_paired: true, ..pass }, Some(destination), flags);
            }
            (Behavior::Packed(_), _) => {
                let halves = [pass, high_pass].map(|pass| self.compute(pass, None, flags));
                self.write(KERNELS.pack_halves, &halves, [0, 0], destination[0], pass.writers());
            }
            (Behavior::PackedWords(_), _) => {
                let is_needed = high_pass.reads_word(destination[0]);
                let low = self.compute(pass, (!is_needed).then_some(destination), flags);
                self.compute(high_pass, Some([destination[1]; 2]), flags);
                if is_needed {
                    self.commit(pass, low);
                }
            }
            (_, Some(sdwa)) if sdwa.result != Portion::WHOLE => {
                let (result, parameter) = (self.compute(pass, None, flags), [field_of(sdwa.result), sdwa.rest as u32]);
                self.write(KERNELS.insert, &[result, destination], parameter, destination[0], pass.writers());
            }
            (_, None) if opcode.result.is_some_and(Type::is_short) => {
                let placement = if pass.select & SELECT_RESULT != 0 || opcode.has(Trait::WritesHighHalf) {
                    Placement::High
                } else if opcode.has(Trait::ClearsHighHalf) {
                    Placement::Whole
                } else {
                    Placement::Low
                };
                self.compute(Pass { placement, ..pass }, Some(destination), flags);
            }
            _ => drop(self.compute(pass, Some(destination), flags)),
        }
    }

    /// Whether one kernel can compute both halves, since neither needs a step of its own.
    fn can_pair(&self, instruction: &Vector) -> bool {
        let flushes = self.mode.flushes_inputs::<F16>() || self.mode.flushes_results::<F16>();
        instruction.opcode.both_halves.is_some() && !instruction.modifiers.clamp && !flushes
    }

    /// Runs the kernel and the output modifiers. Without a `destination`, the result goes to
    /// temporary rows, which are returned.
    fn compute(&mut self, pass: Pass, destination: Option<RowPair>, flags: u8) -> RowPair {
        let Vector { opcode, modifiers, sources, .. } = pass.instruction;
        let (Behavior::Lanes(kernel)
        | Behavior::Packed(kernel)
        | Behavior::PackedWords(kernel)
        | Behavior::Mixed(kernel)) = opcode.behavior
        else {
            unreachable!("special instructions have no kernel");
        };
        let mut kernel = opcode.both_halves.filter(|_| pass.is_paired).unwrap_or(kernel);
        let mut call =
            plain_call(&[], [(modifiers.neg | modifiers.truth_table).into(), modifiers.select.into()], pass.writers());
        (call.first_lane, call.clamp, call.flags) = ((pass.half * LANES) as u8, modifiers.clamp, flags);
        for (position, (&operand, &of)) in sources.iter().zip(&opcode.sources).enumerate() {
            if of == Type::Mask {
                let Slots { low, high } = scalar_input(operand, of, self.wave).slots;
                call.mask_input = [low, high][pass.half];
            } else {
                let is_high;
                (call.inputs[position], is_high) = self.source(pass, position);
                call.high_halves |= u8::from(is_high) << position;
            }
        }

        // A kernel flushes its `f32` operands itself.
        let result = opcode.result.map(|of| pass.element(of));
        call.flushes = [
            self.mode.flushes_inputs::<f32>() && !opcode.has(Trait::KeepsDenormalInputs),
            self.mode.flushes_results::<f32>() && !opcode.has(Trait::KeepsDenormalResult) && modifiers.scale == 0,
        ];
        let temporary = self.rows(words_of(result) as u8);
        for finisher in self.finishers(pass.instruction, result) {
            self.run_kernel(kernel, Call { output: temporary, ..call });
            (kernel, call) = (finisher, plain_call(&[temporary], [modifiers.scale.into(), 0], pass.writers()));
        }
        let output = destination.unwrap_or(temporary);
        self.run_kernel(kernel, Call { output, placement: pass.placement, ..call });
        output
    }

    /// The kernels that a result passes through.
    fn finishers(&self, instruction: &Vector, result: Option<Type>) -> Vec<&'static dyn Kernel> {
        let Vector { opcode, modifiers, .. } = instruction;
        let Some(float) = result.and_then(|of| KERNELS.of(of)) else {
            return Vec::new();
        };
        let is_flushed = result == Some(Type::F32) && modifiers.scale == 0;
        let flushes = (float.flushes_results)(self.mode) && !opcode.has(Trait::KeepsDenormalResult) && !is_flushed;
        let is_dot_product = opcode.sources[0].is_pair() && matches!(opcode.behavior, Behavior::Lanes(_));
        let clamps = modifiers.clamp && !is_dot_product;
        let steps = [(modifiers.scale != 0, float.scale), (flushes, float.flush), (clamps, float.clamp)];
        steps.into_iter().filter_map(|(is_wanted, kernel)| is_wanted.then_some(kernel)).collect()
    }

    /// Prepares a source: fetches it, and applies the modifiers and the mode. Also says whether it is in the high half.
    fn source(&mut self, pass: Pass, position: usize) -> (RowPair, bool) {
        let Vector { opcode, modifiers, dpp, sdwa, .. } = pass.instruction;
        let has = |mask: u8| mask >> position & 1 != 0;
        let is_mixed = matches!(opcode.behavior, Behavior::Mixed(_));
        let declared = if is_mixed && has(modifiers.select_high) { Type::F16 } else { opcode.sources[position] };
        let of = pass.element(declared);

        let mut rows = match dpp {
            Some(_) if position == 0 => [0, 1].map(|word| GATHERED + 2 * pass.half as u16 + word),
            _ => self.fetch(pass, pass.instruction.sources[position], declared),
        };
        if let Behavior::PackedWords(_) = opcode.behavior {
            rows[0] = rows[usize::from(has(pass.select))];
        }
        let mut is_high = of.is_short() && has(pass.select);
        if let Some(sdwa) = sdwa.filter(|sdwa| position < 2 && sdwa.sources[position] != Portion::WHOLE) {
            match sdwa.sources[position].field() {
                (lowest, 16) if of.is_short() => is_high = lowest == 16,
                _ => {
                    let parameter = [field_of(sdwa.sources[position]), sdwa.extends_sign[position].into()];
                    rows[0] = self.rewrite(KERNELS.extract, &[rows], parameter, 1)[0];
                }
            }
        }
        let halves = [has(pass.select), has(modifiers.select_high)];
        if of.is_pair() && pass.instruction.has_packed_modifiers() && halves != [false, true] {
            let positions = halves.map(|is_high| 16 * u32::from(is_high));
            rows[0] = self.rewrite(KERNELS.pack_halves, &[rows, rows], positions, 1)[0];
        }

        let sign = if of.is_short() && !is_high || of.is_pair() { 0x8000 } else { 0x8000_0000 };
        let signs = |low: bool, high: bool| sign * (u32::from(low) | u32::from(high && of.is_pair()) << 16);
        let neg_high = if pass.instruction.has_packed_modifiers() { modifiers.neg_high } else { pass.neg };
        let parameter = [!signs(has(modifiers.abs), has(modifiers.abs)), signs(has(pass.neg), has(neg_high))];
        if of.is_float() && parameter != UNCHANGED {
            let top = words_of(Some(of)) - 1;
            rows[top] = self.rewrite(KERNELS.mask_and_flip, &[[rows[top]; 2]], parameter, 1)[0];
        }

        let flushes = |float: &&FloatKernels| (float.flushes_inputs)(self.mode) && of != Type::F32;
        let flush = KERNELS.of(of).filter(flushes).filter(|_| !opcode.has(Trait::KeepsDenormalInputs));
        let widen = (is_mixed && of == Type::F16).then_some(KERNELS.widen);
        for kernel in flush.map(|float| float.flush).into_iter().chain(widen) {
            let call = Call { high_halves: std::mem::take(&mut is_high).into(), ..plain_call(&[rows], [0; 2], ONES) };
            rows = self.rewrite_by(kernel, call, words_of(Some(of)) as u8);
        }
        (rows, is_high)
    }

    /// The rows of a VGPR, or temporary rows filled with a scalar.
    fn fetch(&mut self, pass: Pass, operand: Operand, of: Type) -> RowPair {
        if let Operand::Vgpr(vgpr) = operand {
            return pass.rows_of(vgpr);
        }
        let ScalarInput { slots, mut constant } = scalar_input(operand, of, self.wave);
        // Only in VOP3P, where `op_sel_hi` can copy it, does an inline constant fill just one half.
        let is_inline = matches!(operand, Operand::Integer(_) | Operand::Float(_));
        if is_inline && (of == Type::PairBf16 || of.is_pair() && !pass.instruction.has_packed_modifiers()) {
            constant = (constant & 0xffff) * 0x1_0001;
        }
        let low = self.splat(slots.low, constant as u32);
        [low, if of.registers(self.wave) == 2 { self.splat(slots.high, (constant >> 32) as u32) } else { low }]
    }

    /// Runs a helper kernel on all lanes, in place if its first input is already temporary.
    fn rewrite(
        &mut self,
        kernel: &'static dyn Kernel,
        inputs: &[RowPair],
        parameter: [u32; 2],
        output_rows: u8,
    ) -> RowPair {
        self.rewrite_by(kernel, plain_call(inputs, parameter, ONES), output_rows)
    }

    fn rewrite_by(&mut self, kernel: &'static dyn Kernel, call: Call, output_rows: u8) -> RowPair {
        let is_temporary = call.inputs[0][..output_rows.into()].iter().all(|row| FREE_ROWS.contains(row));
        let output = if is_temporary { call.inputs[0] } else { self.rows(output_rows) };
        self.run_kernel(kernel, Call { output, ..call });
        output
    }

    /// Runs a helper kernel into one row, on the lanes that the slot `exec` holds.
    fn write(&mut self, kernel: &'static dyn Kernel, inputs: &[RowPair], parameter: [u32; 2], row: u16, exec: u8) {
        self.run_kernel(kernel, Call { output: [row; 2], ..plain_call(inputs, parameter, exec) });
    }

    fn commit(&mut self, pass: Pass, result: RowPair) {
        self.copy_row(result[0], pass.destination()[0], pass.writers());
    }

    pub(super) fn copy_row(&mut self, from: u16, to: u16, exec: u8) {
        self.write(KERNELS.mask_and_flip, &[[from; 2]], UNCHANGED, to, exec);
    }

    /// Adds a step, which takes in a splat just before it.
    fn run_kernel(&mut self, kernel: &'static dyn Kernel, call: Call) {
        let mut splat = Splat::NONE;
        if let Some(&Step::Splat(last)) = self.block.steps.last() {
            splat = last;
            self.block.steps.pop();
        }
        let Splat { row, slot, constant } = splat;
        self.block.steps.push(Step::Lanes { row, slot, site: sites::OF_KERNELS.of(kernel), constant, call, kernel });
    }

    pub(super) fn release_rows(&mut self) {
        self.next_row = FREE_ROWS.start;
    }

    /// Takes `count` temporary rows, at most two.
    pub(super) fn rows(&mut self, count: u8) -> RowPair {
        let first = self.next_row;
        self.next_row += u16::from(count);
        assert!(self.next_row <= FREE_ROWS.end, "an instruction needs too many rows");
        [first, first + 1]
    }
}

fn plain_call(inputs: &[RowPair], parameter: [u32; 2], exec: u8) -> Call {
    let inputs: [RowPair; MAX_SOURCES] = std::array::from_fn(|at| inputs.get(at).copied().unwrap_or_default());
    Call {
        inputs,
        output: [0; 2],
        exec,
        mask_input: ZERO,
        flags: SINK,
        first_lane: 0,
        clamp: false,
        flushes: [false; 2],
        high_halves: 0,
        placement: Placement::Whole,
        parameter,
    }
}

/// The parameter of the kernels for SDWA that stands for a portion.
fn field_of(portion: Portion) -> u32 {
    let (position, width) = portion.field();
    position | width << 8
}
