//! The decoder against LLVM 22's disassembler: the same text, the same length, the same refusals.
//!
//! LLVM also disassembles words that it would never assemble, each in a way of its own. The decoder
//! may refuse those, or else must find the same opcode and length.
//!
//! That is for gfx1100. The other processors must agree on all that LLVM would assemble, and may take other words too.
//!
//! LLVM's answers are stored as hashes, so the tests need no LLVM. With `RECORD_WITH=llvm-mc-22`
//! they ask that program instead, show each difference in full, and store its answers.

mod cases;
mod families;
mod llvm;
mod random;

use std::collections::BTreeSet;

use isa::{Disassembly, MACHINES, Machine, WaveSize, disassemble};

use cases::Case;
use llvm::Decoded;
use random::Random;

fn gfx1100() -> &'static Machine {
    Machine::named("gfx1100").unwrap()
}

#[test]
fn every_opcode_of_the_other_processors() {
    let others = MACHINES.iter().filter(|machine| machine.name != "gfx1100");
    let differences = others.map(|machine| differences(machine, machine.name, &families::cases(machine), machine.wave));
    assert_eq!(differences.sum::<usize>(), 0);
}

#[test]
fn random_words() {
    check("random", &cases::random(), WaveSize::Wave32);
}

#[test]
fn every_opcode_number() {
    check("opcodes", &cases::bases().map(|(base, _)| base).collect::<Vec<_>>(), WaveSize::Wave32);
}

#[test]
fn every_opcode_with_swept_fields() {
    let (bases, fields): (Vec<_>, Vec<_>) = cases::bases().unzip();
    let answers = answers_for(gfx1100(), "opcodes", &bases, WaveSize::Wave32).0;
    let (mut random, mut swept, mut names) = (Random(2), Vec::new(), BTreeSet::new());
    for ((base, fields), _) in bases.into_iter().zip(fields).zip(answers).filter(|(_, answer)| *answer != ILLEGAL) {
        swept.extend(cases::sweep(base, fields, &mut random));
    }
    check("sweeps", &swept, WaveSize::Wave32);
    // Only masks and matrices depend on the wave's size, so a sample will do.
    check("wave64", &swept.iter().copied().step_by(11).collect::<Vec<_>>(), WaveSize::Wave64);

    for case in swept.into_iter().chain(cases::bases().map(|(base, _)| base)) {
        if let Disassembly::Instruction { text, .. } = disassemble(gfx1100(), &case, WaveSize::Wave32) {
            names.extend(text.split(" :: ").map(|part| mnemonic(part).to_owned()));
        }
    }
    let missed: Vec<_> = gfx1100()
        .opcodes()
        .into_iter()
        .filter(|opcode| opcode.refusal.is_none() && !names.contains(opcode.name))
        .collect();
    assert!(missed.is_empty(), "the sweeps miss {missed:?}");
}

/// What is stored for words that LLVM does not take.
const ILLEGAL: u16 = 0;
/// Marks the answer for words that are not canonical, which is a hash of the name alone.
const LOOSE: u16 = 0x8000;

/// What LLVM says of each case, as a hash. When recording, also as text.
fn answers_for(
    machine: &Machine,
    name: &str,
    cases: &[Case],
    wave: WaveSize,
) -> (Vec<u16>, Option<Vec<Option<Decoded>>>) {
    let path = format!("{}/tests/decoder/answers/{name}.bin", env!("CARGO_MANIFEST_DIR"));
    let texts = std::env::var("RECORD_WITH").ok().map(|program| llvm::disassemble(&program, machine, cases, wave));
    let stored = texts.as_deref().map_or_else(|| std::fs::read(&path).unwrap(), |texts| record(machine, texts));
    if texts.is_some() {
        std::fs::write(&path, &stored).unwrap();
    }
    let answers: Vec<u16> = stored.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
    assert_eq!(answers.len(), cases.len(), "the cases have changed; record the answers again");
    (answers, texts)
}

fn check(name: &str, cases: &[Case], wave: WaveSize) {
    assert_eq!(differences(gfx1100(), name, cases, wave), 0, "of {} cases in {name}", cases.len());
}

fn differences(machine: &'static Machine, name: &str, cases: &[Case], wave: WaveSize) -> usize {
    let (answers, texts) = answers_for(machine, name, cases, wave);
    let mut differences = 0;
    for (index, (case, &answer)) in cases.iter().zip(&answers).enumerate() {
        let ours = disassemble(machine, case, wave);
        let agrees = match &ours {
            _ if machine.name != "gfx1100" && (answer == ILLEGAL || answer & LOOSE != 0) => true,
            Disassembly::Instruction { text, words } => {
                answer == hash(text, *words) || answer == hash(mnemonic(text), *words) | LOOSE
            }
            // It is refused by name whatever its operands are, so those may be what LLVM rejects.
            Disassembly::Refused { name } => answer & !LOOSE == hash(name, 0) || answer == ILLEGAL,
            Disassembly::Illegal => answer == ILLEGAL || answer & LOOSE != 0,
        };
        if !agrees {
            differences += 1;
            let theirs = texts.as_ref().map_or(String::new(), |texts| format!(", LLVM {:?}", texts[index]));
            println!("{name} {case:08x?}: {ours:?}{theirs}");
        }
    }
    let canonical = answers.iter().filter(|answer| (1..LOOSE).contains(answer)).count();
    let illegal = answers.iter().filter(|&&answer| answer == ILLEGAL).count();
    println!("{name}: {} cases, {canonical} canonical, {illegal} illegal", cases.len());
    differences
}

fn record(machine: &Machine, texts: &[Option<Decoded>]) -> Vec<u8> {
    let refused: BTreeSet<_> =
        machine.opcodes().into_iter().filter_map(|opcode| opcode.refusal.and(Some(opcode.name))).collect();
    let answer = |decoded: &Option<Decoded>| {
        let Some(Decoded { text, words, is_canonical }) = decoded else { return ILLEGAL };
        let (shown, loose) = if *is_canonical { (&text[..], 0) } else { (mnemonic(text), LOOSE) };
        loose | if refused.contains(mnemonic(text)) { hash(mnemonic(text), 0) } else { hash(shown, *words) }
    };
    texts.iter().map(answer).flat_map(u16::to_le_bytes).collect()
}

/// An instruction's name without the suffix of its encoding.
fn mnemonic(text: &str) -> &str {
    let name = text.split(' ').next().unwrap();
    name.trim_end_matches("_sdwa").trim_end_matches("_dpp").trim_end_matches("_e64").trim_end_matches("_e32")
}

/// FNV-1a, folded to 15 bits that are not [`ILLEGAL`].
fn hash(text: &str, words: usize) -> u16 {
    let bytes = text.bytes().chain([words as u8]);
    let hash = bytes.fold(0x811c_9dc5, |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (hash % 0x7fff) as u16 + 1
}
