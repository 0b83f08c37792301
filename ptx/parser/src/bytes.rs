//! Reads `{1, 20, 255}` without making tokens. nvcc writes every table so, and cuRAND's take megabytes.

/// The length of the text before a list's `}`, if it is exactly in nvcc's form. `text` starts after the `{`.
pub fn list_length(text: &[u8]) -> Option<usize> {
    let mut rest = text;
    loop {
        rest = match rest {
            [b'1', b'0'..=b'9', b'0'..=b'9', rest @ ..]
            | [b'2', b'0'..=b'4', b'0'..=b'9', rest @ ..]
            | [b'2', b'5', b'0'..=b'5', rest @ ..]
            | [b'1'..=b'9', b'0'..=b'9', rest @ ..]
            | [b'0'..=b'9', rest @ ..] => rest,
            _ => return None,
        };
        rest = match rest {
            [b',', b' ', rest @ ..] => rest,
            [b'}', ..] => return Some(text.len() - rest.len()),
            _ => return None,
        };
    }
}

/// The values of a list that [`list_length`] has accepted.
pub fn values(list: &str) -> Box<[u8]> {
    let value = |digits: &[u8]| digits.trim_ascii_start().iter().fold(0, |value, digit| 10 * value + (digit - b'0'));
    list.as_bytes().split(|&byte| byte == b',').map(value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_decimal_bytes_are_taken() {
        let all = (0..=255).map(|value: u8| value.to_string()).collect::<Vec<_>>().join(", ");
        assert_eq!(list_length(format!("{all}}};").as_bytes()), Some(all.len()));
        assert!(values(&all).into_iter().eq(0..=255));
        for other in ["}", "256}", "1000}", "010}", "0x1}", "1U}", "1.5}", "-1}", "1, }", "1,2}", "1 + 2}", "1, 2"] {
            assert_eq!(list_length(other.as_bytes()), None, "{other}");
        }
    }
}
