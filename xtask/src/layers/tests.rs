//! Adds one edge at a time to a small workspace that keeps its table.

use std::fs;

const WORKSPACE: &[(&str, &str)] = &[
    ("Cargo.toml", "[workspace]\nmembers = ['app', 'util']\n"),
    (
        "xtask/layers.toml",
        "[crates]\napp = ['util']\nutil = []\n[layers]\napp = [['low'], ['left', 'right'], ['crate']]\n",
    ),
    ("util/Cargo.toml", "[package]\nname = 'util'\n"),
    ("app/Cargo.toml", "[package]\nname = 'app'\n[dependencies]\nutil.workspace = true\nlog = '1'\n"),
    ("app/src/lib.rs", "mod left; mod low; mod right; pub use left::Left; pub fn start() { right::run() }\n"),
    ("app/src/low.rs", "pub struct Low;\n"),
    ("app/src/left.rs", "use crate::low::Low; pub struct Left(Low);\n"),
    ("app/src/right/mod.rs", "mod a; mod b; use crate::Left; use a::A; pub fn run() { b::make() }\n"),
    ("app/src/right/a.rs", "pub struct A(super::b::B);\n"),
    ("app/src/right/b.rs", "pub struct B; pub fn make() { super::run() }\n"),
];

fn faults_with(file: &str, addition: &str) -> String {
    let checkout = tempfile::tempdir().unwrap();
    for &(name, text) in WORKSPACE {
        let path = checkout.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, [text, if name == file { addition } else { "" }].concat()).unwrap();
    }
    super::faults(checkout.path()).unwrap().join("\n")
}

#[test]
fn allowed_edges_pass() {
    for addition in [
        "",
        "#[cfg(test)] mod tests { use crate::left::Left; }",
        "use crate::*; fn f(left: u32) -> u32 { left }",
        "pub(crate) use std::fmt::Result as Left;",
    ] {
        assert_eq!(faults_with("app/src/low.rs", addition), "", "{addition}");
    }
}

#[test]
fn an_upward_use_fails_however_it_is_written() {
    for addition in [
        "use crate::left::Left;",
        "use super::left;",
        "use crate::{low::Low as Same, left::{self as other}};",
        "use crate::left::*;",
        "use crate::Left;",
        "use crate::*; struct S(Left);",
        "fn f() { use crate::left::Left; }",
        "fn f(_: Option<crate::left::Left>) {}",
        "fn f() { println!(\"{}\", size_of::<self::super::left::Left>()) }",
        "macro_rules! m { () => { $crate::left::made_by_a_macro() } }",
        "mod inner { use super::super::left::Left; }",
    ] {
        let faults = faults_with("app/src/low.rs", addition);
        assert!(faults.contains("app/src/low.rs:2: `low` may not use `left`"), "{addition}: {faults}");
    }
    assert!(faults_with("app/src/low.rs", "use crate::start;").contains("`low` may not use `crate`"));
}

#[test]
fn a_circle_fails_at_any_depth() {
    let faults = faults_with("app/src/left.rs", "use crate::right::run;");
    assert!(faults.starts_with("in app, these modules form a circle: left, right\n"), "{faults}");
    for addition in ["use super::a::A;", "use super::A;", "use super::*; struct C(Box<A>);"] {
        let faults = faults_with("app/src/right/b.rs", addition);
        assert!(faults.starts_with("in app::right, these modules form a circle: a, b\n"), "{addition}: {faults}");
    }
}

#[test]
fn a_module_without_a_layer_fails() {
    assert!(faults_with("app/src/lib.rs", "mod stray {}").contains("no layer for `stray`"));
}

#[test]
fn a_dependency_that_is_not_listed_fails() {
    for section in ["dependencies", "build-dependencies", "target.'cfg(unix)'.dependencies"] {
        let faults = faults_with("util/Cargo.toml", &format!("[{section}]\napp.workspace = true\n"));
        assert_eq!(faults, "the crate util may not depend on app");
    }
    assert_eq!(faults_with("util/Cargo.toml", "[dev-dependencies]\napp.workspace = true\n"), "");
}
