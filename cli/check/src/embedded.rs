//! Finds PTX that a program holds as a string or as a compressed stream, outside any fatbin.

use std::borrow::Cow;

use fatbin::Format;
use memchr::memmem;
use sources::{GZIP_MAGIC, Source, ZSTANDARD_MAGIC, decompress};

const SIGNS_OF_LOADING: [&str; 5] = ["cuModuleLoad", "cuLibraryLoad", "cudaLibraryLoad", "libcuda.so", "nvcuda.dll"];

/// The texts in a program or library that names the driver or its calls for loading. One may be only a piece, or a
/// template.
pub fn sources(file_name: &str, file: &[u8]) -> Vec<Source> {
    if Format::of(file) == Format::Text || !SIGNS_OF_LOADING.iter().any(|sign| holds(file, sign)) {
        return Vec::new();
    }
    let texts = strings(file).into_iter().chain(compressed_streams(file));
    let source = |(offset, text): (usize, Cow<[u8]>)| {
        Source::new(format!("{file_name}@{offset:#x}"), text.strip_suffix(&[0]).unwrap_or(&text).to_vec())
    };
    texts.filter(|(_, text)| holds(text, ".target ") && holds(text, ".entry ")).map(source).collect()
}

pub fn holds(bytes: &[u8], word: &str) -> bool {
    memmem::find(bytes, word.as_bytes()).is_some()
}

/// Each C string that has a `.version`, with its offset.
fn strings(file: &[u8]) -> Vec<(usize, Cow<'_, [u8]>)> {
    let (mut texts, mut end) = (Vec::new(), 0);
    for start in memmem::find_iter(file, b".version ") {
        if start >= end {
            end = memchr::memchr(0, &file[start..]).map_or(file.len(), |length| start + length);
            let start = start - preamble_length(&file[..start]);
            texts.push((start, Cow::Borrowed(&file[start..end])));
        }
    }
    texts
}

fn compressed_streams(file: &[u8]) -> impl Iterator<Item = (usize, Cow<'_, [u8]>)> {
    let starts = memmem::find_iter(file, &GZIP_MAGIC).chain(memmem::find_iter(file, &ZSTANDARD_MAGIC));
    starts.filter_map(|start| Some((start, decompress(&file[start..])?.ok()?.into())))
}

/// How many of the last bytes are the comments and blank lines that a string of PTX starts with.
fn preamble_length(before: &[u8]) -> usize {
    const LONGEST: usize = 4096;
    let is_text = |byte: &&u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let length = before.iter().rev().take(LONGEST).take_while(is_text).count();
    let text = &before[before.len() - length..];
    let is_preamble = |line: &[u8]| line.trim_ascii().is_empty() || line.trim_ascii().starts_with(b"//");
    // What lies in front of the string may happen to be text.
    let mut starts = [0].into_iter().chain(memmem::find(text, b"//"));
    starts.find(|&start| text[start..].split(|&byte| byte == b'\n').all(is_preamble)).map_or(0, |start| length - start)
}
