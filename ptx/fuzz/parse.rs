//! Any text parses, or gives errors that lie inside it.

#![no_main]

use parser::ast::{Body, Item};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let module = parser::parse_module(&text);
    let bodies = module.items.iter().filter_map(|item| match item {
        Item::Function(function) => function.body,
        _ => None,
    });
    let mut errors = module.errors.clone();
    for body in bodies.chain([Body { start: 0, end: text.len() }]) {
        errors.extend(parser::parse_body(&text, body).errors);
    }
    assert!(errors.iter().all(|error| text.is_char_boundary(error.at)));
});
