//! Which kernels are compiled in parts, and which parts they share.

use std::collections::BTreeSet;

use ptx::{Divided, Module, Needs, Options, Parts, Unit};

/// A function of some 4,000 instructions.
fn large(name: &str, factor: u32, more: &str) -> String {
    let steps = format!("mad.lo.u32 y, y, y, {factor};\n").repeat(4000);
    format!(
        ".func (.reg .u32 y) {name}(.reg .u32 x) {{ .reg .u32 t; ld.const.u32 y, [seed]; {more} add.u32 y, y, x; {steps} }}\n"
    )
}

fn kernel(name: &str, parameters: &str, callees: &[&str]) -> String {
    let calls: String = callees.iter().map(|callee| format!("call (x), {callee}, (x); ")).collect();
    format!(".entry {name}({parameters}) {{ .reg .u32 x; mov.u32 x, %tid.x; {calls} st.global.u32 [0], x; }}\n")
}

fn divide(text: &[String], kernel: &str, change: impl FnOnce(&mut Options)) -> Option<Parts> {
    let header =
        ".version 8.0\n.target sm_80\n.address_size 64\n.const .u32 seed;\n.shared .u32 cell;\n.entry idle() { }\n";
    let (text, mut options) = (header.to_owned() + &text.concat(), Options::new("gfx1100".parse().unwrap()));
    change(&mut options);
    match Module::link(&[Unit { name: "test.ptx", text: &text }])
        .unwrap()
        .compile_divided(kernel, &options, || true)
        .unwrap()
    {
        Divided::Whole(_) => None,
        Divided::InParts(parts, _) => Some(parts),
    }
}

fn texts(parts: Option<Parts>) -> BTreeSet<String> {
    parts.expect("the kernel is in parts").parts.into_iter().map(|part| part.llvm).collect()
}

#[test]
fn kernels_share_equal_functions_whatever_their_names_and_parameters() {
    let functions = [large("a", 1, ""), large("same_as_a", 1, ""), large("b", 2, ""), large("c", 3, "")];
    let kernels = [kernel("one", "", &["a", "b", "same_as_a"]), kernel("other", ".param .u64 p", &["c", "same_as_a"])];
    let text = [&functions[..], &kernels].concat();
    let [one, other] = ["one", "other"].map(|kernel| texts(divide(&text, kernel, |_| ())));
    assert_eq!([one.len(), other.len(), one.intersection(&other).count()], [2, 2, 1]);
    assert!(one.is_disjoint(&texts(divide(&text, "one", |options| options.max_threads = Some(512)))));
}

#[test]
fn a_function_that_names_shared_memory_stays_with_the_kernel_and_so_do_its_callers() {
    let titles: Vec<_> = with_need("ld.shared.u32 t, [cell];").parts.into_iter().map(|part| part.title).collect();
    assert!(matches!(&titles[..], [only] if only.starts_with("free ")), "{titles:?}");
}

#[test]
fn only_the_functions_that_lead_to_a_need_are_given_the_launch() {
    for need in ["mov.u32 t, %tid.x;", "mov.u32 t, %ntid.x;", "trap;"] {
        let parts = with_need(need).parts;
        assert_eq!(parts.len(), 3);
        for part in parts {
            let definition = part.llvm.lines().find(|line| line.starts_with("define hidden")).unwrap();
            let is_free = part.title.starts_with("free ");
            assert_eq!(definition.contains("amdgpu-no-workitem-id-x"), is_free, "{definition}");
            assert_eq!(definition.contains("ptr addrspace(4)"), !is_free, "{definition}");
        }
    }
}

fn with_need(need: &str) -> Parts {
    let functions = [large("needy", 1, need), large("caller", 2, "call (t), needy, (x);"), large("free", 3, "")];
    divide(&[&functions[..], &[kernel("one", "", &["caller", "free"])]].concat(), "one", |_| ()).unwrap()
}

#[test]
fn small_recursive_and_sanitized_kernels_stay_whole() {
    let functions = [large("a", 1, ""), large("b", 2, ""), large("again", 3, "call (t), again, (x);")];
    let kernels =
        [kernel("small", "", &["a"]), kernel("large", "", &["a", "b"]), kernel("recursive", "", &["a", "again"])];
    let text = [&functions[..], &kernels].concat();
    assert!(divide(&text, "large", |_| ()).is_some());
    assert!(divide(&text, "large", |options| options.sanitize = true).is_none());
    assert!(divide(&text, "small", |_| ()).is_none());
    assert!(divide(&text, "recursive", |_| ()).is_none());
}

#[test]
fn the_kernel_gets_the_most_registers_and_the_deepest_stack() {
    let text = [large("inner", 1, ""), large("outer", 2, "call (t), inner, (x);"), kernel("one", "", &["outer"])];
    let needs = |counts: [u32; 4]| Needs::read(counts.map(u32::to_le_bytes).as_flattened()).unwrap();
    let llvm = divide(&text, "one", |_| ()).unwrap().kernel(&[needs([90, 0, 20, 100]), needs([40, 0, 50, 28])]);
    assert!(llvm.contains("alloca [128 x i8]") && llvm.contains("~{v89},~{s49}"), "{llvm}");
}
