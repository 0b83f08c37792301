//! Memory instructions of every kind, and the lane permutations that go through the LDS unit.

use std::collections::HashMap;

use super::insert;
use crate::bits::{pack, sign_extend};
use crate::float::arithmetic::{add, is_below, max_number, min_number};
use crate::float::{Bf16, Env, F16, Float, Mode};

#[derive(Clone, Copy)]
pub struct MemoryOpcode {
    /// As its processor spells it.
    pub name: &'static str,
    pub action: Action,
    pub addressing: Addressing,
}

#[derive(Clone, Copy)]
pub enum Action {
    Load(Data),
    Store(Data),
    Atomic(Atomic),
    /// Converts between a format in memory and this many components in registers.
    LoadFormatted(u8, Part),
    StoreFormatted(u8, Part),
    /// Adds the number of active lanes, times this, to a counter in LDS.
    Count(i32),
    Swizzle,
    /// Each lane sends its value to the lane that it addresses.
    Permute,
    /// Each lane takes the value of the lane that it addresses.
    BackwardPermute {
        fetches_inactive: bool,
    },
    /// A load whose data go to the LDS, at M0 and one lane after the other.
    LoadToLds(Data),
    /// Filters an image at float coordinates, after which may come a level of detail.
    Sample {
        has_level: bool,
    },
    /// Tests a ray against the node that a pointer of this many words names.
    IntersectRay {
        pointer_words: u8,
    },
    /// Reads the shader's clock, or the steady one.
    Clock {
        is_steady: bool,
    },
    Maintain(Maintenance),
    /// It has no operands, and no effect here.
    Nothing,
    /// It has operands, and no effect here: a hint to a cache, for example.
    Probe,
}

/// What an instruction asks of the vector caches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Maintenance {
    /// Invalidates the compute unit's cache.
    InvalidateNear,
    /// Invalidates the cache behind it, which is still not the whole device's.
    InvalidateFar,
    InvalidateBoth,
    /// Invalidates as far as the instruction's scope demands.
    Invalidate,
    WriteBack,
    WriteBackAndInvalidate,
}

/// What a plain load or store moves for each lane.
#[derive(Clone, Copy)]
pub struct Data {
    pub bytes: u8,
    pub is_signed: bool,
    pub part: Part,
}

/// The part of each register that holds data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    Low,
    High,
}

#[derive(Clone, Copy)]
pub struct Atomic {
    pub bytes: u8,
    /// One or two.
    pub operands: u8,
    pub returns: Returns,
    pub class: Class,
    /// The new value, which is cut to `bytes`.
    pub update: Update,
}

/// The kinds of atomics that hardware or the sanitizer treat alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Add,
    Swap,
    CompareSwap,
    /// It sets or clears bits.
    Mask,
    Integer,
    Float,
}

impl Class {
    /// Whether it can give bits their first value, as a swap or an AND can and a sum cannot.
    pub fn can_initialize(self) -> bool {
        matches!(self, Self::Swap | Self::Mask)
    }
}

pub type Update = fn(&AtomicInputs) -> u64;

/// When an atomic returns the old value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Returns {
    Never,
    Always,
    /// When the instruction's cache policy says so.
    IfAsked,
}

/// The inputs of an atomic update, zero-extended.
pub struct AtomicInputs {
    pub old: u64,
    pub data: u64,
    pub second: u64,
    pub bits: u32,
    pub mode: Mode,
    pub is_in_lds: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addressing {
    /// The usual way of the format.
    Plain,
    /// Two 8-bit offsets, each in units of this many elements.
    TwoOffsets(u32),
    /// Four times the lane's number stands in for the address register.
    LaneId,
    /// A scalar load through a buffer descriptor.
    Buffer,
}

pub(super) fn declare() -> HashMap<String, MemoryOpcode> {
    let mut rows = Rows::default();
    rows.scalar();
    rows.transfers();
    rows.lds_without_memory();
    rows.atomics();
    rows.formatted();
    rows.rays();
    rows.caches();
    rows.0
}

#[derive(Default)]
struct Rows(HashMap<String, MemoryOpcode>);

/// The types that are narrower than a register: the name, the bytes, and whether it is signed.
const NARROW: [(&str, u8, bool); 4] = [("u8", 1, false), ("i8", 1, true), ("u16", 2, false), ("i16", 2, true)];
const HALVES: [(&str, Part); 2] = [("d16", Part::Low), ("d16_hi", Part::High)];
const TWO_OFFSETS: [(&str, Addressing); 2] =
    [("2addr", Addressing::TwoOffsets(1)), ("2addr_stride64", Addressing::TwoOffsets(64))];

fn whole(bytes: u8) -> Data {
    Data { bytes, is_signed: false, part: Part::Whole }
}

/// The types that a plain load can have, with their names.
fn loaded_types(widths: &[u32]) -> Vec<(String, Data)> {
    let narrow = NARROW.map(|(name, bytes, is_signed)| (name.into(), Data { is_signed, ..whole(bytes) }));
    widths.iter().map(|bits| (format!("b{bits}"), whole((bits / 8) as u8))).chain(narrow).collect()
}

impl Rows {
    #[inline(never)]
    fn add(&mut self, name: &str, action: Action) -> &mut MemoryOpcode {
        insert(&mut self.0, name, MemoryOpcode { name: "", action, addressing: Addressing::Plain })
    }

