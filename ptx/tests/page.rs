//! The page of instructions in the manual is what the table says.

#[test]
fn the_instruction_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reference/ptx-instructions.md");
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, ptx::instruction_page()).unwrap();
    }
    let written = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(written == ptx::instruction_page(), "run `BLESS=1 cargo test -p ptx --test page`");
}
