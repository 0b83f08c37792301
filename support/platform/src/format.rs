//! C's `printf`, one value at a time.

use std::ffi::{CStr, CString, c_char, c_int};

#[cfg_attr(target_env = "msvc", link(name = "legacy_stdio_definitions"))]
unsafe extern "C" {
    // MinGW's own follows C99, and the one in the system's old library does not.
    #[cfg_attr(all(windows, target_env = "gnu"), link_name = "__mingw_snprintf")]
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

/// A value for one conversion of `printf`.
#[derive(Clone, Copy)]
pub enum Printable<'a> {
    Int(i32),
    Wide(u64),
    Double(f64),
    Text(&'a CStr),
}

/// C's own formatting of one value. `None` unless `specification` is one conversion, which takes such a value.
pub fn format(specification: &[u8], value: Printable) -> Option<Vec<u8>> {
    let mut conversion = specification.strip_prefix(b"%")?;
    while let [b'-' | b'+' | b' ' | b'#' | b'.' | b'0'..=b'9', rest @ ..] = conversion {
        conversion = rest;
    }
    let fits = match (value, conversion) {
        (Printable::Int(_), [b'c']) | (Printable::Wide(_), [b'p']) | (Printable::Text(_), [b's']) => true,
        (Printable::Int(_), [letter] | [b'h', letter] | [b'h', b'h', letter])
        | (Printable::Wide(_), [b'l', b'l', letter]) => b"diouxX".contains(letter),
        (Printable::Double(_), [letter]) => b"aAeEfFgG".contains(letter),
        _ => false,
    };
    let specification = CString::new(specification).ok().filter(|_| fits)?;
    let print = |buffer: &mut [u8]| {
        let (start, size, specification) = (buffer.as_mut_ptr().cast(), buffer.len(), specification.as_ptr());
        // SAFETY: the conversion fits the value, and the buffer has that size.
        let length = unsafe {
            match value {
                Printable::Int(value) => snprintf(start, size, specification, value),
                Printable::Wide(value) => snprintf(start, size, specification, value),
                Printable::Double(value) => snprintf(start, size, specification, value),
                Printable::Text(value) => snprintf(start, size, specification, value.as_ptr()),
            }
        };
        length.max(0) as usize
    };
    let mut text = vec![0; print(&mut []) + 1];
    print(&mut text);
    text.pop();
    Some(text)
}