    fn scalar(&mut self) {
        for (kind, data) in loaded_types(&[32, 64, 96, 128, 256, 512]) {
            self.add(&format!("s_load_{kind}"), Action::Load(data));
            self.add(&format!("s_buffer_load_{kind}"), Action::Load(data)).addressing = Addressing::Buffer;
        }
        for name in
            ["s_atc_probe", "s_prefetch_inst", "s_prefetch_data", "s_prefetch_inst_pc_rel", "s_prefetch_data_pc_rel"]
        {
            self.add(name, Action::Probe);
        }
        for name in ["s_atc_probe_buffer", "s_buffer_prefetch_data"] {
            self.add(name, Action::Probe).addressing = Addressing::Buffer;
        }
        self.add("s_memtime", Action::Clock { is_steady: false });
        self.add("s_memrealtime", Action::Clock { is_steady: true });
    }

    fn transfers(&mut self) {
        for (kind, data) in loaded_types(&[32, 64, 96, 128]) {
            self.add(&format!("load_{kind}"), Action::Load(data));
            self.add(&format!("load_lds_{kind}"), Action::LoadToLds(data));
            self.add(&format!("ds_load_{kind}"), Action::Load(data));
        }
        for bytes in [1, 2, 4, 8, 12, 16] {
            self.add(&format!("store_b{}", 8 * bytes), Action::Store(whole(bytes)));
            self.add(&format!("ds_store_b{}", 8 * bytes), Action::Store(whole(bytes)));
        }
        for (half, part) in HALVES {
            for (kind, bytes, is_signed) in [NARROW[0], NARROW[1], NARROW[2]] {
                let load = Action::Load(Data { bytes, is_signed, part });
                self.add(&format!("load_{half}_{}", kind.replace("u16", "b16")), load);
                self.add(&format!("ds_load_{kind}_{half}"), load);
            }
        }
        for bytes in [1, 2] {
            let store = Action::Store(Data { part: Part::High, ..whole(bytes) });
            self.add(&format!("store_d16_hi_b{}", 8 * bytes), store);
            self.add(&format!("ds_store_b{}_d16_hi", 8 * bytes), store);
        }
        for (verb, action) in [("load", Action::Load as fn(Data) -> Action), ("store", Action::Store)] {
            for prefix in ["", "ds_"] {
                self.add(&format!("{prefix}{verb}_addtid_b32"), action(whole(4))).addressing = Addressing::LaneId;
            }
            for (form, addressing) in TWO_OFFSETS {
                self.add(&format!("ds_{verb}_{form}_b32"), action(whole(4))).addressing = addressing;
                self.add(&format!("ds_{verb}_{form}_b64"), action(whole(8))).addressing = addressing;
            }
        }
    }

    fn lds_without_memory(&mut self) {
        self.add("ds_nop", Action::Nothing);
        // HIP runs it before a cooperative launch. What would use the barrier that it sets up is refused.
        self.add("ds_gws_init/gfx9", Action::Probe);
        self.add("ds_swizzle_b32", Action::Swizzle);
        self.add("ds_permute_b32", Action::Permute);
        self.add("ds_bpermute_b32", Action::BackwardPermute { fetches_inactive: false });
        self.add("ds_bpermute_fi_b32", Action::BackwardPermute { fetches_inactive: true });
    }

