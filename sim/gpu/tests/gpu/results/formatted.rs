//! Cases for typed buffers and images. Data is in v4 and on, and the address in v8 and on.

use isa::Family;
use isa::OpcodeInfo;
use isa::resource::{Geometry, Image};
use rustc_apfloat::Round;

use super::memory::{OFFSET, RAW_BUFFER, read, vgprs, write};
use super::real::Real;
use super::{Case, Kind};
use crate::state::{MEMORY_SIZE, State};

/// A format of four channels, with its conversions to and from a register of the given width.
#[derive(Clone, Copy)]
struct Format {
    name: &'static str,
    code: u32,
    channel_size: usize,
    load: fn(i128, u32) -> i128,
    store: fn(i128, u32) -> i128,
}

const FORMATS: [Format; 4] = [
    Format {
        name: "8_8_8_8_UNORM",
        code: 42,
        channel_size: 1,
        load: |raw, bits| Real::nearest(bits, raw as f64 / 255.0).raw as i128,
        store: |raw, bits| (Real::new(bits, raw).value().clamp(0.0, 1.0) * 255.0).round_ties_even() as i128,
    },
    Format {
        name: "16_16_16_16_SINT",
        code: 56,
        channel_size: 2,
        load: |raw, _| (raw as i16).into(),
        store: |raw, bits| Kind { letter: 'i', bits }.read(raw).clamp(-32768, 32767),
    },
    Format {
        name: "16_16_16_16_FLOAT",
        code: 57,
        channel_size: 2,
        load: |raw, bits| Real::new(16, raw).converted(bits, Round::TowardZero).raw as i128,
        store: |raw, bits| Real::new(bits, raw).converted(16, Round::TowardZero).raw as i128,
    },
    Format { name: "32_32_32_32_UINT", code: 61, channel_size: 4, load: |raw, _| raw, store: |raw, _| raw },
];

pub fn cases(opcode: &OpcodeInfo) -> Option<Vec<Case>> {
    let name = opcode.name;
    if name.starts_with("image_") {
        let geometries = [Geometry::D1, Geometry::D2, Geometry::D3, Geometry::D1Array, Geometry::D2Array];
        return Some(geometries.map(|geometry| image(name, geometry)).into());
    }
    let (_, components) = name.split_once("_format_")?;
    Some(FORMATS.map(|format| buffer(name, components.len(), format)).into())
}

fn buffer(name: &'static str, count: usize, format: Format) -> Case {
    let bits = if name.contains("d16") { 16 } else { 32 };
    let skipped = if name.contains("_hi_") { 16 } else { 0 };
    let typed = if name.starts_with('t') { format!("format:[BUF_FMT_{}]", format.name) } else { String::new() };
    let data = vgprs(4, (bits * count as u32).next_multiple_of(32));
    let case = Case::new(format!("{name} {data}, v8, s[24:27], 0 {typed} offen offset:16"), move |state| {
        for lane in state.active() {
            let mut registers = state.get(4, lane, 128);
            for channel in 0..4 {
                let at = state.v[8][lane] as usize + OFFSET + channel * format.channel_size;
                let (bytes, shift) = (&mut state.global[at..][..format.channel_size], skipped + bits * channel as u32);
                let old = registers >> shift & ((1 << bits) - 1);
                if name.contains("store") {
                    write(bytes, if channel < count { (format.store)(old as i128, bits) as u128 } else { 0 });
                } else if channel < count {
                    registers ^= (old ^ (format.load)(read(bytes) as i128, bits) as u128 & ((1 << bits) - 1)) << shift;
                }
            }
            state.set(4, lane, 128, registers);
        }
    });
    case.given(move |state, _| {
        let base = state.global_address;
        let flags = RAW_BUFFER & !0x3f000 | if name.starts_with('t') { 1 } else { format.code } << 12;
        state.s[24..28].copy_from_slice(&[base as u32, (base >> 32) as u32, MEMORY_SIZE as u32, flags]);
        state.v[8] = std::array::from_fn(|lane| 16 * (lane as u32 ^ 5));
    })
}

/// An image of two 16-bit unsigned channels, 5 wide, 3 high and 2 deep as far as its geometry allows.
/// As in HIP's kernels, the instruction always says that it is a 2D array.
fn image(name: &'static str, geometry: Geometry) -> Case {
    let locate = move |state: &State, lane: usize| {
        let [x, y, z] = [8, 9, 10].map(|vgpr| state.v[vgpr][lane] as usize);
        let row = match geometry {
            Geometry::D1 => Some(0),
            Geometry::D2 => (y < 3).then_some(y),
            Geometry::D1Array => (y < 2).then_some(y),
            _ => (y < 3 && z < 2).then_some(3 * z + y),
        };
        Some(256 * row.filter(|_| x < 5)? + 4 * x)
    };
    let case =
        Case::new(format!("{name} v[4:7], v[8:10], s[24:31] dmask:0xf dim:SQ_RSRC_IMG_2D_ARRAY unorm"), move |state| {
            for lane in state.active() {
                let at = locate(state, lane);
                if name == "image_load" {
                    let element = at.map_or(0, |at| read(&state.global[at..at + 4]));
                    state.set(4, lane, 128, element % 65536 + ((element / 65536) << 32) + (1 << 96));
                } else if let Some(at) = at {
                    let [red, green] = [4, 5].map(|vgpr| state.get(vgpr, lane, 32).min(65535));
                    write(&mut state.global[at..at + 4], red + 65536 * green);
                }
            }
        });
    case.given(move |state, random| {
        let image =
            Image { geometry, channel_type: 12, channel_order: 3, width: 5, height: 3, depth: 2, row_pitch: None };
        state.s[24..32].copy_from_slice(&image.descriptor(Family::Gfx11, state.global_address).unwrap()[..8]);
        for (vgpr, bound) in [(4, 70_000), (5, 70_000), (8, 6), (9, 4), (10, 3)] {
            state.v[vgpr] = std::array::from_fn(|_| random.word() % bound);
        }
    })
}
