//! Memory instructions of every kind, and the lane permutations that go through the LDS unit.

use super::Format::{self, Ds, Flat, Global, Mimg, Mtbuf, Mubuf, Scratch, Smem};
use super::{Table, insert};
use crate::bits::sign_extend;
use crate::float::arithmetic::{add, is_below};
use crate::float::{Env, Float, Mode};

pub struct MemoryOpcode {
    pub name: String,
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
    BackwardPermute,
    /// A cache invalidation or a no-op, without operands.
    Nothing,
    /// A hint to the address translation cache.
    Probe,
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
    /// Whether it can give bits their first value, as a swap or an AND can and a sum cannot.
    pub can_initialize: bool,
    /// The new value, which is cut to `bytes`.
    pub update: Update,
}

pub type Update = fn(&AtomicInputs) -> u64;

/// When an atomic returns the old value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Returns {
    Never,
    Always,
    /// When the instruction's GLC bit is set.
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

pub fn declare(table: &mut Table<MemoryOpcode>) {
    let rows = &mut Rows(table);
    scalar(rows);
    lds_transfers(rows);
    lds_atomics(rows);
    vector_transfers(rows);
    vector_atomics(rows);
    formatted(rows);
}

struct Rows<'a>(&'a mut Table<MemoryOpcode>);

impl Rows<'_> {
    /// `name` lacks the format's prefix.
    #[inline(never)]
    fn add(&mut self, format: Format, number: u32, name: &str, action: Action) -> &mut MemoryOpcode {
        let prefix = match format {
            Smem => "s",
            Ds => "ds",
            Flat => "flat",
            Global => "global",
            Scratch => "scratch",
            Mubuf => "buffer",
            Mtbuf => "tbuffer",
            _ => "image",
        };
        let name = format!("{prefix}_{name}");
        insert(self.0, format, number, MemoryOpcode { name, action, addressing: Addressing::Plain })
    }

    /// A load or store whose name says what it moves, as in `load_d16_hi_i8`.
    fn transfer(&mut self, format: Format, number: u32, name: &str) -> &mut MemoryOpcode {
        let size = name.split('_').find_map(|word| {
            let bits: u32 = word.strip_prefix(['b', 'u', 'i'])?.parse().ok()?;
            Some(((bits / 8) as u8, word.starts_with('i')))
        });
        let (bytes, is_signed) = size.expect("the name holds a type");
        let data = Data { bytes, is_signed, part: part_named_in(name) };
        let action = if name.contains("load") { Action::Load(data) } else { Action::Store(data) };
        let opcode = self.add(format, number, name, action);
        opcode.addressing = addressing_named_in(name);
        opcode
    }

    /// Transfers with consecutive numbers.
    fn transfers(&mut self, format: Format, first: u32, names: &str) {
        for (number, name) in (first..).zip(names.split_whitespace()) {
            self.transfer(format, number, name);
        }
    }

    /// An atomic whose name ends in its width.
    fn atomic(&mut self, format: Format, number: u32, name: &str, operands: u8, update: Update) {
        let bytes = if name.ends_with("64") { 8 } else { 4 };
        let returns = match format {
            Ds if name.contains("_rtn") => Returns::Always,
            Ds => Returns::Never,
            _ => Returns::IfAsked,
        };
        let can_initialize = name.split('_').any(|word| matches!(word, "and" | "or" | "mskor" | "swap" | "storexchg"));
        let action = Action::Atomic(Atomic { bytes, operands, returns, can_initialize, update });
        self.add(format, number, name, action).addressing = addressing_named_in(name);
    }
}

fn part_named_in(name: &str) -> Part {
    match (name.contains("d16"), name.contains("d16_hi")) {
        (_, true) => Part::High,
        (true, _) => Part::Low,
        _ => Part::Whole,
    }
}

fn addressing_named_in(name: &str) -> Addressing {
    let words = [
        ("stride64", Addressing::TwoOffsets(64)),
        ("2addr", Addressing::TwoOffsets(1)),
        ("addtid", Addressing::LaneId),
        ("buffer", Addressing::Buffer),
    ];
    words.into_iter().find(|(word, _)| name.contains(word)).map_or(Addressing::Plain, |found| found.1)
}

