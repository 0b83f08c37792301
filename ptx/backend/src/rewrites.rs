//! Changes to optimised IR, line by line, as LLVM prints it.
//!
//! They come after the optimiser, because it makes new constants and divisions, and would be hindered by them.

use std::collections::HashMap;

/// Gives the lines to put in the place of an instruction, if it is one of those at risk.
pub type Rewrite = fn(&Line) -> Option<String>;

/// `%result = opcode flags type operand...`
pub struct Line<'a> {
    /// Without its `%`.
    result: &'a str,
    opcode: &'a str,
    ty: &'a str,
    /// The line up to the first operand, and from there on.
    head: &'a str,
    tail: &'a str,
    origins: &'a Origins<'a>,
}

/// What is known of the results of a function so far.
type Origins<'a> = HashMap<&'a str, Origin>;

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// A product of floats, or a negation.
    Product,
    /// A place in the frame.
    Frame,
    /// An integer that has no word which is all ones at compile time.
    Varying,
}

const OPCODES: [&str; 7] = ["or", "udiv", "sdiv", "urem", "srem", "fadd", "fsub"];
const CASTS: [&str; 3] = ["fptrunc", "ptrtoint", "addrspacecast"];
const FRAME_POINTER: &str = "ptr addrspace(5)";

pub fn apply(llvm: &str, rewrites: &[Rewrite]) -> String {
    let (mut text, mut origins) = (String::with_capacity(llvm.len()), Origins::new());
    for line in llvm.lines() {
        match line.trim_start().split_once(" = ") {
            Some((result, rest)) => origins.extend(origin(rest, &origins).map(|origin| (result, origin))),
            None if line == "}" => origins.clear(),
            None => {}
        }
        let rewritten = Line::parse(line, &origins).and_then(|line| rewrites.iter().find_map(|rewrite| rewrite(&line)));
        text.extend([rewritten.as_deref().unwrap_or(line), "\n"]);
    }
    text
}

fn origin(instruction: &str, origins: &Origins) -> Option<Origin> {
    let mut words = instruction.split([' ', ',']);
    let (opcode, mut names) = (words.next()?, words.filter(|word| word.starts_with('%')));
    let mut first_has = |origin| origins.get(names.next()?).copied().filter(|own| *own == origin);
    match opcode {
        "fmul" | "fneg" => Some(Origin::Product),
        "alloca" => Some(Origin::Frame),
        "getelementptr" => first_has(Origin::Frame),
        "load" | "zext" | "mul" => Some(Origin::Varying),
        "shl" | "lshr" | "and" | "bitcast" | "extractelement" => first_has(Origin::Varying),
        "or" => names.nth(1).map(|_| Origin::Varying),
        _ => None,
    }
}

impl<'a> Line<'a> {
    fn parse(line: &'a str, origins: &'a Origins<'a>) -> Option<Self> {
        let (result, rest) = line.strip_prefix("  %")?.split_once(" = ")?;
        let (opcode, rest) =
            rest.split_once(' ').filter(|(opcode, _)| OPCODES.contains(opcode) || CASTS.contains(opcode))?;
        let is_flag = |word: &&str| matches!(*word, "exact" | "disjoint" | "contract" | "nnan" | "ninf" | "nsz");
        let rest = rest.get(rest.split(' ').take_while(is_flag).map(|word| word.len() + 1).sum::<usize>()..)?;
        let (ty, tail) = match rest.strip_prefix(FRAME_POINTER) {
            Some(tail) => (FRAME_POINTER, tail.trim_start()),
            None => split_outside_brackets(rest, " "),
        };
        Some(Self { result, opcode, ty, head: &line[..line.len() - tail.len()], tail, origins })
    }

    fn is_from(&self, value: &str, origin: Origin) -> bool {
        self.origins.get(value) == Some(&origin)
    }

    /// The first two. After the one of a cast comes `to`.
    fn operands(&self) -> [&'a str; 2] {
        let (left, rest) = split_outside_brackets(self.tail, if CASTS.contains(&self.opcode) { " to " } else { ", " });
        [left, split_outside_brackets(rest, ", ").0]
    }

    /// The same instruction, with an operand replaced by the result of `hiding`.
    fn with_hidden(&self, index: usize, hiding: &str) -> String {
        let (hidden, operands) = (self.temporary("hidden"), self.operands());
        let (before, rest) = self.tail.split_at(if index == 0 { 0 } else { operands[0].len() + ", ".len() });
        format!("  {hidden} = {hiding}\n{}{before}{hidden}{}", self.head, &rest[operands[index].len()..])
    }

    fn temporary(&self, role: &str) -> String {
        format!("%\"{role}.{}\"", self.result.trim_matches('"'))
    }