    #[rustfmt::skip]
    fn atomics(&mut self) {
        use Class::{Add, CompareSwap, Integer, Mask, Swap};
        // The stem, the letter of the type, the number of operands, and what it does.
        let updates: [(&str, char, u8, Class, Update); 28] = [
            ("add", 'u', 1, Add, ADD),
            ("sub", 'u', 1, Integer, SUB),
            ("rsub", 'u', 1, Integer, |x| x.data.wrapping_sub(x.old)),
            ("csub", 'u', 1, Integer, |x| x.old.saturating_sub(x.data)),
            ("cond_sub", 'u', 1, Integer, |x| x.old.checked_sub(x.data).unwrap_or(x.old)),
            ("wrap", 'b', 2, Integer, |x| x.old.checked_sub(x.data).unwrap_or(x.old + x.second)),
            ("inc", 'u', 1, Integer, INCREMENT),
            ("dec", 'u', 1, Integer, DECREMENT),
            ("min", 'i', 1, Integer, MIN_SIGNED),
            ("max", 'i', 1, Integer, MAX_SIGNED),
            ("min", 'u', 1, Integer, MIN),
            ("max", 'u', 1, Integer, MAX),
            ("and", 'b', 1, Mask, AND),
            ("or", 'b', 1, Mask, OR),
            ("xor", 'b', 1, Integer, XOR),
            ("mskor", 'b', 2, Mask, |x| x.old & !x.data | x.second),
            ("swap", 'b', 1, Swap, SWAP),
            ("condxchg32", 'b', 1, Integer, store_marked_words),
            ("cmpswap", 'b', 2, CompareSwap, COMPARE_SWAP),
            ("cmpswap", 'f', 2, Class::Float, COMPARE_SWAP_FLOAT),
            // Before RDNA3, the LDS takes the two operands in the other order.
            ("cmpst", 'b', 2, CompareSwap, |x| COMPARE_SWAP(&x.exchanged())),
            ("cmpst", 'f', 2, Class::Float, |x| COMPARE_SWAP_FLOAT(&x.exchanged())),
            ("min", 'f', 1, Class::Float, MIN_FLOAT),
            ("max", 'f', 1, Class::Float, MAX_FLOAT),
            ("min_num", 'f', 1, Class::Float, |x| if x.bits == 32 { choose(x, min_number::<f32>) } else { choose(x, min_number::<f64>) }),
            ("max_num", 'f', 1, Class::Float, |x| if x.bits == 32 { choose(x, max_number::<f32>) } else { choose(x, max_number::<f64>) }),
            ("add", 'f', 1, Class::Float, |x| if x.bits == 32 { add_f32(x) } else { add_unflushed::<f64>(x.old, x.data) }),
            ("add_unflushed", 'f', 1, Class::Float, |x| add_unflushed::<f32>(x.old, x.data)),
        ];
        for (stem, letter, operands, class, update) in updates {
            for bytes in [4, 8] {
                let atomic = Atomic { bytes, operands, returns: Returns::IfAsked, class, update };
                self.atomic(stem, &format!("{letter}{}", 8 * bytes), atomic);
            }
        }
        let packed = |update| Atomic { bytes: 4, operands: 1, returns: Returns::IfAsked, class: Class::Float, update };
        self.atomic("pk_add", "f16", packed(add_pair::<F16>));
        self.atomic("pk_add", "bf16", packed(add_pair::<Bf16>));
        for (form, addressing) in TWO_OFFSETS {
            for bits in [32, 64] {
                let swap = self.0[&format!("ds_swap_rtn_b{bits}")].action;
                self.add(&format!("ds_swap_{form}_rtn_b{bits}"), swap).addressing = addressing;
            }
        }
        self.add("ds_consume", Action::Count(-1));
        self.add("ds_append", Action::Count(1));
    }

    /// Declares it for vector memory, and twice for the LDS.
    fn atomic(&mut self, stem: &str, kind: &str, atomic: Atomic) {
        self.add(&format!("atomic_{stem}_{kind}"), Action::Atomic(atomic));
        self.add(&format!("ds_{stem}_{kind}"), Action::Atomic(Atomic { returns: Returns::Never, ..atomic }));
        self.add(&format!("ds_{stem}_rtn_{kind}"), Action::Atomic(Atomic { returns: Returns::Always, ..atomic }));
    }

    fn formatted(&mut self) {
        for (d16, part) in [("", Part::Whole), ("_d16", Part::Low), ("_d16_hi", Part::High)] {
            for count in 1..=4 {
                let ending = &"xyzw"[..count.into()];
                self.add(&format!("load{d16}_format_{ending}"), Action::LoadFormatted(count, part));
                self.add(&format!("store{d16}_format_{ending}"), Action::StoreFormatted(count, part));
            }
        }
        // An image instruction has fields of its own for the components and their size.
        self.add("image_load", Action::LoadFormatted(4, Part::Whole));
        self.add("image_store", Action::StoreFormatted(4, Part::Whole));
        for (name, has_level) in [("image_sample", false), ("image_sample_lz", false), ("image_sample_l", true)] {
            self.add(name, Action::Sample { has_level });
        }
    }

    fn rays(&mut self) {
        self.add("image_bvh_intersect_ray", Action::IntersectRay { pointer_words: 1 });
        self.add("image_bvh64_intersect_ray", Action::IntersectRay { pointer_words: 2 });
    }

