//! Turns registers that are declared at module scope into parameters and results.
//!
//! The intrinsics share a ray's state through such registers, in whichever function they are called. A function that
//! declares one again owns it, for itself and all that it calls. Any other takes those that it or its callees name, and
//! returns those that they write. So the state stays in registers, and LLVM drops what a pipeline does not use.
//! A kernel owns all that reach it, and they start as zeros.
//!
//! Functions that a pointer can reach, and the calls through pointers, all get the same additions.

mod editor;
mod graph;

use graph::Graph;

/// How the names of these registers start.
pub const PREFIX: &str = "%$";

/// `texts` are all the units of a module. They have no comments, and the parser accepts them.
pub fn thread_registers(texts: &[&str]) -> Vec<String> {
    let items: Vec<_> = texts.iter().map(|text| parser::parse_module(text).items).collect();
    let (graph, sites) = Graph::of(texts, &items);
    (0..texts.len()).map(|unit| editor::rewrite(&graph, unit, texts[unit], &items[unit], &sites[unit])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = ".version 8.0 .target sm_50 .address_size 64 ";

    /// The units without their heads, once the compiler has accepted them.
    fn threaded(units: &[&str]) -> Vec<String> {
        let texts: Vec<_> = units.iter().map(|unit| format!("{HEAD}{unit}")).collect();
        let texts = thread_registers(&texts.iter().map(String::as_str).collect::<Vec<_>>());
        let units: Vec<_> = texts.iter().map(|text| ptx::Unit { name: "test", text }).collect();
        ptx::verify(&units).unwrap_or_else(|error| panic!("{error}"));
        texts.iter().map(|text| text[HEAD.len()..].trim().to_owned()).collect()
    }

    #[test]
    fn registers_pass_through_other_units_and_stop_at_their_owner() {
        let ours = ".reg .b32 %$a, %$b; .visible .func put() { mov.b32 %$a, %$b; } \
            .extern .func middle(); .entry top() { .reg .b32 %$a, %$b; call middle; }";
        let theirs = ".extern .func put(); .visible .func middle { call (), put, (); } .func apart() { ret; }";
        let [ours, theirs] = &threaded(&[ours, theirs])[..] else { panic!() };
        assert!(ours.ends_with(".entry top() { .reg .b32 %$a, %$b; call (%$a), middle, (%$a, %$b); }"), "{ours}");
        assert!(theirs.ends_with("{mov.b32 %$a, %$a$in;  call (%$a), put, (%$a, %$b); } .func apart() { ret; }"));
    }

    #[test]
    fn all_that_a_pointer_reaches_fits_the_prototype() {
        let text = ".reg .b32 %$a; .func (.param .b32 r_) writes(.reg .b32 x) { mov.b32 %$a, x; } \
            .func (.param .b32 r) owns(.reg .b32 x) { .reg .b32 %$a; } .global .u64 table[2] = {writes, owns}; \
            .entry top() { .reg .b32 %$a, y; .reg .b64 f; p_: .callprototype (.param .b32 _) _ (.reg .b32 _); \
            ld.global.u64 f, [table]; call (y), f, (y), p_; }";
        let [text] = &threaded(&[text])[..] else { panic!() };
        assert!(text.contains("(.reg .b32 %$a$outer, .param .b32 r) owns(.reg .b32 %$a$outer$in, .reg .b32 x)"));
        assert!(text.contains("(.reg .b32 _, .param .b32 _) _ (.reg .b32 _, .reg .b32 _);"), "{text}");
    }
}
