//! Changes to the loops of optimised IR, as LLVM prints it.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{DfsPostOrder, Walker};

use crate::phis::{Phi, derived};

/// It becomes no instruction, but a block that has it is not dropped as empty.
const PIN: &str = "  call void @llvm.sideeffect()\n";
/// It is empty, but the code generator takes any assembly for something that must not run without lanes.
const HOLD: &str = "  call void asm sideeffect \"\", \"\"() nounwind memory(inaccessiblemem: readwrite)\n";
const TARGET: &str = "label %";

struct Block<'a> {
    name: &'a str,
    /// Up to the instruction that ends it.
    body: &'a str,
    /// That instruction, and after the last block the function's end.
    end: &'a str,
}

impl<'a> Block<'a> {
    fn parse(text: &'a str) -> Self {
        let goes_on = |line: &&str| !line.starts_with("  br ") && !line.starts_with("  switch ");
        let (body, end) = text.split_at(text.split_inclusive('\n').take_while(goes_on).map(str::len).sum());
        let name = if body.starts_with(' ') { "" } else { body.split_once(':').map_or("", |(name, _)| name) };
        Self { name, body, end }
    }

    fn targets(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.end.split(TARGET).skip(1).map(first_word)
    }
}

fn first_word(text: &str) -> &str {
    text.split([',', ' ', '\n']).next().unwrap_or_default()
}

fn for_each_function(llvm: &str, write_blocks: fn(&mut String, &[Block])) -> String {
    let mut text = String::with_capacity(llvm.len());
    for function in llvm.split_inclusive("\n}\n") {
        let (head, blocks) = function.split_at(function.rfind(" {\n").map_or(function.len(), |at| at + 3));
        text += head;
        // LLVM prints an empty line after each block.
        write_blocks(&mut text, &blocks.split_inclusive("\n\n").map(Block::parse).collect::<Vec<_>>());
    }
    text
}

/// As the names of the block that each leaves, and of the one that it enters.
fn back_edges<'a>(blocks: &[Block<'a>]) -> Vec<(&'a str, &'a str)> {
    let edges = || blocks.iter().flat_map(|block| block.targets().map(|target| (block.name, target)));
    let graph: DiGraphMap<_, ()> = edges().collect();
    let order = blocks.first().into_iter().flat_map(|entry| DfsPostOrder::new(&graph, entry.name).iter(&graph));
    let finished: HashMap<_, _> = order.zip(0_usize..).collect();
    edges().filter(|(from, to)| finished.get(from).is_some_and(|from| *from <= finished[to])).collect()
}

/// Keeps the branch that leaves each loop, which may lie just before the loop's header.
pub fn hold_exits(llvm: &str) -> String {
    for_each_function(llvm, |text, blocks| {
        let headers: HashSet<_> = back_edges(blocks).into_iter().map(|(_, to)| to).collect();
        for block in blocks {
            text.extend([block.body, if headers.contains(block.name) { HOLD } else { "" }, block.end]);
        }
    })
}

/// Gives each loop one back edge that lasts.
///
/// The pass that structures branches can make nested loops of two edges back to one block. Later passes see one loop there,
/// and so do not keep the predicates of the lanes that have left the inner one.
pub fn unite_back_edges(llvm: &str) -> String {
    for_each_function(llvm, write_with_latches)
}

fn write_with_latches(text: &mut String, blocks: &[Block]) {
    let back_edges = back_edges(blocks);
    // A switch becomes branches, of which several may go where one of its edges went.
    let switches: HashSet<_> = blocks.iter().filter(|it| it.end.starts_with("  switch ")).map(|it| it.name).collect();
    let mut headers = HashSet::new();
    let shared: HashSet<_> =
        back_edges.iter().filter(|(from, to)| !headers.insert(*to) || switches.contains(from)).map(|it| it.1).collect();
    let (moved, kept): (HashSet<_>, HashSet<_>) = back_edges.into_iter().partition(|(_, to)| shared.contains(to));
    for block in blocks {
        if shared.contains(block.name) {
            write_latch_and_header(text, block, |from| moved.contains(&(from, block.name)));
        } else {
            *text += block.body;
        }
        if block.end.starts_with("  br label ") && block.targets().any(|to| kept.contains(&(block.name, to))) {
            *text += PIN;
        }
        let mut parts = block.end.split(TARGET);
        text.extend(parts.next());
        for part in parts {
            let to = first_word(part);
            let name = if moved.contains(&(block.name, to)) { &derived("latch", to) } else { to };
            text.extend([TARGET, name, &part[to.len()..]]);
        }
    }
}