fn scalar(rows: &mut Rows) {
    for (number, bits) in (0..).zip([32, 64, 128, 256, 512]) {
        rows.transfer(Smem, number, &format!("load_b{bits}"));
        rows.transfer(Smem, number + 8, &format!("buffer_load_b{bits}"));
    }
    rows.add(Smem, 32, "gl1_inv", Action::Nothing);
    rows.add(Smem, 33, "dcache_inv", Action::Nothing);
    rows.add(Smem, 34, "atc_probe", Action::Probe);
    rows.add(Smem, 35, "atc_probe_buffer", Action::Probe).addressing = Addressing::Buffer;
}

fn lds_transfers(rows: &mut Rows) {
    for (first, names) in [
        (13, "store_b32 store_2addr_b32 store_2addr_stride64_b32"),
        (30, "store_b8 store_b16"),
        (54, "load_b32 load_2addr_b32 load_2addr_stride64_b32 load_i8 load_u8 load_i16 load_u16"),
        (77, "store_b64 store_2addr_b64 store_2addr_stride64_b64"),
        (118, "load_b64 load_2addr_b64 load_2addr_stride64_b64"),
        (160, "store_b8_d16_hi store_b16_d16_hi load_u8_d16 load_u8_d16_hi"),
        (164, "load_i8_d16 load_i8_d16_hi load_u16_d16 load_u16_d16_hi"),
        (176, "store_addtid_b32 load_addtid_b32"),
        (222, "store_b96 store_b128"),
        (254, "load_b96 load_b128"),
    ] {
        rows.transfers(Ds, first, names);
    }
    rows.add(Ds, 20, "nop", Action::Nothing);
    rows.add(Ds, 53, "swizzle_b32", Action::Swizzle);
    rows.add(Ds, 61, "consume", Action::Count(-1));
    rows.add(Ds, 62, "append", Action::Count(1));
    rows.add(Ds, 178, "permute_b32", Action::Permute);
    rows.add(Ds, 179, "bpermute_b32", Action::BackwardPermute);
}

fn lds_atomics(rows: &mut Rows) {
    // The form that returns is 32 further on, and the 64-bit forms another 64.
    let updates: [(u32, &str, char, u8, Update); 17] = [
        (0, "add", 'u', 1, ADD),
        (1, "sub", 'u', 1, SUB),
        (2, "rsub", 'u', 1, |x| x.data.wrapping_sub(x.old)),
        (3, "inc", 'u', 1, INCREMENT),
        (4, "dec", 'u', 1, DECREMENT),
        (5, "min", 'i', 1, MIN_SIGNED),
        (6, "max", 'i', 1, MAX_SIGNED),
        (7, "min", 'u', 1, MIN),
        (8, "max", 'u', 1, MAX),
        (9, "and", 'b', 1, AND),
        (10, "or", 'b', 1, OR),
        (11, "xor", 'b', 1, XOR),
        (12, "mskor", 'b', 2, |x| x.old & !x.data | x.second),
        (16, "cmpstore", 'b', 2, COMPARE_SWAP),
        (17, "cmpstore", 'f', 2, COMPARE_SWAP_FLOAT),
        (18, "min", 'f', 1, MIN_FLOAT),
        (19, "max", 'f', 1, MAX_FLOAT),
    ];
    for (first, bits) in [(0, 32), (64, 64)] {
        for (number, stem, kind, operands, update) in updates {
            rows.atomic(Ds, first + number, &format!("{stem}_{kind}{bits}"), operands, update);
            rows.atomic(Ds, first + number + 32, &format!("{stem}_rtn_{kind}{bits}"), operands, update);
        }
        for (number, form) in (first + 45..).zip(["", "_2addr", "_2addr_stride64"]) {
            rows.atomic(Ds, number, &format!("storexchg{form}_rtn_b{bits}"), 1, SWAP);
        }
    }
    rows.atomic(Ds, 21, "add_f32", 1, add_f32);
    rows.atomic(Ds, 121, "add_rtn_f32", 1, add_f32);
    rows.atomic(Ds, 52, "wrap_rtn_b32", 2, |x| x.old.checked_sub(x.data).unwrap_or(x.old + x.second));
    rows.atomic(Ds, 126, "condxchg32_rtn_b64", 1, |x| {
        // The top bit of each word says whether to store the rest of it.
        let stored = (x.data >> 31 & 0x1_0000_0001) * 0xffff_ffff;
        x.old & !stored | x.data & stored & 0x7fff_ffff_7fff_ffff
    });
}

