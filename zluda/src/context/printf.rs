//! Formats what a kernel has printed. As on NVIDIA's driver, the host's C library does each conversion.

use std::ffi::CString;

use platform::Printable;
use ptx::abi::Argument;

/// The largest width or precision. A kernel with a wild argument must not make the host allocate gigabytes.
const MAX_WIDTH: i64 = 1 << 16;

struct Cursor<'a> {
    format: &'a [u8],
    arguments: std::slice::Iter<'a, Argument>,
}

/// A conversion that is unknown, or lacks its argument, is printed as it is written.
pub fn render(output: &mut Vec<u8>, format: &[u8], arguments: &[Argument]) {
    let mut cursor = Cursor { format, arguments: arguments.iter() };
    loop {
        output.extend(cursor.take_while(|byte| byte != b'%'));
        let start = cursor.format;
        if !cursor.skip(b'%') {
            return;
        }
        match cursor.conversion() {
            Some(text) => output.extend(text),
            None => output.extend(&start[..start.len() - cursor.format.len()]),
        }
    }
}

impl<'a> Cursor<'a> {
    fn take_while(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.format) = self.format.split_at(self.format.iter().take_while(|&&byte| is_wanted(byte)).count());
        taken
    }

    fn skip(&mut self, byte: u8) -> bool {
        self.format.strip_prefix(&[byte]).map(|rest| self.format = rest).is_some()
    }

    fn bits(&mut self) -> Option<u64> {
        match self.arguments.next()? {
            Argument::Bits(bits) => Some(*bits),
            Argument::Text(_) => None,
        }
    }

    /// A width or precision: digits, or a star and an argument. No digits are 0.
    fn number(&mut self) -> Option<i64> {
        if self.skip(b'*') {
            return Some(i64::from(self.bits()? as i32).clamp(-MAX_WIDTH, MAX_WIDTH));
        }
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        Some(digits.iter().fold(0, |number, digit| MAX_WIDTH.min(number * 10 + i64::from(digit - b'0'))))
    }

    /// Converts what follows a `%`. C sees only a specification that is rebuilt here, so it always fits its value.
    fn conversion(&mut self) -> Option<Vec<u8>> {
        let mut specification = format!("%{}", self.take_while(|byte| b"-+ #0".contains(&byte)).escape_ascii());
        let width = self.number()?;
        if width != 0 {
            specification += &width.to_string();
        }
        if self.skip(b'.')
            && let precision @ 0.. = self.number()?
        {
            specification += &format!(".{precision}");
        }
        let length = self.take_while(|byte| b"hlLqjzt".contains(&byte));
        let letter = *self.format.split_off_first()?;
        let text;
        let (length, value) = match (letter, length) {
            (b'%', _) => return Some(b"%".into()),
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', b"" | b"h" | b"hh") => {
                (length, Printable::Int(self.bits()? as i32))
            }
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', b"l") if cfg!(windows) => {
                (&[][..], Printable::Int(self.bits()? as i32))
            }
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', _) => (&b"ll"[..], Printable::Wide(self.bits()?)),
            (b'c', _) => (&[][..], Printable::Int(self.bits()? as i32)),
            (b'p', _) => (&[][..], Printable::Wide(self.bits()?)),
            (b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G', _) => {
                (&[][..], Printable::Double(f64::from_bits(self.bits()?)))
            }
            (b's', _) => {
                text = match self.arguments.next()? {
                    Argument::Text(bytes) => CString::new(bytes.as_slice()).ok()?,
                    Argument::Bits(_) => c"(null)".into(),
                };
                (&[][..], Printable::Text(&text))
            }
            _ => return None,
        };
        platform::format(&[specification.as_bytes(), length, &[letter]].concat(), value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Argument::{Bits, Text};

    fn check(format: &str, arguments: &[Argument], expected: &str) {
        let mut output = Vec::new();
        render(&mut output, format.as_bytes(), arguments);
        assert_eq!(String::from_utf8_lossy(&output), expected);
    }

    #[test]
    fn stars_take_arguments() {
        check("[%*d] [%*d]", &[Bits(4), Bits(7), Bits(-3_i32 as u32 as u64), Bits(7)], "[   7] [7  ]");
        check("%.*f %.*s", &[Bits(1), Bits(2.75_f64.to_bits()), Bits(u64::MAX), Text(b"all".into())], "2.8 all");
    }

    #[test]
    fn lengths_cut_or_widen() {
        check(
            "%hhd %hu %zu %lx %a",
            &[Bits(255), Bits(65537), Bits(1 << 40), Bits(!0), Bits(1.5_f64.to_bits())],
            "-1 1 1099511627776 ffffffffffffffff 0x1.8p+0",
        );
    }

    #[test]
    fn mistakes_stay_text() {
        check("%n %y %s %d 5%", &[Bits(0)], "%n %y (null) %d 5%");
    }
}
