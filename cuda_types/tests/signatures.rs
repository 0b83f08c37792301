//! Keeps `tests/driver/signatures.json`, from which the Python suites read the table of functions.

use cuda_types::{CUresult, Client};

#[test]
fn the_exported_table_is_current() {
    let rows: Vec<_> = (Client::<CUresult>::SIGNATURES.iter())
        .map(|(name, arguments)| {
            format!(" {name:?}: {:?}", arguments.iter().map(|(kind, _)| kind.replace("* ", "*")).collect::<Vec<_>>())
        })
        .collect();
    let (table, path) = (format!("{{\n{}\n}}\n", rows.join(",\n")), "../tests/driver/signatures.json");
    if std::fs::read_to_string(path).ok().as_ref() != Some(&table) {
        std::fs::write(path, table).unwrap();
        panic!("{path} was stale and has been rewritten; commit it");
    }
}
