//! `docs/reference/settings.md` is generated from the table. `BLESS=1 cargo test -p config` rewrites it.

use config::settings::ALL;

#[test]
fn the_page_is_current() {
    let mut page = String::from(
        "# Settings\n\n\
         <!-- Generated from support/config/src/settings.rs by `BLESS=1 cargo test -p config`. -->\n\n\
         Each setting is an environment variable. Words are read in any letter case, and an empty value counts as\n\
         unset. A bad value gets a warning and the default, and a name that is not listed here gets a warning.\n\n\
         | Variable | Values | Default | Meaning |\n| --- | --- | --- | --- |\n",
    );
    for row in ALL {
        page += &format!("| `{}` | {} | {} | {} |\n", row.name, row.values, row.default, row.meaning.trim());
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/settings.md");
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), page, "stale: run `BLESS=1 cargo test -p config`");
}
