//! Cases for loads, stores and atomics, in each way that they can be addressed.
//!
//! The result goes to v4, data comes from v12 and v16, and v8 holds the address.

use std::rc::Rc;

use isa::OpcodeInfo;
use isa::apertures::{LDS_APERTURE, SCRATCH_APERTURE};
use rustc_apfloat::Round;

use super::real::Real;
use super::{Case, Kind, Prepare, check_in_both_sizes};
use crate::random::Random;
use crate::state::{MEMORY_SIZE, State};

/// Every vector access has this immediate offset.
pub const OFFSET: usize = 16;
/// A raw buffer of 32-bit integers, checked against its size in bytes.
pub const RAW_BUFFER: u32 = 0x3001_4fac;

#[derive(Clone, Copy, PartialEq)]
enum Space {
    Global,
    Lds,
    Scratch,
}

/// A way to address memory.
#[derive(Clone)]
struct Way {
    space: Space,
    /// The operands, with `@` for the data.
    operands: &'static str,
    /// Sets up the address from the offsets in v20, less [`OFFSET`].
    prepare: Prepare,
}

fn ways(prefix: &str, has_lane_id: bool) -> Vec<Way> {
    let way =
        |space, operands, prepare: fn(&mut State, &mut Random)| Way { space, operands, prepare: Rc::new(prepare) };
    let in_v8 = |state: &mut State, _: &mut Random| address_from(state, 0);
    let from_base = |state: &mut State, _: &mut Random| {
        address_from(state, 0);
        let (base, size) = (state.global_address, MEMORY_SIZE as u32);
        state.s[24..29].copy_from_slice(&[base as u32, (base >> 32) as u32, size, RAW_BUFFER, 0]);
    };
    let absolute = |state: &mut State, _: &mut Random| address_from(state, state.global_address);
    match prefix {
        "ds" if has_lane_id => vec![way(Space::Lds, "@", |state, _| state.m0 = 0xabcd_0000)],
        "ds" => vec![way(Space::Lds, "v8, @", in_v8)],
        "global" if has_lane_id => vec![way(Space::Global, "@, s[24:25]", from_base)],
        "global" => {
            vec![way(Space::Global, "v[8:9], @, off", absolute), way(Space::Global, "v8, @, s[24:25]", from_base)]
        }
        "flat" => vec![
            way(Space::Global, "v[8:9], @", absolute),
            way(Space::Lds, "v[8:9], @", |state, _| address_from(state, LDS_APERTURE)),
            way(Space::Scratch, "v[8:9], @", |state, _| address_from(state, SCRATCH_APERTURE)),
        ],
        "scratch" => vec![
            way(Space::Scratch, "v8, @, off", in_v8),
            way(Space::Scratch, "v8, @, s24", |state, _| {
                address_from(state, 100u64.wrapping_neg());
                state.s[24] = 100;
            }),
        ],
        _ => vec![way(Space::Global, "@, v8, s[24:27], s28 offen", from_base)],
    }
}

fn address_from(state: &mut State, base: u64) {
    for lane in 0..state.lanes {
        state.set(8, lane, 64, base.wrapping_add(state.v[20][lane].into()).into());
    }
}

/// Fills v20 with offsets for elements of `size` bytes: in a row, all the same, or scattered.
fn choose_offsets(state: &mut State, random: &mut Random, space: Space, size: usize, has_lane_id: bool) {
    let slots = if space == Space::Scratch { 16 / size } else { 64 };
    let (pattern, first) = (if has_lane_id { 0 } else { random.word() % 3 }, random.word() as usize);
    for lane in 0..state.lanes {
        state.v[20][lane] = ([lane, first, random.word() as usize][pattern as usize] % slots * size) as u32;
    }
}

fn bytes_at(state: &mut State, space: Space, lane: usize, extra: usize, size: usize) -> &mut [u8] {
    let start = state.v[20][lane] as usize + extra;
    let memory = match space {
        Space::Global => &mut state.global,
        Space::Lds => &mut state.lds,
        Space::Scratch => &mut state.scratch[lane],
    };
    &mut memory[start..][..size]
}

pub fn read(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |value, &byte| value * 256 + u128::from(byte))
}

pub fn write(bytes: &mut [u8], value: u128) {
    bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
}

pub fn vgprs(first: usize, bits: u32) -> String {
    if bits <= 32 { format!("v{first}") } else { format!("v[{first}:{}]", first + bits as usize / 32 - 1) }
}

