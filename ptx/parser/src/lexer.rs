//! Text to tokens. At module scope a function's body, or a debug section's, is one token.

use std::fmt;

use logos::Logos;

use crate::ast::{Body, Linkage, Number};
use crate::{MAX_NESTING, bytes, skip};

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(error = Flaw)]
#[logos(skip r"[ \t\r\n\x0b\x0c\u{feff}]+")]
// Comments, the debug lines of old compilers, and the line marks of C's preprocessor.
#[logos(skip(r"(//|@@DWARF|#[ \t]*(line|[0-9]))[^\r\n]*", allow_greedy = true))]
#[rustfmt::skip]
pub enum Token<'a> {
    #[regex(r"[a-zA-Z][a-zA-Z0-9_$]*|[_$%][a-zA-Z0-9_$]+")]
    Name(&'a str),
    /// A type, a modifier or a minor directive, without its dot.
    #[regex(r"\.[a-zA-Z0-9_]+(::[a-zA-Z0-9_]+)*", |lexer| &lexer.slice()[1..], priority = 1)]
    Word(&'a str),
    #[regex(r"\.(reg|const|global|local|param|shared|tex)", |lexer| &lexer.slice()[1..])]
    Space(&'a str),
    #[token(".visible", |_| Linkage::Visible)]
    #[token(".extern", |_| Linkage::Extern)]
    #[token(".weak", |_| Linkage::Weak)]
    #[token(".common", |_| Linkage::Common)]
    Linkage(Linkage),
    #[regex(r"([0-9]+|0[xX][0-9a-fA-F]+|0[bB][01]+)U?", |lexer| integer(lexer.slice()))]
    #[token("WARP_SZ", |_| Number::Signed(32))]
    Integer(Number),
    #[regex(r"([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+", |lexer| lexer.slice().parse().ok().map(Number::Double))]
    #[regex(r"0[fF][0-9a-fA-F]{8}", |lexer| u32::from_str_radix(&lexer.slice()[2..], 16).ok().map(Number::Single))]
    #[regex(r"0[dD][0-9a-fA-F]{16}", |lexer| u64::from_str_radix(&lexer.slice()[2..], 16).ok().map(|bits| Number::Double(f64::from_bits(bits))))]
    Float(Number),
    #[regex(r#""[^"\n]*""#, |lexer| lexer.slice().trim_matches('"'))]
    Text(&'a str),
    #[token("/*", block_comment)]
    Comment,
    Body(Body),
    /// What is between the braces.
    ByteList(&'a str),
    Invalid(Flaw),

    #[token(".version")] Version,
    #[token(".target")] Target,
    #[token(".address_size")] AddressSize,
    #[token(".file")] File,
    #[token(".loc")] Loc,
    #[token(".section")] Section,
    #[token(".pragma")] Pragma,
    #[token(".alias")] Alias,
    #[token(".entry")] Entry,
    #[token(".func")] Func,
    #[token(".align")] Align,
    #[token(".attribute")] Attribute,
    #[token(".unified")] Unified,
    #[token(".branchtargets")] BranchTargets,
    #[token(".calltargets")] CallTargets,
    #[token(".callprototype")] CallPrototype,

    #[token("(")] OpenParen,    #[token(")")] CloseParen,
    #[token("[")] OpenBracket,  #[token("]")] CloseBracket,
    #[token("{")] OpenBrace,    #[token("}")] CloseBrace,
    #[token(",")] Comma,        #[token(";")] Semicolon,
    #[token(":")] Colon,        #[token("?")] Question,
    #[token("@")] At,           #[token("_")] Underscore,
    #[token("=")] Assign,       #[token("!")] Bang,
    #[token("~")] Tilde,        #[token("%")] Percent,
    #[token("+")] Plus,         #[token("-")] Minus,
    #[token("*")] Star,         #[token("/")] Slash,
    #[token("<<")] ShiftLeft,   #[token(">>")] ShiftRight,
    #[token("<")] Less,         #[token(">")] Greater,
    #[token("<=")] LessEqual,   #[token(">=")] GreaterEqual,
    #[token("==")] Equal,       #[token("!=")] NotEqual,
    #[token("&")] And,          #[token("&&")] AndAnd,
    #[token("|")] Or,           #[token("||")] OrOr,
    #[token("^")] Xor,
}

/// Why some text is no token.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Flaw {
    #[default]
    Character,
    Integer,
    OpenComment,
    OpenBrace,
    TooDeep,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Character => f.write_str("this character has no meaning in PTX"),
            Self::Integer => f.write_str("this is not an integer of at most 64 bits"),
            Self::OpenComment => f.write_str("this comment is never closed"),
            Self::OpenBrace => f.write_str("this `{` is never closed"),
            Self::TooDeep => write!(f, "brackets nest deeper than the limit of {MAX_NESTING}"),
        }
    }
}

/// A literal is signed unless it has a `U` or is too large to be.
fn integer(text: &str) -> Result<Number, Flaw> {
    let digits = text.trim_end_matches('U');
    let value = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => u64::from_str_radix(&digits[2..], 2),
        [b'0', ..] => u64::from_str_radix(digits, 8),
        _ => digits.parse(),
    };
    let value = value.map_err(|_| Flaw::Integer)?;
    Ok(match i64::try_from(value) {
        Ok(signed) if digits.len() == text.len() => Number::Signed(signed),
        _ => Number::Unsigned(value),
    })
}

