//! The syntax of PTX. It knows `opcode modifier* operands` and nothing of any one instruction.
//!
//! [`parse_module`] skips function bodies, which [`parse_body`] reads when they are wanted. Both return what they could
//! read together with all the errors. Constant expressions are folded, and no tree is deeper than [`MAX_NESTING`].

#![forbid(unsafe_code)]

pub mod ast;
mod bytes;
mod fold;
mod lexer;
mod skip;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unused_qualifications)]
    grammar
);

use lalrpop_util::ParseError;

use ast::{Body, Element, Item, Statement};
use lexer::{Lexer, Token};
pub use skip::may_declare_globals;

/// How deep brackets of all kinds may nest.
pub const MAX_NESTING: usize = 1000;
/// Reading stops after this many errors.
pub const MAX_ERRORS: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxError {
    /// A byte offset in the text.
    pub at: usize,
    pub message: String,
}

/// What could be read, and what could not.
#[derive(Debug)]
pub struct Parsed<T> {
    pub items: Vec<T>,
    pub errors: Vec<SyntaxError>,
}

/// Whether the text starts as PTX must, with `.version`.
pub fn starts_as_ptx(text: &str) -> bool {
    matches!(Lexer::module(text).next(), Some((_, Token::Version, _)))
}

pub fn parse_module(text: &str) -> Parsed<Item<'_>> {
    let parser = grammar::ModuleParser::new();
    let output = parse_all(text, Lexer::module(text), |output, tokens| parser.parse(text, output, tokens));
    Parsed { items: output.items, errors: output.errors }
}

pub fn parse_body(text: &str, body: Body) -> Parsed<Statement<'_>> {
    let parser = grammar::StatementsParser::new();
    let output = parse_all(text, Lexer::body(text, body), |output, tokens| parser.parse(text, output, tokens));
    Parsed { items: output.statements, errors: output.errors }
}

/// The names that a body uses as values: all but the opcodes, and but the operands of `call`.
pub fn names_outside_calls(text: &str, body: Body) -> impl Iterator<Item = &str> {
    let mut in_call = false;
    Lexer::body(text, body).filter_map(move |(_, token, _)| {
        match token {
            Token::Name("call") => in_call = true,
            Token::Semicolon => in_call = false,
            Token::Name(name) if !in_call => return Some(name),
            _ => {}
        }
        None
    })
}

type Failure<'a> = ParseError<usize, Token<'a>, std::convert::Infallible>;

/// Where the grammar's actions put what they read.
#[derive(Default)]
struct Output<'a> {
    items: Vec<Item<'a>>,
    statements: Vec<Statement<'a>>,
    /// The initialiser that is being read.
    elements: Vec<Element<'a>>,
    errors: Vec<SyntaxError>,
}

/// Runs a parser to the end of the tokens, starting it again after each statement that it rejects.
fn parse_all<'a>(
    text: &'a str,
    mut lexer: Lexer<'a>,
    parse: impl Fn(&mut Output<'a>, &mut Lexer<'a>) -> Result<(), Failure<'a>>,
) -> Output<'a> {
    let mut output = Output::default();
    while let Err(failure) = parse(&mut output, &mut lexer) {
        output.errors.push(describe(text, failure));
        output.elements.clear();
        if output.errors.len() >= MAX_ERRORS || !lexer.skip_statement() {
            break;
        }
    }
    output
}

fn describe(text: &str, failure: Failure) -> SyntaxError {
    let hint = |expected: &[String]| {
        if expected.len() <= 3 {
            format!("; expected {}", expected.join(" or ").replace('"', "`"))
        } else if expected.iter().any(|token| token == "\";\"") {
            "; is a `;` or `,` missing before it?".to_owned()
        } else {
            String::new()
        }
    };
    let (at, message) = match failure {
        ParseError::UnrecognizedToken { token: (at, Token::Invalid(flaw), _), .. } => (at, flaw.to_string()),
        ParseError::UnrecognizedToken { token: (at, _, end), expected } => {
            let shown: String = text[at..end].chars().take_while(|c| !c.is_control()).take(40).collect();
            (at, format!("unexpected `{shown}`{}", hint(&expected)))
        }
        ParseError::UnrecognizedEof { location, expected } => {
            (location, format!("the statement is unfinished{}", hint(&expected)))
        }
        ParseError::ExtraToken { token: (at, ..) } | ParseError::InvalidToken { location: at } => {
            (at, "unexpected text".to_owned())
        }
    };
    SyntaxError { at, message }
}
