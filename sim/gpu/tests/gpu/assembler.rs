//! From assembly to words, by way of `llvm-mc`.

use std::path::PathBuf;
use std::process::Command;

use goblin::elf::Elf;
use isa::{Machine, WaveSize};

/// No instruction starts with this word, and no test has it as a literal.
const SEPARATOR: u32 = 0xffc0_ffee;

/// What LLVM 19 cannot assemble, with LLVM 22's encodings.
const ENCODINGS: [(&str, &str); 5] = [
    ("v_mov_b16 v4, v8", ".long 0x7e083908"),
    ("v_mov_b16_e64 v4, v8", ".long 0xd59c0004, 0x108"),
    ("v_swap_b16 v4, v8", ".long 0x7e08cd08"),
    ("v_not_b16 v4.h, v8.h", ".long 0x7f08d388"),
    ("v_dual_mov_b32 v5, v9 :: v_dual_dot2acc_f32_bf16 v4, v8, v12", ".long 0xca1a0109, 0x05041908"),
];

pub fn assemble(source: &str, wave: WaveSize) -> Vec<u32> {
    assemble_all(&[source], wave).remove(0)
}

/// In the sources, `$vcc`, `$exec` and `$mask` (s20) stand for lane masks of the wave's size, and `$b`
/// for `b32` or `b64`. A `;` ends a line.
pub fn assemble_all(sources: &[impl AsRef<str>], wave: WaveSize) -> Vec<Vec<u32>> {
    assemble_for(Machine::named("gfx1100").unwrap(), sources, wave)
}

pub fn assemble_for(machine: &Machine, sources: &[impl AsRef<str>], wave: WaveSize) -> Vec<Vec<u32>> {
    let (feature, replacements) = match wave {
        WaveSize::Wave32 => ("+wavefrontsize32", ["vcc_lo", "exec_lo", "s20", "b32"]),
        WaveSize::Wave64 => ("+wavefrontsize64", ["vcc", "exec", "s[20:21]", "b64"]),
    };
    let mut text: String = sources.iter().map(|source| format!("{}\n.long {SEPARATOR}\n", source.as_ref())).collect();
    for (name, replacement) in ["$vcc", "$exec", "$mask", "$b"].into_iter().zip(replacements).chain(ENCODINGS) {
        text = text.replace(name, replacement);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text.replace(';', "\n")).unwrap();

    let program = std::env::var_os("LLVM_BIN").map_or(PathBuf::new(), PathBuf::from).join("llvm-mc");
    let output = Command::new(&program)
        .args([
            "-triple=amdgcn-amd-amdhsa",
            &format!("-mcpu={}", machine.name),
            "-filetype=obj",
            "-o",
            "-",
            "-mattr",
            feature,
        ])
        .arg(file.path())
        .output()
        .unwrap_or_else(|error| panic!("cannot run {program:?} ({error}); `cargo xtask test` provides it"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let elf = Elf::parse(&output.stdout).unwrap();
    let section = elf.section_headers.iter().find(|section| section.is_executable()).unwrap();
    let bytes = &output.stdout[section.file_range().unwrap()];
    let words: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    words.split(|&word| word == SEPARATOR).take(sources.len()).map(Vec::from).collect()
}
