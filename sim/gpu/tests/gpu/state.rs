//! Runs a few instructions on a given state of one wave, and gives the state after them.

use std::fmt::Write;
use std::sync::Arc;

use gpu::{AddressSpace, Config, Dispatch, FaultKind, Gpu};
use isa::WaveSize;

use crate::assembler::assemble_all;
use crate::buffer::Buffer;
use crate::kernel::{Kernel, descriptor};
use crate::random::Random;

pub const VGPRS: usize = 32;
/// The instructions may use s16 to s47.
pub const FIRST_SGPR: usize = 16;
const SGPRS: usize = 32;
/// The bytes of LDS and of global memory, and those of scratch for each lane.
pub const MEMORY_SIZE: usize = 2048;
pub const SCRATCH_SIZE: usize = 32;

/// IEEE mode, DX10 clamp, all denormals, round to nearest.
pub const DEFAULT_MODE: u32 = 0x3f0;

#[derive(Clone, PartialEq)]
pub struct State {
    pub lanes: usize,
    /// By register, then by lane.
    pub v: Vec<[u32; 64]>,
    /// By number. Those below [`FIRST_SGPR`] are not loaded.
    pub s: Vec<u32>,
    pub vcc: u64,
    pub exec: u64,
    pub scc: bool,
    pub m0: u32,
    pub mode: u32,
    pub lds: Vec<u8>,
    pub global: Vec<u8>,
    /// By lane.
    pub scratch: Vec<Vec<u8>>,
    /// The addresses of `global` and of the instructions.
    pub global_address: u64,
    pub pc: u64,
}

impl State {
    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.lanes)
    }

    pub fn is_active(&self, lane: usize) -> bool {
        self.exec >> lane & 1 == 1
    }

    pub fn active(&self) -> Vec<usize> {
        (0..self.lanes).filter(|&lane| self.is_active(lane)).collect()
    }

    /// `bits` of one lane, starting at the low end of a VGPR.
    pub fn get(&self, vgpr: usize, lane: usize, bits: u32) -> u128 {
        let words = (0..bits.div_ceil(32) as usize).map(|word| u128::from(self.v[vgpr + word][lane]) << (32 * word));
        words.sum::<u128>() & u128::MAX >> (128 - bits)
    }

    /// Leaves the bits above them alone.
    pub fn set(&mut self, vgpr: usize, lane: usize, bits: u32, value: u128) {
        for word in 0..bits.div_ceil(32) {
            let mask = u32::MAX >> (32 - (bits - 32 * word).min(32));
            let register = &mut self.v[vgpr + word as usize][lane];
            *register = *register & !mask | (value >> (32 * word)) as u32 & mask;
        }
    }

    pub fn scalar(&self, sgpr: usize, bits: u32) -> u64 {
        u64::from(self.s[sgpr]) | if bits == 64 { u64::from(self.s[sgpr + 1]) << 32 } else { 0 }
    }

    pub fn set_scalar(&mut self, sgpr: usize, bits: u32, value: u64) {
        self.s[sgpr] = value as u32;
        if bits == 64 {
            self.s[sgpr + 1] = (value >> 32) as u32;
        }
    }

    /// The first place in which `self` is not `wanted`.
    pub fn difference(&self, wanted: &Self) -> Option<String> {
        let (got, expected) = (self.to_words(), wanted.to_words());
        let at = (0..got.len()).find(|&at| got[at] != expected[at])?;
        let place = match at {
            ..SGPRS => format!("s{}", at + FIRST_SGPR),
            SGPRS..VGPRS_AT => ["vcc_lo", "vcc_hi", "exec_lo", "exec_hi", "scc", "m0", "mode"][at - SGPRS].into(),
            VGPRS_AT..SCRATCH_AT => format!("v{} of lane {}", (at - VGPRS_AT) / 64, at % 64),
            SCRATCH_AT..LDS_AT => {
                format!("scratch word {} of lane {}", (at - SCRATCH_AT) / 64, at % 64)
            }
            LDS_AT..GLOBAL_AT => format!("LDS byte {}", 4 * (at - LDS_AT)),
            _ => format!("global byte {}", 4 * (at - GLOBAL_AT)),
        };
        let lane = at % 64;
        Some(format!(
            "{place} is {:#x}, not {:#x}; sources {:x?}",
            got[at],
            expected[at],
            [8, 12, 16].map(|v| self.get(v, lane, 64))
        ))
    }

    fn to_words(&self) -> Vec<u32> {
        let word = |bytes: &[u8], at: usize| u32::from_le_bytes(*bytes[4 * at..].first_chunk().unwrap());
        let mut words = self.s[FIRST_SGPR..].to_vec();
        words.extend([self.vcc, self.vcc >> 32, self.exec, self.exec >> 32].map(|half| half as u32));
        words.extend([self.scc.into(), self.m0, self.mode]);
        words.resize(VGPRS_AT, 0);
        words.extend(self.v.as_flattened());
        words.extend((0..SCRATCH_SIZE / 4).flat_map(|at| self.scratch.iter().map(move |lane| word(lane, at))));
        for memory in [&self.lds, &self.global] {
            words.extend((0..MEMORY_SIZE / 4).map(|at| word(memory, at)));
        }
        words
    }

    fn with_words(&self, words: &[u32]) -> Self {
        let pair = |at: usize| u64::from(words[at]) | u64::from(words[at + 1]) << 32;
        let bytes = |words: &[u32], step| words.iter().step_by(step).flat_map(|word| word.to_le_bytes()).collect();
        Self {
            v: words[VGPRS_AT..SCRATCH_AT].as_chunks().0.to_vec(),
            s: [&[0; FIRST_SGPR], &words[..SGPRS]].concat(),
            vcc: pair(SGPRS),
            exec: pair(SGPRS + 2),
            scc: words[SGPRS + 4] != 0,
            m0: words[SGPRS + 5],
            mode: words[SGPRS + 6],
            scratch: (0..64).map(|lane| bytes(&words[SCRATCH_AT + lane..LDS_AT], 64)).collect(),
            lds: bytes(&words[LDS_AT..GLOBAL_AT], 1),
            global: bytes(&words[GLOBAL_AT..], 1),
            ..*self
        }
    }
}

