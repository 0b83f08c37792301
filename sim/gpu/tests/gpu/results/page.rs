//! Generates the page that lists the opcodes.

use std::collections::BTreeMap;
use std::fmt::Write;

use isa::opcodes;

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
    let (mut executed, mut refused) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for opcode in opcodes() {
        let name = format!("`{}`", opcode.name);
        match opcode.refusal {
            Some(reason) => refused.entry(reason).or_default().push(name),
            None => executed.entry(opcode.format).or_default().push(name),
        }
    }
    let mut page = format!(
        "# Instructions of the software GPU\n\n\
        <!-- Generated from the tables in sim/isa/src/meaning. -->\n\n\
        The software GPU runs {} opcodes of gfx1100, and each has a test of its result. It refuses {} more by name.\n\
        VOP1, VOP2 and VOPC opcodes also run in their VOP3 and DPP encodings.\n\
        [The internals page](../internals/software-gpu.md) says how closely they follow hardware.\n\n\
        ## Executed\n\n| Format | Count | Opcodes |\n| --- | --- | --- |\n",
        executed.values().flatten().count(),
        refused.values().flatten().count(),
    );
    for (format, names) in executed {
        writeln!(page, "| {format} | {} | {} |", names.len(), names.join(" ")).unwrap();
    }
    page += "\n## Refused\n\nReaching one of these is a fault that names it.\n\n| Reason | Opcodes |\n| --- | --- |\n";
    for (reason, names) in refused {
        writeln!(page, "| {reason} | {} |", names.join(" ")).unwrap();
    }
    page
}
