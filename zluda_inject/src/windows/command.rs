//! The program's file, command line and environment, as `CreateProcess` takes them.

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use windows_sys::Win32::System::Environment::GetCommandLineW;

use crate::{Error, Launch, Redirect};

const QUOTE: u16 = b'"' as u16;
const BACKSLASH: u16 = b'\\' as u16;

/// Searches as the command prompt does: the working folder, then `PATH`, with or without an extension.
pub fn find_program(name: &OsStr) -> Option<PathBuf> {
    let has_folder = Path::new(name).components().count() > 1;
    let search_path = std::env::var_os("PATH").filter(|_| !has_folder).unwrap_or_default();
    let dirs = [PathBuf::new()].into_iter().chain(std::env::split_paths(&search_path));
    let extensions = Path::new(name).extension().map(|_| "").into_iter().chain([".com", ".exe", ".bat", ".cmd"]);
    let names: Vec<OsString> = extensions.map(|extension| [name, extension.as_ref()].into_iter().collect()).collect();
    let found = dirs.flat_map(|dir| names.iter().map(move |name| dir.join(name))).find(|file| file.is_file());
    std::path::absolute(found?).ok()
}

/// Each program splits its own command line, and some, like `cmd`, by rules of their own. So if the words are the last
/// of ours, the program gets them exactly as they were typed.
pub fn line(launch: &Launch) -> OsString {
    let words: Vec<_> = [&launch.program].into_iter().chain(&launch.arguments).cloned().collect();
    let ours: Vec<_> = std::env::args_os().collect();
    OsString::from_wide(&match ours.strip_suffix(words.as_slice()) {
        Some(before) => before.iter().fold(own_line(), |rest, _| skip_word(rest)).to_vec(),
        None => words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(&u16::from(b' ')),
    })
}

/// Ours with the launch's additions, as one block.
pub fn environment(launch: &Launch) -> Result<Vec<u16>, Error> {
    let mut added = launch.environment.clone();
    let (name, redirects) = Redirect::to_environment(&launch.redirects)?;
    added.push((name.into(), redirects));
    let search_path = launch.variable("PATH").unwrap_or_default();
    let dirs = launch.library_dirs.iter().cloned().chain(std::env::split_paths(&search_path));
    added.extend(std::env::join_paths(dirs).ok().map(|value| ("PATH".into(), value)));
    // Names have no letter case, and the system wants them sorted.
    let by_name = std::env::vars_os().chain(added).map(|(name, value)| (name.to_ascii_uppercase(), (name, value)));
    let variables = std::collections::BTreeMap::from_iter(by_name).into_values();
    let entries = variables.flat_map(|(name, value)| platform::wide([name, value].join(OsStr::new("="))));
    Ok(entries.chain([0, 0]).collect())
}

fn own_line() -> &'static [u16] {
    // SAFETY: the line ends with a NUL, and lives as long as the process.
    unsafe {
        let line = GetCommandLineW();
        std::slice::from_raw_parts(line, (0..).take_while(|&index| *line.add(index) != 0).count())
    }
}

/// What follows the first word, by the C library's rules.
fn skip_word(line: &[u16]) -> &[u16] {
    let is_blank = |unit: &u16| [b' '.into(), b'\t'.into()].contains(unit);
    let (mut is_quoted, mut is_escaped) = (false, false);
    let word = line.iter().take_while(|&unit| {
        is_quoted ^= *unit == QUOTE && !is_escaped;
        is_escaped = *unit == BACKSLASH && !is_escaped;
        is_quoted || !is_blank(unit)
    });
    let rest = &line[word.count()..];
    &rest[rest.iter().take_while(|unit| is_blank(unit)).count()..]
}

/// Backslashes are special only before a quote.
fn quote(word: &OsStr) -> Vec<u16> {
    let mut quoted = vec![QUOTE];
    let mut backslashes = 0;
    for unit in word.encode_wide() {
        if unit == QUOTE {
            quoted.extend(std::iter::repeat_n(BACKSLASH, backslashes + 1));
        }
        backslashes = if unit == BACKSLASH { backslashes + 1 } else { 0 };
        quoted.push(unit);
    }
    quoted.extend(std::iter::repeat_n(BACKSLASH, backslashes).chain([QUOTE]));
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_word_is_skipped_whole() {
        let cases = [("", r#""""#), ("a b", r#""a b""#), (r#"a\"b"#, r#""a\\\"b""#), (r"a\b\", r#""a\b\\""#)];
        for (word, expected) in cases {
            let quoted = quote(word.as_ref());
            assert_eq!(OsString::from_wide(&quoted), expected);
            let line = [quoted, " \tnext".encode_utf16().collect()].concat();
            assert_eq!(OsString::from_wide(skip_word(&line)), "next", "{word}");
        }
    }
}