/// What the words of a name say.
#[derive(Clone, Copy)]
struct Name {
    full: &'static str,
    prefix: &'static str,
    kind: Kind,
}

impl Name {
    fn has(self, word: &str) -> bool {
        self.full.split('_').any(|own| own == word)
    }

    fn size(self) -> usize {
        self.kind.bits as usize / 8
    }

    /// The immediate offsets as they are written, and in bytes.
    fn offsets(self) -> (&'static str, Vec<usize>) {
        let two = vec![64 * self.size(), 128 * self.size()];
        match (self.has("2addr"), self.has("stride64")) {
            (true, true) => ("offset0:1 offset1:2", two),
            (true, false) => ("offset0:64 offset1:128", two),
            _ => ("offset:16", vec![OFFSET]),
        }
    }

    /// A case for one way of addressing. `result` and `data` may be empty.
    fn case(self, way: Way, result: &str, data: &str, extra: &str, model: impl Fn(&mut State) + 'static) -> Case {
        let (result, data) = if self.prefix == "buffer" && data.is_empty() { ("", result) } else { (result, data) };
        let operands = [result]
            .into_iter()
            .chain(way.operands.split(", "))
            .map(|operand| if operand == "@" { data } else { operand });
        let operands: Vec<_> = operands.filter(|operand| !operand.is_empty()).collect();
        let case = Case::new(format!("{} {} {} {extra}", self.full, operands.join(", "), self.offsets().0), model);
        case.given(move |state, random| {
            choose_offsets(state, random, way.space, self.size(), self.has("addtid"));
            (way.prepare)(state, random);
        })
    }
}

pub fn cases(opcode: &OpcodeInfo) -> Option<Vec<Case>> {
    let (prefix, rest) = opcode.name.split_once('_')?;
    if matches!(opcode.name, "ds_append" | "ds_consume") {
        return Some(vec![counter(opcode.name)]);
    }
    let name = Name { full: opcode.name, prefix, kind: rest.rsplit('_').find_map(Kind::parse)? };
    if prefix == "s" {
        return Some(vec![scalar_load(name)]);
    }
    let ways = ways(prefix, name.has("addtid")).into_iter().filter(|_| prefix != "v");
    let cases: Vec<_> = if name.has("load") {
        ways.map(|way| load(name, way)).collect()
    } else if name.has("store") {
        ways.map(|way| store(name, way)).collect()
    } else {
        let choices = if prefix == "ds" {
            vec![name.has("rtn")]
        } else if name.has("csub") {
            vec![true]
        } else {
            vec![true, false]
        };
        ways.flat_map(|way| choices.iter().map(move |&returns| atomic(name, way.clone(), returns)))
            .collect::<Option<_>>()?
    };
    (!cases.is_empty()).then_some(cases)
}

fn load(name: Name, way: Way) -> Case {
    let (space, offsets, bits) = (way.space, name.offsets().1, name.kind.bits);
    name.case(way, &vgprs(4, bits * offsets.len() as u32), "", "", move |state| {
        for lane in state.active() {
            for (index, &offset) in offsets.iter().enumerate() {
                let raw = read(bytes_at(state, space, lane, offset, name.size()));
                let value = if bits < 32 { name.kind.read(raw) as u128 } else { raw };
                match (name.has("d16"), name.has("hi")) {
                    (_, true) => state.set(4, lane, 32, state.get(4, lane, 16) + (value << 16)),
                    (true, _) => state.set(4, lane, 16, value),
                    _ => state.set(4 + index * name.size() / 4, lane, bits.max(32), value),
                }
            }
        }
    })
}

fn store(name: Name, way: Way) -> Case {
    let (space, offsets, bits) = (way.space, name.offsets().1, name.kind.bits);
    let data = [12, 16].map(|first| vgprs(first, bits))[..offsets.len()].join(", ");
    name.case(way, "", &data, "", move |state| {
        for (&offset, first) in offsets.iter().zip([12, 16]) {
            for lane in state.active() {
                let value = state.get(first, lane, bits.max(32)) >> if name.has("hi") { 16 } else { 0 };
                write(bytes_at(state, space, lane, offset, name.size()), value);
            }
        }
    })
}

/// The old value, the two operands and the type.
#[derive(Clone, Copy)]
struct Update {
    old: i128,
    data: i128,
    second: i128,
    kind: Kind,
    mode: u32,
    space: Space,
}