/// Where the parts of a state lie in the kernel's buffer, in words.
const VGPRS_AT: usize = 64;
const SCRATCH_AT: usize = VGPRS_AT + 64 * VGPRS;
const LDS_AT: usize = SCRATCH_AT + 16 * SCRATCH_SIZE;
const GLOBAL_AT: usize = LDS_AT + MEMORY_SIZE / 4;
const WORDS: usize = GLOBAL_AT + MEMORY_SIZE / 4;

pub struct Runner {
    space: Arc<AddressSpace>,
    buffer: Buffer,
    pub wave: WaveSize,
    /// The code that loads a state, and that which stores it.
    frame: Vec<Vec<u32>>,
    /// One for the host's vector unit, and a portable one.
    gpus: [Gpu; 2],
}

impl Runner {
    pub fn new(wave: WaveSize) -> Self {
        let space = Arc::new(AddressSpace::new());
        let gpus = [false, true].map(|portable| Gpu::new(space.clone(), Config { portable, ..Config::default() }));
        let (buffer, frame) = (Buffer::of_words(&space, &[0; WORDS]), assemble_all(&frame(), wave));
        Self { space, buffer, wave, frame, gpus }
    }

    pub fn load(&self, code: &[u32]) -> Kernel {
        Kernel::new(&self.space, descriptor(self.wave), &[&self.frame[0], code, &self.frame[1]].concat())
    }

