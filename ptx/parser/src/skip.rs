//! Looks through a body or a comment without making tokens, at the speed of `memchr`.

use memchr::{memchr, memchr2, memchr3, memmem};

use crate::ast::Body;

const STRETCH: usize = 1024;

/// Whether a statement of the body may start with `.global` or `.const`. It is never wrongly false.
pub fn may_declare_globals(text: &str, body: Body) -> bool {
    let text = &text.as_bytes()[body.start..body.end];
    let is_in_mnemonic = |at: usize| at > 0 && text[at - 1].is_ascii_alphanumeric();
    [".global", ".const"].iter().any(|space| !memmem::find_iter(text, space).all(is_in_mnemonic))
}

/// How many bytes come before the `}` that closes a body. `text` starts after its `{`.
pub fn body_length(text: &[u8]) -> Option<usize> {
    let mut depth = 0usize;
    let mut at = 0;
    // Strings are rare, so they are sought a stretch at a time. None starts between `at` and this.
    let mut plain_until = 0;
    loop {
        let found = at + memchr3(b'{', b'}', b'/', &text[at..])?;
        if found >= plain_until {
            at = after_strings(text, at, found);
            let stretch = &text[at..text.len().min(at + STRETCH)];
            plain_until = at + memchr(b'"', stretch).unwrap_or(stretch.len());
        }
        at = at.max(found);
        if at > found {
            continue;
        }
        at += 1;
        match text[found..] {
            [b'{', ..] => depth += 1,
            [b'}', ..] if depth == 0 => return Some(found),
            [b'}', ..] => depth -= 1,
            [b'/', b'/', ..] => at += memchr2(b'\r', b'\n', &text[at..])?,
            [b'/', b'*', ..] => at += 1 + comment_length(&text[at + 1..])?,
            _ => {}
        }
    }
}

/// `end`, or the end of the string that starts in `start..end` and covers it.
fn after_strings(text: &[u8], mut start: usize, end: usize) -> usize {
    while start < end
        && let Some(quote) = memchr(b'"', &text[start..end])
    {
        start += quote + 1;
        start += memchr2(b'"', b'\n', &text[start..]).map_or(text.len() - start, |length| length + 1);
    }
    start.max(end)
}

/// The length of the rest of a block comment, `*/` included.
pub fn comment_length(text: &[u8]) -> Option<usize> {
    memmem::find(text, b"*/").map(|length| length + 2)
}