fn vector_transfers(rows: &mut Rows) {
    let names = "load_u8 load_i8 load_u16 load_i16 load_b32 load_b64 load_b96 load_b128
        store_b8 store_b16 store_b32 store_b64 store_b96 store_b128
        load_d16_u8 load_d16_i8 load_d16_b16 load_d16_hi_u8 load_d16_hi_i8 load_d16_hi_b16
        store_d16_hi_b8 store_d16_hi_b16";
    for format in [Flat, Global, Scratch, Mubuf] {
        rows.transfers(format, 16, names);
    }
    rows.transfers(Global, 40, "load_addtid_b32 store_addtid_b32");
    rows.add(Mubuf, 43, "gl0_inv", Action::Nothing);
    rows.add(Mubuf, 44, "gl1_inv", Action::Nothing);
}

fn vector_atomics(rows: &mut Rows) {
    // The numbers of the 32-bit and the 64-bit form.
    let updates = [
        (51, Some(65), "swap_b", 1, SWAP),
        (52, Some(66), "cmpswap_b", 2, COMPARE_SWAP),
        (53, Some(67), "add_u", 1, ADD),
        (54, Some(68), "sub_u", 1, SUB),
        (56, Some(69), "min_i", 1, MIN_SIGNED),
        (57, Some(70), "min_u", 1, MIN),
        (58, Some(71), "max_i", 1, MAX_SIGNED),
        (59, Some(72), "max_u", 1, MAX),
        (60, Some(73), "and_b", 1, AND),
        (61, Some(74), "or_b", 1, OR),
        (62, Some(75), "xor_b", 1, XOR),
        (63, Some(76), "inc_u", 1, INCREMENT),
        (64, Some(77), "dec_u", 1, DECREMENT),
        (80, None, "cmpswap_f", 2, COMPARE_SWAP_FLOAT),
        (81, None, "min_f", 1, MIN_FLOAT),
        (82, None, "max_f", 1, MAX_FLOAT),
        (86, None, "add_f", 1, add_f32),
    ];
    for format in [Flat, Global, Mubuf] {
        for (narrow, wide, stem, operands, update) in updates {
            rows.atomic(format, narrow, &format!("atomic_{stem}32"), operands, update);
            if let Some(wide) = wide {
                rows.atomic(format, wide, &format!("atomic_{stem}64"), operands, update);
            }
        }
    }
    for format in [Global, Mubuf] {
        rows.atomic(format, 55, "atomic_csub_u32", 1, |x| x.old.saturating_sub(x.data));
    }
}

fn formatted(rows: &mut Rows) {
    for format in [Mubuf, Mtbuf] {
        for (first, d16, part) in [(0, "", Part::Whole), (8, "_d16", Part::Low)] {
            for count in 1..=4 {
                let (number, ending) = (first + u32::from(count) - 1, &"xyzw"[..count.into()]);
                let (load, store) = (Action::LoadFormatted(count, part), Action::StoreFormatted(count, part));
                rows.add(format, number, &format!("load{d16}_format_{ending}"), load);
                rows.add(format, number + 4, &format!("store{d16}_format_{ending}"), store);
            }
        }
    }
    rows.add(Mubuf, 38, "load_d16_hi_format_x", Action::LoadFormatted(1, Part::High));
    rows.add(Mubuf, 39, "store_d16_hi_format_x", Action::StoreFormatted(1, Part::High));
    // An image instruction has fields of its own for the components and their size.
    rows.add(Mimg, 0, "load", Action::LoadFormatted(4, Part::Whole));
    rows.add(Mimg, 6, "store", Action::StoreFormatted(4, Part::Whole));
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