/// The new block takes over what the header's phis got from the back edges.
fn write_latch_and_header(text: &mut String, header: &Block, goes_back: impl Fn(&str) -> bool) {
    let (latch, mut body) = (derived("latch", header.name), String::new());
    _ = writeln!(text, "{latch}:");
    for line in header.body.lines() {
        let Some(phi) = Phi::parse(line) else {
            body.extend([line, "\n"]);
            continue;
        };
        let (back, mut entering): (Vec<_>, Vec<_>) = phi.edges().partition(|(_, from)| goes_back(from));
        let joined = format!("%{}", derived("latch", &phi.result[1..]));
        entering.push((&joined, &latch));
        *text += &phi.print(&joined, back);
        body += &phi.print(phi.result, entering);
    }
    _ = write!(text, "{PIN}  br label %{}\n\n{body}", header.name);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(blocks: &str) -> String {
        format!("%t = type {{ i32 }}\n\ndefine void @f(i1 %c) {{\n{blocks}\nend:\n  ret void\n}}\n\n!0 = !{{}}\n")
    }

    #[test]
    fn edges_back_to_one_block_meet_in_a_latch_with_their_values() {
        let before = "  br label %h

h:   ; preds = %1, %h, %0
  %p = phi <2 x i8> [ <i8 1, i8 2>, %h ], [ poison, %0 ], [ %p, %1 ], !dbg !0
  br i1 %c, label %h, label %1

1:
  br i1 %c, label %end, label %h, !llvm.loop !0
";
        let after = r#"  br label %h

"latch.h":
  %"latch.p" = phi <2 x i8> [ <i8 1, i8 2>, %h ], [ %p, %1 ], !dbg !0
  call void @llvm.sideeffect()
  br label %h

h:   ; preds = %1, %h, %0
  %p = phi <2 x i8> [ poison, %0 ], [ %"latch.p", %"latch.h" ], !dbg !0
  br i1 %c, label %"latch.h", label %1

1:
  br i1 %c, label %end, label %"latch.h", !llvm.loop !0
"#;
        assert_eq!(unite_back_edges(&function(before)), function(after));
    }

    #[test]
    fn only_headers_hold_exits() {
        let nest = |hold| {
            function(&format!("a:\n  br label %h\n\nh:\n{hold}  br label %l\n\nl:\n  br i1 %c, label %h, label %end\n"))
        };
        assert_eq!(hold_exits(&nest("")), nest(HOLD));
    }

    #[test]
    fn a_switch_is_no_latch() {
        let switch = |to| format!("h:\n  switch i8 0, label %{to} [\n    i8 1, label %end\n  ]\n");
        let before = format!("a:\n  br label %h\n\n{}", switch("h"));
        let after = format!("a:\n  br label %h\n\n\"latch.h\":\n{PIN}  br label %h\n\n{}", switch("\"latch.h\""));
        assert_eq!(unite_back_edges(&function(&before)), function(&after));
    }

    #[test]
    fn the_only_latch_is_pinned_unless_it_decides() {
        let loops = |pin| {
            function(&format!(
                "a:\n  br label %g\n\nl:\n{pin}  br label %h\n\ng:\n  br i1 %c, label %g, label %h\n\n\
                h:\n  br i1 %c, label %l, label %end\n"
            ))
        };
        assert_eq!(unite_back_edges(&loops("")), loops(PIN));
    }
}
