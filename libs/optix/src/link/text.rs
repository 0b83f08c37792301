//! Edits of PTX text that leave each line its number, so that diagnostics still point into the program's module.

use std::ops::Range;

/// The text up to its first NUL, with blanks for its comments. Afterwards a search for a mark finds only real ones.
pub fn without_comments(bytes: &[u8]) -> String {
    let mut text = bytes.split(|byte| *byte == 0).next().unwrap_or_default().to_vec();
    let mut at = 0;
    while let Some(found) = text[at..].iter().position(|byte| matches!(byte, b'/' | b'"')) {
        at += found;
        let rest = &text[at..];
        let (length, is_comment) = match rest {
            [b'/', b'/', ..] => {
                (rest.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(rest.len()), true)
            }
            // The parser reports a comment that is never closed.
            [b'/', b'*', inside @ ..] => {
                inside.windows(2).position(|pair| pair == b"*/").map_or((rest.len(), false), |end| (end + 4, true))
            }
            [b'"', inside @ ..] => {
                (inside.iter().position(|byte| matches!(byte, b'"' | b'\n')).map_or(1, |end| end + 2), false)
            }
            _ => (1, false),
        };
        if is_comment {
            text[at..at + length].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        at += length;
    }
    String::from_utf8_lossy(&text).into_owned()
}

/// Changes to a text without comments. They must not overlap, and those at one place keep their order.
#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn replace(&mut self, range: Range<usize>, with: impl Into<String>) {
        self.0.push((range, with.into()));
    }

    pub fn insert(&mut self, at: usize, addition: impl Into<String>) {
        self.replace(at..at, addition);
    }

    pub fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
        for (range, with) in &self.0 {
            edited.extend([&text[copied..range.start], with]);
            edited.extend(text[range.clone()].matches('\n'));
            copied = range.end;
        }
        edited + &text[copied..]
    }
}

/// Where the last `word` before a place starts.
pub fn start_of(word: &str, text: &str, before: usize) -> usize {
    text[..before].rfind(word).unwrap_or(before)
}

/// The place after the `;` of the statement that has a place.
pub fn end_of_statement(text: &str, within: usize) -> usize {
    text[within..].find(';').map_or(text.len(), |length| within + length + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_go_and_strings_and_lines_stay() {
        let text = b"a // b;\n.file \"c//d\" /* e\n; */ f / g\0h";
        assert_eq!(without_comments(text), "a      \n.file \"c//d\"     \n     f / g");
    }

    #[test]
    fn a_replacement_keeps_the_lines_that_it_covers() {
        let mut edits = Edits::default();
        edits.replace(2..5, "x");
        edits.insert(2, "y");
        assert_eq!(edits.apply("a b\nc d"), "a yx\n d");
    }
}
