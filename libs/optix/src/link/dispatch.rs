//! The functions that go from the id in a record's header to one of a pipeline's programs, and those that report a fault.

use super::program::{Program, Role};

/// What a kernel can find wrong. Each is a failed assertion, which gives the words and ends the launch.
const FAULTS: [(&str, &str); 7] = [
    ("vector", "a cooperative vector has a type, an operation or a layout that is not supported"),
    ("hit_index", "a hit selects a record past the hit groups of the shader binding table"),
    ("miss_index", "a ray selects a record past the miss records of the shader binding table"),
    ("callable_index", "a call selects a record past the callables of the shader binding table"),
    ("header", "a record of the shader binding table has no header of a fitting program group in this pipeline"),
    ("depth", "rays are traced deeper than the pipeline's maxTraceDepth"),
    ("flags", "a ray has a flag above 0x20, and those are not supported"),
];

pub fn dispatchers(programs: &[Program]) -> String {
    let of_role = |role| {
        let programs: Vec<_> = programs.iter().copied().filter(|program| program.role == role).collect();
        dispatcher(role, &programs)
    };
    Role::all().map(of_role).chain([faults()]).collect()
}

/// LLVM makes a switch of the comparisons.
fn dispatcher(role: Role, programs: &[Program]) -> String {
    let (header, record, result, declared) = match role {
        Role::DirectCallable => {
            let declared = "(.reg .b64 address) ";
            (format!("{declared}find_callable(.reg .b64 record)"), "record", "(address), ", declared)
        }
        _ => (format!("run{}()", role.prefix()), "%$record", "", ""),
    };
    let each = |write: &dyn Fn(u64, String) -> String| -> String {
        programs.iter().map(|program| write(program.id, program.symbol())).collect()
    };
    let declarations = each(&|_, symbol| format!(".extern .func {declared}{symbol}();\n"));
    let tests = each(&|id, _| format!("    setp.eq.b64 p, id, {id:#x};\n    @p bra IS_{id:x};\n"));
    let calls = each(&|id, symbol| format!("IS_{id:x}:\n    call {result}{symbol};\n    ret;\n"));
    let may_be_absent = !matches!(role, Role::RayGeneration | Role::DirectCallable);
    let if_absent = if may_be_absent { "    setp.eq.b64 p, id, 0;\n    @p ret;\n" } else { "" };
    let offset = 8 * role.word_in_header();
    format!(
        "{declarations}.func {header}\n{{\n    .reg .b64 id;\n    .reg .pred p;\n    ld.global.nc.b64 id, [{record}+{offset}];\n\
        {tests}{if_absent}    call fault_header;\n    ret;\n{calls}}}\n"
    )
}

fn faults() -> String {
    let variable = |name: &str, text: &str| {
        let bytes: Vec<_> = text.bytes().chain([0]).map(|byte| byte.to_string()).collect();
        format!(".global .b8 {name}[{}] = {{{}}};\n", bytes.len(), bytes.join(", "))
    };
    let fault = |(name, text): &(&str, &str)| {
        variable(&format!("zluda${name}"), text)
            + &format!(
                ".func fault_{name}()\n{{\n    .reg .b64 text, file;\n    cvta.global.u64 text, zluda${name};\n    \
                cvta.global.u64 file, zluda$file;\n    call __assertfail, (text, file, 0, 0, 1);\n}}\n"
            )
    };
    let declaration = ".extern .func __assertfail(.reg .b64 a, .reg .b64 b, .reg .b32 c, .reg .b64 d, .reg .b64 e);\n";
    [declaration.to_owned(), variable("zluda$file", "OptiX")].into_iter().chain(FAULTS.iter().map(fault)).collect()
}
