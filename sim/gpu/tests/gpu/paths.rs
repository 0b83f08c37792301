//! The vectorised and the portable path agree bit for bit, on random programs and random states.
//!
//! On a host without AVX2 both are the portable path, and this shows only that nothing crashes.

use isa::{Disassembly, WaveSize, disassemble};

use crate::kernel::gfx1100;
use crate::random::Random;
use crate::state::{FIRST_SGPR, Runner, State};

const PROGRAMS: usize = 2000;
const LENGTH: usize = 6;

#[test]
fn both_paths_give_the_same_bits() {
    let mut random = Random(4);
    let mut names = std::collections::BTreeSet::new();
    for wave in [WaveSize::Wave32, WaveSize::Wave64] {
        let runner = Runner::new(wave);
        for _ in 0..PROGRAMS {
            let (texts, codes): (Vec<_>, Vec<_>) = (0..LENGTH).map(|_| instruction(&mut random, wave)).unzip();
            let kernel = runner.load(&codes.concat());
            let mut state = runner.random_state(&kernel, &mut random);
            scatter_floats(&mut state, &mut random);
            match runner.run(&kernel, &state) {
                [Ok(vectorized), Ok(portable)] => {
                    assert_eq!(vectorized.difference(&portable), None, "{texts:#?} in mode {:#x}", state.mode);
                    names.extend(texts.iter().map(|text| {
                        text.split(' ').next().unwrap().replace("_e32", "").replace("_e64", "").replace("_dpp", "")
                    }));
                }
                [vectorized, portable] => {
                    panic!("{texts:#?} give {:?} and {:?}", vectorized.err(), portable.err())
                }
            }
        }
    }
    // These have no lanes to compute, or are the same operations under another name.
    let is_exempt = |name: &str| ["v_nop", "v_pipeflush", "rel", "v_dual"].iter().any(|part| name.contains(part));
    let is_missed = |name: &&str| name.starts_with("v_") && !is_exempt(name) && !names.contains(*name);
    let missed: Vec<_> = gfx1100()
        .opcodes()
        .into_iter()
        .filter(|opcode| opcode.refusal.is_none())
        .map(|opcode| opcode.name)
        .filter(is_missed)
        .collect();
    assert!(missed.is_empty(), "the programs miss {missed:?}");
}

/// A vector instruction with any modifiers, which keeps to the registers of a [`State`].
fn instruction(random: &mut Random, wave: WaveSize) -> (String, Vec<u32>) {
    loop {
        // Several tries for one opcode give those with picky operands their share.
        let (format, opcode) = (random.word(), random.word());
        for _ in 0..50 {
            let words = encode(format, opcode, random);
            let is_the_frames =
                |text: &str, sgpr| text.contains(&format!(" s{sgpr},")) || text.contains(&format!(" s[{sgpr}:"));
            if let Disassembly::Instruction { text, words: length } = disassemble(gfx1100(), &words, wave)
                && !text.contains("rel")
                && !(0..FIRST_SGPR).any(|sgpr| is_the_frames(&text, sgpr))
            {
                return (text, words[..length].to_vec());
            }
        }
    }
}

fn encode(format: u32, opcode: u32, random: &mut Random) -> [u32; 3] {
    let mut source = || {
        let any = random.word();
        random.pick(&[256 + any % 24, 256 + any % 24, 256 + any % 24, 16 + any % 30, 128 + any % 128, 250, 0, 0])
    };
    let sources = source() | source() << 9 | source() << 18;
    let (result, extra) = (16 + random.word() % 8, random.word() & !0xe0);
    let rare = random.word() & random.word() & random.word();
    let (short, long) = (sources & 0x3fff, sources | rare & 0xf800_0000);
    match format % 16 {
        0 => [0x7e00_0000 | result << 17 | (opcode % 128) << 9 | sources & 0x1ff, extra, 0],
        1 => [(opcode % 62) << 25 | result << 17 | short, extra, 0],
        2 => [0x7c00_0000 | (opcode % 256) << 17 | short, extra, 0],
        3 => [0xc800_0000 | (opcode % 512) << 17 | short, result << 24 | 3 << 17 | sources >> 9 & 0x3fff, extra],
        4 => [0xcc00_0000 | (opcode % 70) << 16 | rare & 0xff00 | result, long, extra],
        _ => {
            let flags_or_modifiers = random.pick(&[rare & 0xff00, rare & 0xff00, 20 << 8]);
            [0xd400_0000 | (opcode % 872) << 16 | flags_or_modifiers | result, long, extra]
        }
    }
}

/// Random words are rarely special as floats.
fn scatter_floats(state: &mut State, random: &mut Random) {
    const SPECIAL: [u32; 10] =
        [0, 1, 0x8000_0000, 0x007f_ffff, 0x7f80_0000, 0x7ff0_0000, 0x7fa0_7d00, 0xfc00_7c00, 0x3f80_3c00, 0x7f7f_7bff];
    let one_in = random.pick(&[3, 40, 1000]);
    for word in state.v.iter_mut().flatten() {
        let moderate = *word & 0x83ff_83ff | 0x3c00_3c00;
        *word = if random.word().is_multiple_of(one_in) {
            random.pick(&SPECIAL)
        } else {
            random.pick(&[*word, moderate, moderate])
        };
    }
    let any = random.word() & 0x80_03ff;
    state.mode = random.pick(&[state.mode, any & 0x3f0, any]);
}