    fn caches(&mut self) {
        for (name, maintenance) in [
            ("gl0_inv", Maintenance::InvalidateNear),
            ("gl1_inv", Maintenance::InvalidateFar),
            ("wbinvl1", Maintenance::InvalidateBoth),
            ("wbinvl1_vol", Maintenance::InvalidateBoth),
            ("inv", Maintenance::Invalidate),
            ("wb", Maintenance::WriteBack),
            ("wbl2", Maintenance::WriteBack),
            ("wbinv", Maintenance::WriteBackAndInvalidate),
        ] {
            self.add(name, Action::Maintain(maintenance));
        }
        // The scalar cache and the device's own are not modelled.
        for name in ["invl2", "s_gl1_inv", "s_dcache_inv", "s_dcache_inv_vol", "s_dcache_wb", "s_dcache_wb_vol"] {
            self.add(name, Action::Nothing);
        }
    }
}

impl AtomicInputs {
    fn exchanged(&self) -> Self {
        Self { data: self.second, second: self.data, ..*self }
    }
}

pub const ADD: Update = |x| x.old.wrapping_add(x.data);
const SUB: Update = |x| x.old.wrapping_sub(x.data);
const SWAP: Update = |x| x.data;
const AND: Update = |x| x.old & x.data;
const OR: Update = |x| x.old | x.data;
const XOR: Update = |x| x.old ^ x.data;
const MIN: Update = |x| x.old.min(x.data);
const MAX: Update = |x| x.old.max(x.data);
const MIN_SIGNED: Update = |x| sign_extend(x.old, x.bits).min(sign_extend(x.data, x.bits)) as u64;
const MAX_SIGNED: Update = |x| sign_extend(x.old, x.bits).max(sign_extend(x.data, x.bits)) as u64;
const INCREMENT: Update = |x| if x.old >= x.data { 0 } else { x.old + 1 };
const DECREMENT: Update = |x| if x.old == 0 || x.old > x.data { x.data } else { x.old - 1 };
const COMPARE_SWAP: Update = |x| if x.old == x.second { x.data } else { x.old };
const COMPARE_SWAP_FLOAT: Update = |x| if x.bits == 32 { compare_swap::<f32>(x) } else { compare_swap::<f64>(x) };
const MIN_FLOAT: Update = |x| if x.bits == 32 { extreme(x, is_below::<f32>) } else { extreme(x, is_below::<f64>) };
const MAX_FLOAT: Update = |x| if x.bits == 32 { extreme(x, is_above::<f32>) } else { extreme(x, is_above::<f64>) };

fn is_above<F: Float>(a: F, b: F) -> bool {
    is_below(b, a)
}

/// `bits` as the float that a comparison sees.
fn as_input<F: Float>(bits: u64, mode: Mode) -> F {
    let value = F::with_bits(bits);
    if mode.flushes_inputs::<F>() { value.flushed() } else { value }
}

fn compare_swap<F: Float>(x: &AtomicInputs) -> u64 {
    let [old, data, expected] = [x.old, x.data, x.second].map(|bits| as_input::<F>(bits, x.mode));
    (if old.widen() == expected.widen() { data } else { old }).bits()
}

/// Denormals are flushed for the comparison only.
fn extreme<F: Float>(x: &AtomicInputs, beats: fn(F, F) -> bool) -> u64 {
    let [old, data] = [x.old, x.data].map(|bits| as_input::<F>(bits, x.mode));
    match [old, data].into_iter().find(|value| value.is_signaling()) {
        Some(nan) => nan.quieted().bits(),
        None if old.not_a_number() || beats(data, old) => x.data,
        None => x.old,
    }
}

/// The LDS follows the denormal mode. The caches always flush the inputs, and never the result.
fn add_f32(x: &AtomicInputs) -> u64 {
    let mode = if x.is_in_lds { x.mode } else { Mode::default() };
    let sum = add::<f32>(as_input(x.old, mode), as_input(x.data, mode), Env::NEAREST);
    (if x.is_in_lds && mode.flushes_results::<f32>() { sum.flushed() } else { sum }).bits()
}

fn add_unflushed<F: Float>(old: u64, data: u64) -> u64 {
    add(F::with_bits(old), F::with_bits(data), Env::NEAREST).bits()
}

fn add_pair<F: Float>(x: &AtomicInputs) -> u64 {
    let half = |at: u32| add_unflushed::<F>(x.old >> at, x.data >> at) as u32;
    pack(half(0), half(16)).into()
}

/// The LDS follows the denormal mode, and the caches never flush.
fn choose<F: Float>(x: &AtomicInputs, extreme: fn(F, F) -> F) -> u64 {
    let input = |bits| if x.is_in_lds { as_input(bits, x.mode) } else { F::with_bits(bits) };
    extreme(input(x.data), input(x.old)).bits()
}

/// The top bit of each word says whether to store the rest of it.
fn store_marked_words(x: &AtomicInputs) -> u64 {
    let stored = (x.data >> 31 & 0x1_0000_0001) * 0xffff_ffff;
    x.old & !stored | x.data & stored & 0x7fff_ffff_7fff_ffff
}
