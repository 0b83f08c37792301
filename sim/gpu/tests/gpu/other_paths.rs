//! The vectorised and the portable path agree on the other families too: SDWA, DPP across halves, packed words and all
//! matrix products.

use std::collections::BTreeSet;
use std::sync::Arc;

use gpu::{AddressSpace, Config, Gpu};
use isa::{Disassembly, Family, Machine, WaveSize, disassemble};

use crate::assembler::assemble_for;
use crate::buffer::Buffer;
use crate::kernel::{Kernel, descriptor};
use crate::random::Random;

const PROGRAMS: usize = 6000;
/// The instructions may use v8 to v63, and s16 to s23. The buffer has a row for each, and for VCC and EXEC.
const VGPRS: std::ops::Range<usize> = 8..64;
const ROWS: usize = 64 + 12;

#[test]
fn both_paths_give_the_same_bits_on_every_family() {
    use WaveSize::{Wave32, Wave64};
    let mut random = Random(6);
    for (name, wave) in [
        ("gfx1100", Wave32),
        ("gfx1100", Wave64),
        ("gfx1201", Wave32),
        ("gfx1201", Wave64),
        ("gfx90a", Wave64),
        ("gfx942", Wave64),
        ("gfx950", Wave64),
    ] {
        let (machine, space) = (Machine::named(name).unwrap(), Arc::new(AddressSpace::new()));
        let gpus =
            [false, true].map(|portable| Gpu::new(space.clone(), Config { machine, portable, ..Config::default() }));
        // LLVM 19 does not know gfx950, whose encodings are those of gfx942.
        let frame = assemble_for(Machine::named(&name.replace("950", "942")).unwrap(), &frame(machine), wave);
        let mut names = BTreeSet::new();
        for _ in 0..PROGRAMS {
            let count = random.pick(&[1, 1, 4]);
            let (texts, codes): (Vec<_>, Vec<_>) = (0..count).map(|_| instruction(&mut random, machine, wave)).unzip();
            let mut descriptor = descriptor(wave);
            descriptor[11] = if machine.is_cdna() { 15 } else { 0 };
            descriptor[12] ^= random.pick(&[0, 0b11 << 16, 0b1111 << 16]);
            let kernel = Kernel::new(&space, descriptor, &[&frame[0][..], &codes.concat(), &frame[1]].concat());
            let inputs = inputs(&mut random);
            let [vectorized, portable] = gpus.each_ref().map(|gpu| {
                let buffer = Buffer::of_words(&space, &inputs);
                let fault = gpu.run(&kernel.dispatch(1, wave.lanes() as u16, buffer.address())).fault;
                (fault.map(|fault| fault.kind), buffer.words())
            });
            assert!(vectorized == portable, "{name}: {texts:#?}");
            names.extend(
                texts.iter().filter(|_| portable.0.is_none()).map(|text| text.split(' ').next().unwrap().to_owned()),
            );
        }
        let is_product = |name: &str| name.contains("_wmma") || name.contains("_mfma");
        let missed = machine.opcodes().into_iter().filter(|opcode| opcode.refusal.is_none() && is_product(opcode.name));
        let missed: Vec<_> = missed.map(|opcode| opcode.name).filter(|&name| !names.contains(name)).collect();
        assert!(missed.is_empty(), "{name}: the programs miss {missed:?}");
    }
}

/// The code that loads the registers, and that which stores them.
fn frame(machine: &Machine) -> [String; 2] {
    let word = if machine.is_cdna() { "dword" } else { "b32" };
    let address = |row: usize| format!("v_mov_b32 v1, {row}; v_lshl_add_u32 v1, v1, 8, v2");
    let (mut load, mut store) = (String::from("v_lshlrev_b32 v2, 2, v0;"), String::new());
    store += "s_mov_b64 s[26:27], exec; s_mov_b64 s[24:25], vcc; s_mov_$b $exec, -1;";
    for vgpr in VGPRS {
        load += &format!("{}; global_load_{word} v{vgpr}, v1, s[0:1];", address(vgpr));
        store += &format!("{}; global_store_{word} v1, v{vgpr}, s[0:1];", address(vgpr));
    }
    for (row, sgpr) in (VGPRS.end..ROWS).zip(16..) {
        load += &format!("s_load_{word} s{sgpr}, s[0:1], {};", 256 * row);
        store += &format!("{}; v_mov_b32 v3, s{sgpr}; global_store_{word} v1, v3, s[0:1];", address(row));
    }
    [load + "s_mov_b64 vcc, s[24:25]; s_mov_b64 exec, s[26:27]", store + "s_endpgm"]
}