    /// The type of each lane.
    fn element(&self) -> &str {
        self.ty.trim_end_matches('>').rsplit(' ').next().unwrap_or(self.ty)
    }

    /// How many lanes the type has, if it is a vector.
    fn lanes(&self) -> Option<u32> {
        self.ty.strip_prefix('<')?.split(' ').next()?.parse().ok()
    }
}

/// A copy of a value in registers of a `class`, which LLVM cannot see through.
fn through_assembly(ty: &str, class: char, value: &str) -> String {
    format!("call {ty} asm \"\", \"={class},0\"({ty} {value}) nounwind willreturn memory(none)")
}

/// The text before the first `separator` outside all brackets, and that after it.
fn split_outside_brackets<'t>(text: &'t str, separator: &str) -> (&'t str, &'t str) {
    let mut depth = 0;
    let found = text.char_indices().find(|&(at, letter)| {
        depth += i32::from("<([".contains(letter)) - i32::from(">)]".contains(letter));
        depth == 0 && text[at..].starts_with(separator)
    });
    found.map_or((text, ""), |(at, _)| (&text[..at], &text[at + separator.len()..]))
}

/// The code generator narrows a division only if it knows the range of both operands. An xor with an unknown zero hides
/// that of one, and keeps a value uniform. Constant divisors of 32 bits become products, and 16 bits fit a float.
pub fn hide_range_of_division(line: &Line) -> Option<String> {
    let divisor = line.operands()[1];
    let index = match line.element() {
        _ if !matches!(line.opcode, "udiv" | "sdiv" | "urem" | "srem") => return None,
        "i32" | "i64" if divisor.starts_with('%') => 1,
        "i64" if !divisor.parse().is_ok_and(u64::is_power_of_two) => 0,
        _ => return None,
    };
    let zero = line.temporary("zero");
    let division = line.with_hidden(index, &format!("xor {} {}, {zero}", line.ty, line.operands()[index]));
    Some(format!("  {zero} = {}\n{division}", through_assembly(line.ty, 's', "zeroinitializer")))
}

/// A sum counts too, since the code generator may find that its other term is negated.
pub fn hide_zero_in_sum(line: &Line) -> Option<String> {
    let is_zero = |word: &str| matches!(word, "0.000000e+00" | "0xH0000" | "zeroinitializer");
    let has_zero = |operand: &&str| operand.split([' ', ',', '>', ')']).any(is_zero);
    let index = line.operands().iter().position(has_zero).filter(|_| matches!(line.opcode, "fadd" | "fsub"))?;
    let lanes = line.lanes().map(|lanes| format!("v{lanes}")).unwrap_or_default();
    let bits = [("half", 16), ("float", 32), ("double", 64)].into_iter().find(|it| it.0 == line.element())?.1;
    let (ty, zero) = (line.ty, line.operands()[index]);
    Some(line.with_hidden(index, &format!("call {ty} @llvm.arithmetic.fence.{lanes}f{bits}({ty} {zero})")))
}

/// Keeps a product of `f32` apart from its conversion to `f16`.
pub fn hide_narrowed_product(line: &Line) -> Option<String> {
    let value = line.operands()[0];
    let is_at_risk = line.opcode == "fptrunc" && line.element() == "float" && line.is_from(value, Origin::Product);
    is_at_risk.then(|| line.with_hidden(0, &through_assembly(line.ty, 'v', value)))
}

/// Keeps a place in the frame from the arithmetic on its address as a number, or as a generic pointer. Empty assembly
/// would leave it in the register of the wide result, so it takes an xor with an unknown zero.
pub fn hide_frame_address(line: &Line) -> Option<String> {
    let pointer = Some(line.operands()[0]).filter(|it| line.ty == FRAME_POINTER && line.is_from(it, Origin::Frame))?;
    let [zero, number, mixed] = ["zero", "number", "mixed"].map(|role| line.temporary(role));
    let steps = [
        format!("  {zero} = {}", through_assembly("i32", 's', "0")),
        format!("  {number} = ptrtoint {FRAME_POINTER} {pointer} to i32"),
        format!("  {mixed} = xor i32 {number}, {zero}"),
        line.with_hidden(0, &format!("inttoptr i32 {mixed} to {FRAME_POINTER}")),
    ];
    Some(steps.join("\n"))
}

