//! Runs the files of `filetests/`. Each is PTX whose comments say what to do with it and what must come out.
//!
//! | Comment | Meaning |
//! | --- | --- |
//! | `// test: STAGE WORD...` | `verify`, `info`, `outline`, `ir`, `llvm` or `abi`; then a target, `wave64`, `line_info`, `sanitize`, `any_shape`, `host_atomics` |
//! | `// unit: NAME` | starts another unit |
//! | `// kernel: NAME` | the checks that follow are about this kernel |
//! | `// check: TEXT` | the output has this, after what the last check found |
//! | `// not: TEXT` | the output does not have this |
//! | `// Invalid: TEXT` | this line gets a diagnostic of that kind, with this in its message; there are no others |

use std::path::Path;

use crate::passes::{Program, tune};
use crate::{Diagnostic, Error, Module, Options, Unit, WaveSize};

const KINDS: [&str; 5] = ["Version", "Invalid", "Link", "Unsupported", "Warning"];

/// A comment of the form `// key: text`.
struct Directive<'a> {
    line: u32,
    key: &'a str,
    text: &'a str,
}

fn directives(text: &str) -> Vec<Directive<'_>> {
    (1..)
        .zip(text.lines())
        .filter_map(|(line, text)| {
            text.split_once("// ")?.1.split_once(": ").map(|(key, text)| Directive { line, key, text })
        })
        .collect()
}

/// Each unit is padded with blank lines, so that its lines have the file's numbers.
fn units(text: &str) -> Vec<(String, String)> {
    let mut units = vec![("test.ptx".to_owned(), String::new())];
    for (index, line) in text.lines().enumerate() {
        units.extend(line.strip_prefix("// unit: ").map(|name| (name.to_owned(), "\n".repeat(index))));
        units.last_mut().unwrap().1.extend([line, "\n"]);
    }
    units
}

fn options(words: &[&str]) -> Options {
    let mut options =
        Options::new(words.iter().find(|word| word.starts_with("gfx")).unwrap_or(&"gfx1100").parse().unwrap());
    if words.contains(&"wave64") {
        options.wave = WaveSize::Wave64;
    }
    (options.line_info, options.sanitize) = (words.contains(&"line_info"), words.contains(&"sanitize"));
    (options.any_block_shape, options.host_atomics) = (words.contains(&"any_shape"), words.contains(&"host_atomics"));
    options
}

/// The stage's output and its warnings.
fn run(words: &[&str], units: &[Unit], kernel: &str) -> Result<(String, Vec<Diagnostic>), Error> {
    if words[0] == "verify" {
        return Ok((String::new(), crate::verify(units)?));
    }
    let module = Module::link(units)?;
    match words[0] {
        "info" => Ok((format!("{:?}", module.info()), Vec::new())),
        "outline" => Ok((format!("{:?}", module.outline(kernel)?), Vec::new())),
        "ir" => {
            let options = options(words);
            let program = Program::new(&module.linked, module.linked.kernel(kernel).unwrap(), &options)?;
            let target = crate::target::new(&options, program.facts(&options));
            let text = program.functions.iter().map(|function| tune(function, &*target).to_string()).collect();
            Ok((text, Vec::new()))
        }
        "llvm" => module.compile(kernel, &options(words)).map(|compiled| (compiled.llvm, Vec::new())),
        "abi" => module.compile(kernel, &options(words)).map(|compiled| (format!("{:?}", compiled.abi), Vec::new())),
        stage => panic!("there is no stage {stage}"),
    }
}

fn failures(text: &str) -> Vec<String> {
    let (directives, texts) = (directives(text), units(text));
    let units: Vec<_> = texts.iter().map(|(name, text)| Unit { name, text }).collect();
    let words: Vec<_> =
        directives.iter().find(|one| one.key == "test").expect("a `// test:` line").text.split(' ').collect();
    let (mut failures, mut diagnostics) = (Vec::new(), Vec::new());
    let (mut output, mut position) = (String::new(), 0);
    for Directive { line, key, text } in &directives {
        match *key {
            "test" if !matches!(words[0], "verify" | "info") => {}
            "test" | "kernel" => {
                let (result, mut found) =
                    run(&words, &units, text).unwrap_or_else(|error| (String::new(), error.diagnostics));
                (output, position) = (result, 0);
                diagnostics.append(&mut found);
            }
            "check" => match output[position..].find(text) {
                Some(start) => position += start + text.len(),
                None => failures.push(format!("line {line}: `{text}` is not in the rest of\n{output}")),
            },
            "not" if output.is_empty() || output.contains(text) => {
                failures.push(format!("line {line}: `{text}` is in\n{output}"))
            }
            _ => {}
        }
    }
    for Directive { line, key, text } in directives.iter().filter(|one| KINDS.contains(&one.key)) {
        let fits = |one: &Diagnostic| {
            format!("{:?}", one.kind) == *key
                && one.message.contains(text)
                && one.location.as_ref().is_some_and(|at| at.line == *line)
        };
        match diagnostics.iter().position(fits) {
            Some(index) => drop(diagnostics.remove(index)),
            None => failures.push(format!("line {line}: no {key} diagnostic has `{text}`")),
        }
    }
    failures.extend(diagnostics.iter().map(|one| format!("unexpected {:?}: {}", one.kind, one.headline())));
    failures
}

#[test]
fn every_file_gives_what_its_comments_say() {
    let files: Vec<_> = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("filetests"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!files.is_empty());
    let mut report = String::new();
    for file in files {
        for failure in failures(&std::fs::read_to_string(&file).unwrap()) {
            report += &format!("{}: {failure}\n", file.display());
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn a_wrong_expectation_fails() {
    let module = ".version 8.0\n.target sm_80\n.entry k() { ret; }\n";
    for expectation in ["// check: fadd", "// not: ret void", "// Invalid: anything"] {
        assert_eq!(failures(&format!("// test: llvm\n// kernel: k\n{module}{expectation}")).len(), 1);
    }
}