fn update_named(stem: &str, is_float: bool) -> Option<fn(Update) -> i128> {
    Some(match (stem, is_float) {
        ("add", true) => |x| {
            let mode = if x.space == Space::Lds { x.mode } else { 0xa0 };
            let [old, data] = [x.old, x.data].map(|raw| Real::new(32, raw).as_input(mode));
            old.plus(data, Round::NearestTiesToEven).as_result(mode).raw as i128
        },
        ("min", true) => |x| float_extreme(x, true),
        ("max", true) => |x| float_extreme(x, false),
        ("cmpswap" | "cmpstore", true) => |x| {
            let [old, data, second] = [x.old, x.data, x.second].map(|raw| Real::new(x.kind.bits, raw).as_input(x.mode));
            (if old.value() == second.value() { data } else { old }).raw as i128
        },
        ("cmpswap" | "cmpstore", _) => |x| if x.old == x.second { x.data } else { x.old },
        ("swap" | "storexchg", _) => |x| x.data,
        ("add", _) => |x| x.old + x.data,
        ("sub", _) => |x| x.old - x.data,
        ("rsub", _) => |x| x.data - x.old,
        ("csub", _) => |x| (x.old - x.data).max(0),
        ("inc", _) => |x| if x.old < x.data { x.old + 1 } else { 0 },
        ("dec", _) => |x| if (1..=x.data).contains(&x.old) { x.old - 1 } else { x.data },
        ("min", _) => |x| x.old.min(x.data),
        ("max", _) => |x| x.old.max(x.data),
        ("and", _) => |x| x.old & x.data,
        ("or", _) => |x| x.old | x.data,
        ("xor", _) => |x| x.old ^ x.data,
        ("mskor", _) => |x| (x.old - (x.old & x.data)) | x.second,
        ("wrap", _) => |x| if x.old >= x.data { x.old - x.data } else { x.old + x.second },
        ("condxchg32", _) => |x| {
            let word = |at| {
                if super::field(x.data, at + 31, 1) == 1 {
                    super::field(x.data, at, 31)
                } else {
                    super::field(x.old, at, 32)
                }
            };
            word(0) + (word(32) << 32)
        },
        _ => return None,
    })
}

/// Denormals are flushed only to compare. Of two that are equal, and of two NaNs, either may stay.
fn float_extreme(x: Update, is_min: bool) -> i128 {
    let [old, data] = [x.old, x.data].map(|raw| Real::new(x.kind.bits, raw).as_input(x.mode));
    match old.extreme(data, is_min, true) {
        chosen if old.is_signaling() || data.is_signaling() => chosen.raw as i128,
        chosen if chosen.raw == old.raw && !old.is_nan() => x.old,
        _ => x.data,
    }
}

fn atomic(name: Name, way: Way, returns: bool) -> Option<Case> {
    let stem = name.full.split('_').skip(1).find(|&word| word != "atomic")?;
    let (update, kind, space, offsets) =
        (update_named(stem, name.kind.letter == 'f')?, name.kind, way.space, name.offsets().1);
    let has_second = stem.starts_with("cmp") || matches!(stem, "mskor" | "wrap") || offsets.len() == 2;
    let (bits, is_ds, is_buffer) = (kind.bits, name.prefix == "ds", name.prefix == "buffer");
    let second_at = if is_ds { 16 } else { 12 + name.size() / 4 };
    let data = match has_second {
        true if is_ds => format!("{}, {}", vgprs(12, bits), vgprs(16, bits)),
        _ => vgprs(12, if has_second { 2 * bits } else { bits }),
    };
    let result = if returns && !is_buffer { vgprs(4, bits * offsets.len() as u32) } else { String::new() };
    let first_offset = offsets[0];

    let case = name.case(way, &result, &data, if returns && !is_ds { "glc" } else { "" }, move |state| {
        for (index, &offset) in offsets.iter().enumerate() {
            for lane in state.active() {
                let [data, second] = [[12, 16][index], second_at].map(|first| kind.read(state.get(first, lane, bits)));
                let mode = state.mode;
                let bytes = bytes_at(state, space, lane, offset, name.size());
                let old = read(bytes);
                write(bytes, update(Update { old: kind.read(old), data, second, kind, mode, space }) as u128);
                if returns {
                    state.set(if is_buffer { 12 } else { 4 + index * name.size() / 4 }, lane, bits, old);
                }
            }
        }
    });
    Some(case.given(move |state, random| {
        state.mode = random.word() % 0x400;
        for lane in 0..state.lanes {
            let old = kind.draw(random);
            write(bytes_at(state, space, lane, first_offset, name.size()), old);
            for first in [12, second_at] {
                let other = kind.draw(random);
                state.set(first, lane, bits, random.pick(&[old, other, other]));
            }
        }
    }))
}