/// Keeps the words of a wide `or` from becoming constants after instruction selection. A narrow one, or one with a
/// scalar constant, is folded before that.
pub fn hide_words_of_union(line: &Line) -> Option<String> {
    let (ty, operands) = (line.ty, line.operands());
    let lane_bits = line.element().strip_prefix('i')?.parse::<u32>().ok().filter(|bits| *bits >= 8)?;
    let bits = lane_bits * line.lanes().unwrap_or(1);
    let is_at_risk =
        operands.map(|it| if it.starts_with('%') { !line.is_from(it, Origin::Varying) } else { it.contains("-1") });
    let is_folded = bits <= 32 || line.lanes().is_none() && !operands[1].starts_with('%');
    if line.opcode != "or" || is_folded || !bits.is_multiple_of(32) || is_at_risk == [false; 2] {
        return None;
    }
    let [zero, first, words, zeros] = ["zero", "first", "words", "zeros"].map(|role| line.temporary(role));
    let vector = format!("<{} x i32>", bits / 32);
    let mut text = format!(
        "  {zero} = {}
  {first} = insertelement {vector} poison, i32 {zero}, i32 0
  {words} = shufflevector {vector} {first}, {vector} poison, {vector} zeroinitializer
  {zeros} = bitcast {vector} {words} to {ty}\n",
        through_assembly("i32", 's', "0")
    );
    let [left, right] = [0, 1].map(|index| {
        if !is_at_risk[index] {
            return operands[index].to_owned();
        }
        let hidden = line.temporary(["left", "right"][index]);
        text += &format!("  {hidden} = xor {ty} {}, {zeros}\n", operands[index]);
        hidden
    });
    Some(format!("{text}{}{left}, {right}", line.head))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(lines: &str) -> String {
        apply(
            lines,
            &[hide_range_of_division, hide_zero_in_sum, hide_narrowed_product, hide_frame_address, hide_words_of_union],
        )
    }

    #[test]
    fn a_division_gets_a_hidden_operand_and_keeps_the_rest() {
        let text = rewritten("  %7 = udiv exact i32 %a, %5, !dbg !3");
        assert!(text.contains("%\"hidden.7\" = xor i32 %5, %\"zero.7\""), "{text}");
        assert!(text.ends_with("  %7 = udiv exact i32 %a, %\"hidden.7\", !dbg !3\n"), "{text}");
        assert!(rewritten("  %q = urem i64 %a, 7").ends_with("urem i64 %\"hidden.q\", 7\n"));
        assert!(rewritten("  %q = sdiv <2 x i32> <i32 1, i32 2>, %b").ends_with("<i32 1, i32 2>, %\"hidden.q\"\n"));
    }

    #[test]
    fn a_zero_is_hidden_in_any_lane() {
        assert!(rewritten("  %d = fsub contract float 0.000000e+00, %x").contains("fence.f32(float 0.000000e+00)"));
        assert!(rewritten("  %d = fadd <2 x half> %x, <half 0xH3C00, half 0xH0000>").contains("fence.v2f16("));
    }

    #[test]
    fn only_a_product_is_kept_from_its_conversion() {
        let narrowing = "  %h = fptrunc float %p to half";
        assert!(rewritten(&format!("  %p = fmul float %a, %b\n{narrowing}")).ends_with("%\"hidden.h\" to half\n"));
        assert_eq!(rewritten(narrowing).trim_end(), narrowing);
    }

    #[test]
    fn only_an_address_in_the_frame_is_hidden() {
        let text = rewritten("  %own = alloca i32, addrspace(5)\n  %n = ptrtoint ptr addrspace(5) %own to i64");
        assert!(text.ends_with("  %n = ptrtoint ptr addrspace(5) %\"hidden.n\" to i64\n"), "{text}");
        let shared = "  %g = addrspacecast ptr addrspace(3) %tile to ptr";
        assert_eq!(rewritten(shared).trim_end(), shared);
    }

    #[test]
    fn a_wide_union_hides_the_operands_that_may_have_a_word_of_ones() {
        let start = "  %a = zext i32 %x to i64\n  %b = shl i64 %a, 32\n  %n = xor i64 %a, -1\n";
        assert!(rewritten(&format!("{start}  %u = or i64 %b, %n")).ends_with("  %u = or i64 %b, %\"right.u\"\n"));
        assert!(rewritten("  %u = or <2 x i32> %v, <i32 4, i32 -1>").ends_with("%\"left.u\", %\"right.u\"\n"));
        let safe = format!("{start}  %u = or disjoint i64 %b, %a\n  %v = or i64 %n, 8\n  %w = or i32 %x, %y\n");
        assert_eq!(rewritten(&safe), safe);
    }

    #[test]
    fn what_is_safe_stays() {
        for line in ["  %q = udiv i32 %a, 7", "  %q = udiv i16 %a, %b", "  %d = fsub float -0.000000e+00, %x"] {
            assert_eq!(rewritten(line).trim_end(), line);
        }
    }
}
