//! The compiler's input.

/// One PTX text. Convert other bytes with [`String::from_utf8_lossy`]: only comments can hold them.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'a> {
    /// Stands for the file in diagnostics and line tables.
    pub name: &'a str,
    pub text: &'a str,
}
