//! Generates the page that lists the opcodes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use isa::MACHINES;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/sim-instructions.md");

#[test]
fn page_is_current() {
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(PATH, page()).unwrap();
    }
    let is_current = std::fs::read_to_string(PATH).is_ok_and(|stored| stored == page());
    assert!(is_current, "docs/reference/sim-instructions.md is stale; run this test with BLESS=1");
}

fn page() -> String {
    let mut page = String::from(
        "# Instructions of the software GPU\n\n\
        <!-- Generated from the tables in sim/isa. -->\n\n\
        This page lists the opcodes of each processor. Reaching one that is refused is a fault that names it.\n\
        [The internals page](../internals/software-gpu.md) says how closely the others follow hardware, and how each is tested.\n\n\
        | Processor | Executed | Refused |\n| --- | --- | --- |\n",
    );
    let mut refused = BTreeMap::<_, BTreeSet<_>>::new();
    for machine in &MACHINES {
        let (executed, others): (Vec<_>, Vec<_>) =
            machine.opcodes().into_iter().partition(|opcode| opcode.refusal.is_none());
        writeln!(page, "| {} | {} | {} |", machine.name, executed.len(), others.len()).unwrap();
        others.iter().for_each(|opcode| {
            _ = refused.entry(opcode.refusal.unwrap()).or_default().insert(format!("`{}`", opcode.name))
        });
    }
    page += "\n## Executed\n\nThe files in `sim/isa/opcodes` name every opcode of each processor. All that are not refused below are executed.\n";
    page += "\n## Refused\n\n| Reason | Opcodes |\n| --- | --- |\n";
    for (reason, names) in refused {
        writeln!(page, "| {reason} | {} |", Vec::from_iter(names).join(" ")).unwrap();
    }
    page
}