    /// Random registers and memory, in the default mode.
    pub fn random_state(&self, kernel: &Kernel, random: &mut Random) -> State {
        let blank = State {
            lanes: if self.wave == WaveSize::Wave32 { 32 } else { 64 },
            global_address: self.buffer.address() + 4 * GLOBAL_AT as u64,
            pc: kernel.pc(self.frame[0].len() as u64),
            v: Vec::new(),
            s: Vec::new(),
            vcc: 0,
            exec: 0,
            scc: false,
            m0: 0,
            mode: 0,
            lds: Vec::new(),
            global: Vec::new(),
            scratch: Vec::new(),
        };
        let state = blank.with_words(&(0..WORDS).map(|_| random.word()).collect::<Vec<_>>());
        let exec = random.pick(&[u64::MAX, state.exec]) & state.all_lanes();
        State {
            exec,
            vcc: state.vcc & state.all_lanes(),
            scc: random.pick(&[false, true]),
            mode: DEFAULT_MODE,
            ..state
        }
    }

    /// Runs on both paths.
    pub fn run(&self, kernel: &Kernel, state: &State) -> [Result<State, FaultKind>; 2] {
        let dispatch = Dispatch {
            group_segment_size: MEMORY_SIZE as u32,
            private_segment_size: SCRATCH_SIZE as u32,
            ..kernel.dispatch(1, state.lanes as u16, self.buffer.address())
        };
        self.gpus.each_ref().map(|gpu| {
            self.buffer.write(0, &state.to_words());
            let fault = gpu.run(&dispatch).fault;
            fault.map_or_else(|| Ok(state.with_words(&self.buffer.words())), |fault| Err(fault.kind))
        })
    }
}

/// The frame uses s0 to s15 and v40 to v43. In v40 it keeps four times the lane's number.
fn frame() -> [String; 2] {
    let mut load = String::from("v_lshlrev_b32 v40, 2, v0; v_and_b32 v41, 124, v40;");
    let mut store = String::from(
        "s_mov_b64 s[10:11], exec; s_cselect_b32 s12, 1, 0; s_mov_b64 s[8:9], vcc; s_mov_b32 s13, m0
        s_getreg_b32 s14, hwreg(HW_REG_MODE); s_mov_$b $exec, -1;",
    );
    let mut copy = |at: usize, offset: &str, vgpr: usize, to_place: &str, from_place: &str| {
        let address = format!("v_add_nc_u32 v42, {}, {offset}", 4 * at);
        write!(load, "{address}; global_load_b32 v{vgpr}, v42, s[0:1]; {to_place};").unwrap();
        write!(store, "{from_place}; {address}; global_store_b32 v42, v{vgpr}, s[0:1];").unwrap();
    };
    for vgpr in 0..VGPRS {
        copy(VGPRS_AT + 64 * vgpr, "v40", vgpr, "", "");
    }
    for offset in (0..SCRATCH_SIZE).step_by(4) {
        let (to, from) = (
            format!("scratch_store_b32 off, v43, off offset:{offset}"),
            format!("scratch_load_b32 v43, off, off offset:{offset}"),
        );
        copy(SCRATCH_AT + 16 * offset, "v40", 43, &to, &from);
    }
    for offset in (0..MEMORY_SIZE).step_by(128) {
        let (to, from) =
            (format!("ds_store_b32 v41, v43 offset:{offset}"), format!("ds_load_b32 v43, v41 offset:{offset}"));
        copy(LDS_AT + offset / 4, "v41", 43, &to, &from);
    }
    for (at, sgpr) in (FIRST_SGPR..FIRST_SGPR + SGPRS).chain(8..15).enumerate() {
        write!(load, "s_load_b32 s{sgpr}, s[0:1], {};", 4 * at).unwrap();
        write!(store, "v_mov_b32 v42, {}; v_mov_b32 v43, s{sgpr}; global_store_b32 v42, v43, s[0:1];", 4 * at).unwrap();
    }
    load += "s_mov_b64 vcc, s[8:9]; s_mov_b64 exec, s[10:11]; s_cmp_lg_u32 s12, 0; s_mov_b32 m0, s13
        s_setreg_b32 hwreg(HW_REG_MODE), s14";
    [load, store + "s_endpgm"]
}
