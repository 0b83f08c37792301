//! Looks through a body or a comment without making tokens, many bytes at a time.

use memchr::{memchr2, memmem};
use wide::u8x16;

use crate::ast::Body;

/// The bytes that one [`Marks`] describes.
const BLOCK: usize = u64::BITS as usize;

/// Whether a statement of the body may start with `.global` or `.const`. It is never wrongly false.
pub fn may_declare_globals(text: &str, body: Body) -> bool {
    let text = &text.as_bytes()[body.start..body.end];
    let is_in_mnemonic = |at: usize| at > 0 && text[at - 1].is_ascii_alphanumeric();
    [".global", ".const"].iter().any(|space| !memmem::find_iter(text, space).all(is_in_mnemonic))
}

/// How many bytes come before the `}` that closes a body. `text` starts after its `{`.
///
/// Inline assembly leaves a brace or a comment on every line, too close together for `memchr` to pay.
pub fn body_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth, mut in_line_comment) = (0, 0usize, false);
    while at < text.len() {
        let marks = Marks::of(&text[at..]);
        let (commented, comment_goes_on) = marks.line_comments(in_line_comment);
        let mut stops = marks.stops & !commented;
        let mut next_block = at + BLOCK;
        in_line_comment = comment_goes_on;
        while stops != 0 {
            let found = at + stops.trailing_zeros() as usize;
            stops &= stops - 1;
            match text[found] {
                b'{' => depth += 1,
                b'}' if depth == 0 => return Some(found),
                b'}' => depth -= 1,
                _ => {
                    // It may hide a `//`, so the rest of these marks is of no use.
                    (next_block, in_line_comment) = (found + string_or_comment_length(&text[found..])?, false);
                    break;
                }
            }
        }
        at = next_block;
    }
    None
}

/// The length of the rest of a block comment, `*/` included.
pub fn comment_length(text: &[u8]) -> Option<usize> {
    memmem::find(text, b"*/").map(|length| length + 2)
}

/// `text` starts with `/*` or a quote. A string that is not closed ends with its line.
fn string_or_comment_length(text: &[u8]) -> Option<usize> {
    match text.strip_prefix(b"/*") {
        Some(rest) => Some(2 + comment_length(rest)?),
        None => Some(2 + memchr2(b'"', b'\n', &text[1..])?),
    }
}

/// Where things are in a block of text: one bit for each byte, lowest first.
#[derive(Default)]
struct Marks {
    /// Braces, quotes, and the start of each `/*`.
    stops: u64,
    double_slashes: u64,
    line_ends: u64,
}

impl Marks {
    /// Those of the first [`BLOCK`] bytes. One more is looked at, for the pairs.
    fn of(text: &[u8]) -> Self {
        let mut padded = [b' '; BLOCK + 1];
        let block: &[u8; BLOCK + 1] = text.first_chunk().unwrap_or_else(|| {
            padded[..text.len()].copy_from_slice(text);
            &padded
        });
        let mut marks = Self::default();
        let pieces = block.as_chunks().0.iter().zip(block[1..].as_chunks().0);
        for (start, (here, next)) in (0..).step_by(size_of::<u8x16>()).zip(pieces) {
            let is = |bytes: u8x16, wanted: u8| bytes.simd_eq(u8x16::splat(wanted));
            let bits = |found: u8x16| u64::from(found.to_bitmask()) << start;
            let (here, next) = (u8x16::from_array(*here), u8x16::from_array(*next));
            marks.stops |= bits(is(here, b'{') | is(here, b'}') | is(here, b'"') | is(here, b'/') & is(next, b'*'));
            marks.double_slashes |= bits(is(here, b'/') & is(next, b'/'));
            marks.line_ends |= bits(is(here, b'\r') | is(here, b'\n'));
        }
        marks
    }

    /// The bytes from each `//` to the end of its line, and whether the last such comment runs on into the next block.
    fn line_comments(&self, starts_in_one: bool) -> (u64, bool) {
        let within_lines = !self.line_ends;
        let starts = (self.double_slashes | u64::from(starts_in_one)) & within_lines;
        // The carry of each start runs along the ones of its line, and changes each.
        let (sum, goes_on) = within_lines.overflowing_add(starts);
        (sum ^ within_lines | starts, goes_on)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytewise_length(text: &[u8]) -> Option<usize> {
        let (mut rest, mut depth) = (text, 0);
        loop {
            let length = match rest {
                [] => return None,
                [b'}', ..] if depth == 0 => return Some(text.len() - rest.len()),
                [b'/', b'/', ..] => rest.iter().position(|byte| b"\r\n".contains(byte))?,
                [b'/', b'*', after @ ..] => 4 + after.windows(2).position(|pair| pair == b"*/")?,
                [b'"', after @ ..] => 2 + after.iter().position(|byte| b"\"\n".contains(byte))?,
                [other, ..] => {
                    depth += i32::from(*other == b'{') - i32::from(*other == b'}');
                    1
                }
            };
            rest = &rest[length..];
        }
    }

    #[test]
    fn blocks_agree_with_reading_byte_by_byte() {
        let long = "x".repeat(BLOCK - 3);
        let pieces = ["{", "{", "}", "}", "}", "/", "//", "/*", "*/", "*/", "*", "\"", "\n", "\n", "\r", "add", &long];
        let mut seed = 1u64;
        let mut piece = || {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            pieces[(seed >> 33) as usize % pieces.len()]
        };
        let mut long_bodies = 0;
        for _ in 0..5000 {
            let text: String = (0..60).map(|_| piece()).collect();
            let expected = bytewise_length(text.as_bytes());
            assert_eq!(body_length(text.as_bytes()), expected, "{text:?}");
            long_bodies += usize::from(expected.is_some_and(|length| length > 2 * BLOCK));
        }
        assert!(long_bodies > 100, "{long_bodies}");
    }
}
