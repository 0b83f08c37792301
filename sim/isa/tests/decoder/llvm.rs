//! Asks `llvm-mc` what words mean.

use std::process::{Command, Stdio};

use isa::{Family, Machine, WaveSize};

use crate::cases::Case;

/// What LLVM makes of a case.
#[derive(Clone, Debug)]
pub struct Decoded {
    pub text: String,
    pub words: usize,
    /// Whether the text assembles to the same words. If not, the disassembler has overlooked
    /// something: a reserved bit, a misaligned register, or an operand that the processor cannot have there.
    pub is_canonical: bool,
}

/// Separates the answers, in both directions.
const MARKER_TEXT: &str = "s_mov_b32 ttmp11, 0x12345678";
const NOP: u32 = 0xbf80_0000;

/// `None` for the cases that are no instruction.
pub fn disassemble(program: &str, machine: &Machine, cases: &[Case], wave: WaveSize) -> Vec<Option<Decoded>> {
    let opcode = if machine.family() == Family::Gfx10 { 3 } else { 0 };
    let marker = bytes([0xbef7_00ff | opcode << 8, 0x1234_5678].into_iter());
    let mut answers = vec![None; cases.len()];
    // An instruction has the length after which all of the padding comes out as instructions.
    for words in 1..=3 {
        let open: Vec<usize> = (0..cases.len()).filter(|&index| answers[index].is_none()).collect();
        let padded = |&index: &usize| bytes(cases[index].into_iter().take(words).chain([NOP; 3]).take(4));
        let outputs = ask(program, machine, "-disassemble", wave, open.iter().map(padded), &marker);
        for (index, lines) in open.into_iter().zip(outputs).filter(|(_, lines)| lines.len() == 5 - words) {
            let text = lines[0].split(';').next().unwrap().trim_end().to_owned();
            answers[index] = Some(Decoded { text, words, is_canonical: false });
        }
    }

    let texts = answers.iter().flatten().map(|decoded| decoded.text.clone());
    let encodings = ask(program, machine, "-show-encoding", wave, texts, MARKER_TEXT);
    let decoded = answers.iter_mut().zip(cases).filter_map(|(answer, case)| Some((answer.as_mut()?, case)));
    for ((decoded, case), lines) in decoded.zip(encodings) {
        let original = bytes(case.iter().copied().take(decoded.words));
        decoded.is_canonical =
            lines.first().is_some_and(|line| line.ends_with(&original)) && !defies_manual(&decoded.text);
    }
    answers
}

/// LLVM's assembler lets through source codes that the manuals reserve, bits of later processors, and results in
/// registers that can only be read.
fn defies_manual(text: &str) -> bool {
    let (name, operands) = text.split_once(' ').unwrap_or((text, ""));
    let has_scalar_result = ["v_cmp", "v_read", "v_s_"].iter().any(|start| name.starts_with(start))
        && !(name.starts_with("v_cmpx") && operands.matches(", ").count() < 2);
    ["src_lds_direct", "src_pops", " nv", " scale_offset", "Invalid register"]
        .iter()
        .any(|source| operands.contains(source))
        || has_scalar_result && operands.starts_with("src_")
}

/// A bracketed line stops at a bad instruction.
fn bytes(words: impl Iterator<Item = u32>) -> String {
    let bytes: Vec<_> = words.flat_map(u32::to_le_bytes).map(|byte| format!("{byte:#04x}")).collect();
    format!("[{}]", bytes.join(","))
}

/// The lines of output for each line of input.
fn ask(
    program: &str,
    machine: &Machine,
    action: &str,
    wave: WaveSize,
    lines: impl Iterator<Item = String>,
    marker: &str,
) -> Vec<Vec<String>> {
    let lines: Vec<_> = lines.map(|line| format!("{line}\n{marker}\n")).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.concat()).unwrap();
    let wave = if wave == WaveSize::Wave32 { "+wavefrontsize32" } else { "+wavefrontsize64" };
    let halves = if machine.family() >= Family::Gfx11 { "+real-true16," } else { "" };
    let output = Command::new(program)
        .args(["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={}", machine.name), action])
        .arg(format!("-mattr={halves}{wave}"))
        .arg(file.path())
        .stderr(Stdio::null())
        .output()
        .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));

    let mut groups = vec![Vec::new()];
    for line in String::from_utf8(output.stdout).unwrap().lines().map(str::trim) {
        if line.starts_with(MARKER_TEXT) {
            groups.push(Vec::new());
        } else if !line.is_empty() && !line.starts_with('.') {
            groups.last_mut().unwrap().push(line.to_owned());
        }
    }
    groups.pop();
    assert_eq!(groups.len(), lines.len(), "{program} {action} stopped early, after {:?}", groups.last());
    groups
}