fn counter(name: &'static str) -> Case {
    let case = Case::new(format!("{name} v4 offset:16"), move |state| {
        let (old, count) = (read(&state.lds[24..28]), state.active().len() as u128);
        write(&mut state.lds[24..28], if name == "ds_append" { old + count } else { old.wrapping_sub(count) });
        state.active().into_iter().for_each(|lane| state.set(4, lane, 32, old));
    });
    case.given(|state, _| state.m0 = 8)
}

/// A buffer ends after 44 bytes, in the middle of the wider loads.
fn scalar_load(name: Name) -> Case {
    let (words, is_buffer) = (name.size() / 4, name.has("buffer"));
    let target = if words == 1 { "s32".into() } else { format!("s[32:{}]", 31 + words) };
    let base = if is_buffer { "s[24:27]" } else { "s[24:25]" };
    let case = Case::new(format!("{} {target}, {base}, s28 offset:16", name.full), move |state| {
        for (sgpr, at) in (32..32 + words).zip((24..).step_by(4)) {
            state.s[sgpr] = if is_buffer && at >= 44 { 0 } else { read(&state.global[at..at + 4]) as u32 };
        }
    });
    case.given(|state, _| {
        let base = state.global_address;
        state.s[24..29].copy_from_slice(&[base as u32, (base >> 32) as u32, 44, RAW_BUFFER, 8]);
    })
}

#[test]
fn lds_beyond_its_end_reads_zero_and_drops_writes() {
    let case = Case::new("ds_store_b64 v8, v[12:13]; ds_load_b64 v[4:5], v8", |state| {
        for lane in state.active() {
            let (at, value) = (state.v[8][lane] as usize, state.get(12, lane, 64));
            let slot = state.lds.get_mut(at..at + 8);
            let loaded = slot.map_or(0, |bytes| (write(bytes, value), value).1);
            state.set(4, lane, 64, loaded);
        }
    });
    check_in_both_sizes(&[
        case.given(|state, _| state.v[8] = std::array::from_fn(|lane| (MEMORY_SIZE - 100 + 8 * lane) as u32))
    ]);
}

#[test]
fn buffers_check_their_range_and_interleave() {
    // The descriptor's stride and swizzle, records and flags; then where an index and an offset lie.
    type Locate = fn(usize, usize) -> Option<usize>;
    let layouts: [(u32, u32, u32, Locate); 6] = [
        (0, 28, RAW_BUFFER, |_, offset| (offset + 4 <= 28 - 8).then_some(offset)),
        (24, 5, 0x0001_4fac, |index, offset| (index < 5 && offset + 4 <= 24).then_some(24 * index + offset)),
        (24, 5, 0x1001_4fac, |index, offset| (index < 5).then_some(24 * index + offset)),
        (24, 1, 0x2001_4fac, |index, offset| Some(24 * index + offset)),
        (0x4000 + 32, 12, RAW_BUFFER, |index, offset| {
            (index < 12 && offset < 32).then_some(index / 8 * 256 + offset * 8 + index % 8 * 4)
        }),
        (0, 100, 0x3000_0fac, |_, _| None),
    ];
    let case = |(stride, records, flags, locate): (u32, u32, u32, Locate)| {
        let case = Case::new("buffer_load_b96 v[4:6], v[8:9], s[24:27], 8 idxen offen offset:4", move |state| {
            for (lane, word) in state.active().into_iter().flat_map(|lane| (0..3).map(move |word| (lane, word))) {
                let at = locate(state.v[8][lane] as usize, state.v[9][lane] as usize + 4 + 4 * word);
                state.v[4 + word][lane] = at.map_or(0, |at| read(&state.global[at + 8..][..4]) as u32);
            }
        });
        case.given(move |state, random| {
            let base = state.global_address;
            state.s[24..28].copy_from_slice(&[base as u32, (base >> 32) as u32 | stride << 16, records, flags]);
            state.v[8] = std::array::from_fn(|_| random.word() % 16);
            state.v[9] = std::array::from_fn(|_| random.word() % 8 * 4);
        })
    };
    check_in_both_sizes(&layouts.map(case));
}