fn block_comment<'a>(lexer: &mut logos::Lexer<'a, Token<'a>>) -> Result<logos::Skip, Flaw> {
    let length = skip::comment_length(lexer.remainder().as_bytes());
    lexer.bump(length.unwrap_or(lexer.remainder().len()));
    length.map(|_| logos::Skip).ok_or(Flaw::OpenComment)
}

pub struct Lexer<'a> {
    tokens: logos::Lexer<'a, Token<'a>>,
    at_module_scope: bool,
    /// Between `=` and `;`, where a `{` opens a list and not a body.
    in_initializer: bool,
    depth: usize,
    last: Option<Token<'a>>,
}

impl<'a> Lexer<'a> {
    /// The text ends at its first NUL, as a C string does.
    pub fn module(text: &'a str) -> Self {
        let end = memchr::memchr(0, text.as_bytes()).unwrap_or(text.len());
        Self { at_module_scope: true, ..Self::body(text, Body { start: 0, end }) }
    }

    pub fn body(text: &'a str, body: Body) -> Self {
        let mut tokens = Token::lexer(&text[..body.end]);
        tokens.bump(body.start);
        Self { tokens, at_module_scope: false, in_initializer: false, depth: 0, last: None }
    }

    /// Passes the rest of the statement that the last token belongs to. Returns whether it is worth reading on.
    pub fn skip_statement(&mut self) -> bool {
        loop {
            match self.last {
                Some(Token::Semicolon | Token::Body(_)) => return true,
                Some(Token::Invalid(Flaw::TooDeep)) | None => return false,
                Some(_) => self.next(),
            };
        }
    }

    fn skip_body(&mut self) -> Token<'a> {
        let start = self.tokens.span().end;
        let length = skip::body_length(self.tokens.remainder().as_bytes());
        self.tokens.bump(length.map_or(self.tokens.remainder().len(), |length| length + 1));
        length.map_or(Token::Invalid(Flaw::OpenBrace), |length| Token::Body(Body { start, end: start + length }))
    }

    fn track(&mut self, token: Token<'a>) -> Token<'a> {
        match token {
            Token::OpenBrace if self.at_module_scope && !self.in_initializer => {
                return self.skip_body();
            }
            Token::OpenBrace
                if self.in_initializer
                    && let rest = self.tokens.remainder()
                    && let Some(length) = bytes::list_length(rest.as_bytes()) =>
            {
                self.tokens.bump(length + 1);
                return Token::ByteList(&rest[..length]);
            }
            Token::OpenBrace | Token::OpenBracket | Token::OpenParen => self.depth += 1,
            Token::CloseBrace | Token::CloseBracket | Token::CloseParen => self.depth = self.depth.saturating_sub(1),
            Token::Assign => self.in_initializer = true,
            Token::Semicolon => self.in_initializer = false,
            _ => {}
        }
        if self.depth > MAX_NESTING { Token::Invalid(Flaw::TooDeep) } else { token }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = (usize, Token<'a>, usize);

    fn next(&mut self) -> Option<Self::Item> {
        self.last = self.tokens.next().map(|token| self.track(token.unwrap_or_else(Token::Invalid)));
        self.last.map(|token| (self.tokens.span().start, token, self.tokens.span().end))
    }
}