/// Words that are moderate floats in all formats, with some that are special or anything at all.
fn inputs(random: &mut Random) -> Vec<u32> {
    const SPECIAL: [u32; 10] =
        [0, 1, 0x8000_0000, 0x007f_ffff, 0x7f80_0000, 0x7ff0_0000, 0x7fa0_7d00, 0xfc00_7c00, 0x0080_0400, 0x7f7f_7bff];
    let (one_in, exponents) = (random.pick(&[3, 100, 100_000]), random.pick(&[0x83ff_83ff, 0xbfff_bfff, u32::MAX]));
    let mut word = |_| {
        let moderate = (random.word() & exponents) ^ if exponents == 0x83ff_83ff { 0x3c00_3c00 } else { 0 };
        if random.word().is_multiple_of(one_in) { random.pick(&SPECIAL) } else { moderate }
    };
    let mut words: Vec<u32> = (0..64 * ROWS).map(&mut word).collect();
    for exec in [64 * (ROWS - 2), 64 * (ROWS - 1)] {
        words[exec] = random.pick(&[u32::MAX, u32::MAX, words[exec], 1 << (words[exec] % 32), 0]);
    }
    words
}

fn instruction(random: &mut Random, machine: &'static Machine, wave: WaveSize) -> (String, Vec<u32>) {
    loop {
        let (format, opcode) = (random.word(), random.word());
        for _ in 0..50 {
            let words = encode(machine.family(), format, opcode, random);
            let is_the_frames = |text: &str, sgpr| {
                [",", ":"]
                    .iter()
                    .any(|end| text.contains(&format!(" s{sgpr}{end}")) || text.contains(&format!(" s[{sgpr}{end}")))
            };
            if let Disassembly::Instruction { text, words: length } = disassemble(machine, &words, wave)
                && text.starts_with("v_")
                && !["rel", "src_", "ttmp"].iter().any(|part| text.contains(part))
                && !(0..16).any(|sgpr| is_the_frames(&text, sgpr))
            {
                return (text, words[..length].to_vec());
            }
        }
    }
}

fn encode(family: Family, format: u32, opcode: u32, random: &mut Random) -> [u32; 3] {
    const DPP: u32 = 250;
    const SDWA: u32 = 249;
    let mut source = || {
        let any = random.word();
        let (vgpr, even) = (264 + any % 24, 264 + any % 12 * 2);
        random.pick(&[vgpr, even, even, even, even, 16 + any % 8, 128 + any % 128, DPP, SDWA])
    };
    let sources = source() | source() << 9 | source() << 18;
    let (result, extra) = (16 + random.word() % 8, random.word() & !0xff | (8 + random.word() % 24));
    let rare = random.word() & random.word() & random.word() & random.pick(&[0, u32::MAX]);
    let (short, long) = (sources & 0x1ffff, sources | rare & 0xf800_0000);
    let (vop3, vop3p) = if family == Family::Gfx9 { (0xd000_0000, 0xd380_0000) } else { (0xd400_0000, 0xcc00_0000) };
    match format % 16 {
        0 => [0x7e00_0000 | result << 17 | (opcode % 128) << 9 | sources & 0x1ff, extra, 0],
        1 | 2 => [(opcode % 62) << 25 | result << 17 | short, extra, 0],
        3 => [0x7c00_0000 | (opcode % 256) << 17 | short, extra, 0],
        4..10 => {
            let high_halves = random.pick(&[0, 1]);
            [
                vop3p | (opcode % 128) << 16 | rare & 0xff00 | high_halves << 14 | result,
                long | (3 * high_halves) << 27,
                extra,
            ]
        }
        _ => {
            [vop3 | (opcode % 900) << 16 | random.pick(&[rare & 0xff00, rare & 0xff00, 20 << 8]) | result, long, extra]
        }
    }
}
