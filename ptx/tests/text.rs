//! PTX as people save it, and text that is hostile in its size or its shape.

use ptx::{Error, Kind, Options, Unit};

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";
const KERNEL: &str =
    ".entry k(.param .u64 p)\n{\n    .reg .b64 a;\n    ld.param.u64 a, [p];\n    st.global.u32 [a], 7;\n}\n";

fn compile(text: &str) -> Result<String, Error> {
    let units = [Unit { name: "a.ptx", text }];
    ptx::verify(&units)?;
    Ok(ptx::compile(&units, "k", &Options::new("gfx1100".parse().unwrap()))?.llvm)
}

fn with_body(body: &str) -> Result<String, Error> {
    compile(&format!("{HEADER}.entry k()\n{{\n.reg .b32 x; .reg .pred p;\n{body}\n}}"))
}

#[test]
fn the_way_it_is_saved_makes_no_difference() {
    let plain = format!("{HEADER}{KERNEL}");
    let variants = [
        plain.replace('\n', "\r\n"),
        plain.replace('\n', " // old Mac\r"),
        format!("\u{feff}{plain}"),
        plain.replace(' ', "\t"),
        plain.replace(";\n", "; // größe } \" 大小 \u{fffd}\n"),
        plain.replace(";\n", "; /* } \" // é\n { */"),
        plain.replace("{\n", "{ .pragma \"} // {\";\n"),
        plain.trim_end().to_owned(),
        format!("{plain}\0left in the buffer"),
    ];
    for variant in variants {
        assert_eq!(compile(&variant), Ok(compile(&plain).unwrap()), "{variant}");
    }
}

#[test]
fn an_error_shows_its_file_line_column_and_source() {
    let text = format!("\u{feff}{HEADER}.entry k()\n{{\n\t/* é */ mov.u32 y, 1;\n}}").replace('\n', "\r\n");
    let shown = "a.ptx:6:18: error: `y` is not declared\n    /* é */ mov.u32 y, 1;\n                    ^";
    assert_eq!(compile(&text).unwrap_err().to_string(), shown);
}

#[test]
fn what_is_not_ptx_is_told_from_invalid_ptx() {
    for text in ["", "hello", "\u{7f}ELF", "// .version 8.0"] {
        assert_eq!(compile(text).unwrap_err().kind(), Kind::NotPtx);
    }
    assert_eq!(compile(".version 8.0\n").unwrap_err().kind(), Kind::Invalid);
    assert_eq!(compile(HEADER).unwrap_err().kind(), Kind::NoSuchKernel);
}

#[test]
fn nesting_is_accepted_up_to_its_limit() {
    let shapes = [("", "{", "", "}"), ("mov.u32 x, ", "(", "1", ")"), ("ld.u32 x, ", "[", "x", "]")];
    for (start, open, middle, close) in shapes {
        let nested =
            |depth: usize| with_body(&format!("{start}{}{middle}{};", open.repeat(depth), close.repeat(depth)));
        assert!(nested(1000).err().is_none_or(|error| error.to_string().contains("must be one .u64 value")));
        assert!(nested(1_000_000).unwrap_err().to_string().contains("deeper than the limit of 1000"));
    }
}

#[test]
fn long_chains_need_no_deep_stack() {
    let count = 100_000;
    with_body(&format!("mov.u32 x, {}1;", "-".repeat(count))).unwrap();
    with_body(&format!("mov.u32 x, {}1;", "0 ? 1 : ".repeat(count))).unwrap();
    with_body(&"@p add.u32 x, x, 1;\n".repeat(count / 5)).unwrap();
    let calls: String = (0..count / 20).map(|n| format!(".func f{}() {{ call f{n}; }}\n", n + 1)).collect();
    compile(&format!("{HEADER}.func f0() {{ exit; }}\n{calls}.entry k() {{ call f{}; }}", count / 20)).unwrap();
}

#[test]
fn errors_are_capped_and_long_lines_are_cut() {
    let error = with_body(&"mov.u32 y, 1; ".repeat(100_000)).unwrap_err();
    assert_eq!(error.diagnostics.len(), 1000);
    assert!(error.diagnostics.iter().all(|one| one.to_string().len() < 500));
}

#[test]
fn a_variable_costs_what_is_written_and_not_what_it_claims() {
    let text = format!("{HEADER}.global .u32 table[1 << 37] = {{1}};");
    let info = ptx::index(&[Unit { name: "a.ptx", text: &text }]).unwrap();
    assert_eq!((info.device.size, info.device.chunks[0].bytes.len()), (1 << 39, 4));
}

#[test]
fn an_unlinked_unit_may_lack_definitions() {
    let text = format!("{HEADER}.extern .func f();\n.entry k() {{ call f; }}");
    let unit = Unit { name: "a.ptx", text: &text };
    assert_eq!(ptx::verify_unlinked(unit), Ok(Vec::new()));
    assert_eq!(ptx::verify(&[unit]).unwrap_err().kind(), Kind::Link);
}
