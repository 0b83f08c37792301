//! Numbered metadata: line tables, and the marks on loops.
//!
//! Each instruction is at its PTX line. Where the PTX has `.loc`, that location is inlined at the source line. The
//! runtime's routines have no lines, so once inlined they count as the instruction that called them.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::front::Linked;
use crate::ir::{Function, Position, UnitId};

/// The numbered nodes of the module.
#[derive(Default)]
pub struct Metadata {
    nodes: RefCell<Vec<String>>,
    numbers: RefCell<FxHashMap<String, u32>>,
}

impl Metadata {
    /// The number of a node. Equal text gives the same node.
    fn node(&self, text: String) -> u32 {
        *self.numbers.borrow_mut().entry(text).or_insert_with_key(|text| self.add(|_| text.clone()))
    }

    /// A new node, whose text may name its own number.
    fn add(&self, text: impl FnOnce(u32) -> String) -> u32 {
        let number = self.nodes.borrow().len() as u32;
        self.nodes.borrow_mut().push(text(number));
        number
    }

    /// The mark of one loop that is not to be unrolled.
    pub fn rolled_loop(&self) -> u32 {
        self.add(|own| format!("distinct !{{!{own}, !{{!\"llvm.loop.unroll.disable\"}}}}"))
    }

    pub fn text(&self) -> String {
        self.nodes.borrow().iter().enumerate().map(|(number, node)| format!("!{number} = {node}\n")).collect()
    }
}

pub struct LineTables<'t> {
    linked: &'t Linked<'t>,
    metadata: &'t Metadata,
    compile_unit: u32,
}

/// Text as the inside of an LLVM string.
fn escaped(text: &str) -> String {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
    text.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:02X}") })
        .collect()
}

impl<'t> LineTables<'t> {
    pub fn new(linked: &'t Linked<'t>, metadata: &'t Metadata, unit: UnitId) -> Self {
        let mut tables = Self { linked, metadata, compile_unit: 0 };
        let file = tables.unit_file(unit);
        tables.compile_unit =
            metadata.node(format!("distinct !DICompileUnit(language: DW_LANG_C99, file: !{file}, isOptimized: true, emissionKind: LineTablesOnly)"));
        tables
    }

    fn file(&self, name: &str) -> u32 {
        self.metadata.node(format!("!DIFile(filename: \"{}\", directory: \"\")", escaped(name)))
    }

    fn unit_file(&self, unit: UnitId) -> u32 {
        self.file(self.linked.sources[unit].unit.name)
    }

    fn subprogram_text(&self, name: &str, file: u32, line: u32) -> String {
        format!(
            "distinct !DISubprogram(name: \"{name}\", file: !{file}, line: {line}, type: !DISubroutineType(types: !{{}}), \
             spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !{})",
            self.compile_unit
        )
    }

    pub fn subprogram(&self, function: &Function) -> Option<u32> {
        let Position { unit, at, .. } = function.position;
        let source = &self.linked.sources[unit];
        (!source.is_runtime).then(|| {
            let text = self.subprogram_text(&function.name, self.unit_file(unit), source.line(at as usize).0);
            self.metadata.add(|_| text)
        })
    }

    pub fn location(&self, subprogram: u32, position: Position) -> u32 {
        let source = &self.linked.sources[position.unit];
        let (line, _) = source.line(position.at as usize);
        let in_file = |file: u32| {
            self.metadata.node(format!("!DILexicalBlockFile(scope: !{subprogram}, file: !{file}, discriminator: 0)"))
        };
        let ptx_file = self.unit_file(position.unit);
        let Some((origin, name)) =
            position.source.and_then(|origin| Some((origin, source.files.get(&origin.file.into())?)))
        else {
            return self.metadata.node(format!("!DILocation(line: {line}, scope: !{})", in_file(ptx_file)));
        };
        let outer = format!(
            "!DILocation(line: {}, column: {}, scope: !{})",
            origin.line,
            origin.column,
            in_file(self.file(name))
        );
        let (outer, ptx) = (self.metadata.node(outer), self.metadata.node(self.subprogram_text("ptx", ptx_file, 0)));
        self.metadata.node(format!("!DILocation(line: {line}, scope: !{ptx}, inlinedAt: !{outer})"))
    }

    /// The named metadata that makes LLVM keep the tables.
    pub fn text(&self) -> String {
        let flags = [("Debug Info Version", 3), ("Dwarf Version", 5)];
        let [first, second] =
            flags.map(|(name, value)| self.metadata.node(format!("!{{i32 2, !\"{name}\", i32 {value}}}")));
        format!("!llvm.dbg.cu = !{{!{}}}\n!llvm.module.flags = !{{!{first}, !{second}}}\n", self.compile_unit)
    }
}
