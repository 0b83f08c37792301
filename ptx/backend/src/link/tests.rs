//! The object files come from LLVM 19's `llc`, and the judge is its `ld.lld`.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use goblin::elf::program_header::PT_LOAD;

use super::*;

const CALLER: &str = r#"
    @table = internal addrspace(4) constant [3 x i32] [i32 5, i32 7, i32 9]
    @marker = weak protected addrspace(1) constant i8 0
    define weak hidden i32 @apart(i32 %x) noinline { unreachable }
    define protected amdgpu_kernel void @NAME(ptr addrspace(1) %out, i32 %index) {
        %at = getelementptr i32, ptr addrspace(4) @table, i32 %index
        %entry = load i32, ptr addrspace(4) %at
        %result = call i32 @apart(i32 %entry)
        store i32 %result, ptr addrspace(1) %out
        ret void
    }"#;
const CALLEE: &str = "define hidden i32 @apart(i32 %x) { %y = mul i32 %x, %x  ret i32 %y }";

/// Runs a tool in a folder that has the inputs, and gives the file that it writes.
fn run(tool: &str, options: &[&str], inputs: &[&[u8]]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(Path::new(&env::var("LLVM_BIN").expect("see `cargo xtask env`")).join(tool));
    for (index, input) in inputs.iter().enumerate() {
        fs::write(folder.path().join(index.to_string()), input).unwrap();
        command.arg(index.to_string());
    }
    assert!(command.args(options).args(["-o", "out"]).current_dir(&folder).status().unwrap().success());
    fs::read(folder.path().join("out")).unwrap()
}

fn object(llvm: &str, processor: &str) -> Vec<u8> {
    run("llc", &["-mtriple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", processor], &[llvm.as_bytes()])
}

fn link_all(texts: &[&str]) -> Result<Vec<u8>, Flaw> {
    let objects: Vec<_> = texts.iter().map(|text| object(text, "gfx1100")).collect();
    link(&objects.iter().map(Vec::as_slice).collect::<Vec<_>>())
}

/// All that is loaded, but for the header's words on the table of sections.
fn loaded(file: &[u8]) -> Vec<u8> {
    let segments = Elf::parse(file).unwrap().program_headers;
    let end = segments.iter().filter(|it| it.p_type == PT_LOAD).map(|it| it.file_range().end).max().unwrap();
    [&file[..40], &file[48..60], &file[64..end]].concat()
}

#[test]
fn what_is_loaded_is_what_lld_makes() {
    for (processor, kernels) in [("gfx1100", 1), ("gfx942", 2), ("gfx1030", 13)] {
        let texts = (0..kernels).map(|index| CALLER.replace("NAME", &format!("kernel_{}", "x".repeat(index * 9))));
        let objects: Vec<_> = texts.chain([CALLEE.into()]).map(|text| object(&text, processor)).collect();
        let objects: Vec<_> = objects.iter().map(Vec::as_slice).collect();
        let theirs = run("ld.lld", &["-shared", "--no-undefined"], &objects);
        assert_eq!(loaded(&link(&objects).unwrap()), loaded(&theirs), "{processor}");
    }
}

#[test]
fn a_strong_definition_wins_in_either_order() {
    let size = |texts| {
        let file = link_all(texts).unwrap();
        let elf = Elf::parse(&file).unwrap();
        elf.syms.iter().find(|sym| &elf.strtab[sym.st_name] == "apart").unwrap().st_size
    };
    assert_eq!(size(&[CALLER, CALLEE]), size(&[CALLEE, CALLER]));
    assert_ne!(size(&[CALLER, CALLEE]), size(&[CALLER]));
}

#[test]
fn what_it_cannot_link_is_refused() {
    let calls_nothing = CALLER
        .replace("define weak hidden i32 @apart(i32 %x) noinline { unreachable }", "declare hidden i32 @apart(i32)");
    assert!(matches!(link_all(&[&calls_nothing]), Err(Flaw::Undefined(name)) if name == "apart"));
    assert!(matches!(link_all(&[CALLER, CALLEE, CALLEE]), Err(Flaw::Duplicate(name)) if name == "apart"));
    assert!(matches!(link_all(&["@counter = addrspace(1) global i32 1"]), Err(Flaw::Section(name)) if name == ".data"));
    let through_a_table = calls_nothing.replace("declare hidden", "declare");
    assert!(matches!(link_all(&[&through_a_table, CALLEE]), Err(Flaw::Relocation { .. })));
    assert!(matches!(link(&[&object(CALLER, "gfx1100"), &object(CALLEE, "gfx942")]), Err(Flaw::Mixed)));
    assert!(matches!(link(&[&object(CALLER, "gfx1100")[..200]]), Err(Flaw::Damaged)));
}
