//! What the parser returns. Names borrow from the text, directives keep no dot, and `at` is a byte offset.

/// A directive at module scope.
#[derive(Debug)]
pub enum Item<'a> {
    Version { at: usize, number: &'a str },
    Target { at: usize, words: Vec<&'a str> },
    AddressSize { at: usize, bits: u64 },
    File { index: u64, name: &'a str },
    Alias { at: usize, alias: &'a str, target: &'a str },
    Pragma(Vec<&'a str>),
    Variables(Declaration<'a>),
    Function(Function<'a>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    Internal,
    Visible,
    Extern,
    Weak,
    Common,
}

#[derive(Debug)]
pub struct Function<'a> {
    pub at: usize,
    pub linkage: Linkage,
    pub is_kernel: bool,
    pub name: &'a str,
    pub signature: Signature<'a>,
    pub directives: Vec<Directive<'a>>,
    pub body: Option<Body>,
}

/// Each declaration has exactly one name.
#[derive(Debug)]
pub struct Signature<'a> {
    pub results: Vec<Declaration<'a>>,
    pub parameters: Vec<Declaration<'a>>,
}

/// `.maxntid 256, 1, 1`
#[derive(Debug)]
pub struct Directive<'a> {
    pub at: usize,
    pub name: &'a str,
    pub values: Vec<u64>,
}

/// The text between a function's braces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Body {
    pub start: usize,
    pub end: usize,
}

/// `.global .align 4 .u32 a = 1, b[2]`
#[derive(Debug)]
pub struct Declaration<'a> {
    pub at: usize,
    pub linkage: Linkage,
    pub space: &'a str,
    pub qualifiers: Vec<Qualifier<'a>>,
    pub names: Vec<Declarator<'a>>,
}

#[derive(Debug)]
pub enum Qualifier<'a> {
    Align(u64),
    /// A type, a vector size, `.ptr` and its space, or what `.attribute` holds.
    Word(&'a str),
}

#[derive(Debug)]
pub struct Declarator<'a> {
    pub at: usize,
    pub name: &'a str,
    /// `%r<12>`
    pub count: Option<u64>,
    /// `None` stands for `[]`.
    pub dimensions: Vec<Option<u64>>,
    /// The elements in order. NVIDIA's assembler pays no heed to inner braces.
    pub initializer: Option<Vec<Element<'a>>>,
}

#[derive(Debug)]
pub enum Element<'a> {
    Number(Number),
    Address(Box<Name<'a>>),
    /// `filter_mode = nearest`, in a texture or sampler reference.
    Field,
    /// A whole list of numbers below 256.
    Bytes(Box<[u8]>),
}

impl Element<'_> {
    /// How many values it gives.
    pub fn count(&self) -> usize {
        if let Self::Bytes(bytes) = self { bytes.len() } else { 1 }
    }
}

#[derive(Debug)]
pub enum Statement<'a> {
    Open,
    Close,
    Label {
        at: usize,
        name: &'a str,
    },
    Variables(Box<Declaration<'a>>),
    Instruction(Instruction<'a>),
    /// `.extern .func`, which inline assembly leaves inside a body.
    Function {
        at: usize,
        name: &'a str,
    },
    /// `.loc`
    Location {
        file: u64,
        line: u64,
        column: u64,
    },
    Pragma(Vec<&'a str>),
    /// Each target is a label, or with a count a range of labels.
    BranchTargets {
        at: usize,
        name: &'a str,
        targets: Vec<(&'a str, Option<u64>)>,
    },
    CallTargets {
        at: usize,
        name: &'a str,
        targets: Vec<&'a str>,
    },
    Prototype {
        at: usize,
        name: &'a str,
        signature: Box<Signature<'a>>,
    },
}

#[derive(Debug)]
pub struct Instruction<'a> {
    pub at: usize,
    pub guard: Option<Guard<'a>>,
    /// The opcode and its modifiers, as written.
    pub mnemonic: &'a str,
    /// Each with its offset in the text.
    pub operands: Vec<(usize, Operand<'a>)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Guard<'a> {
    pub at: usize,
    pub name: &'a str,
    pub negated: bool,
}

#[derive(Debug)]
pub enum Operand<'a> {
    Number(Number),
    Name(Name<'a>),
    /// `_`
    Sink,
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `[a + 4]`, `[texture, {x, y}]`
    Address(Vec<Operand<'a>>),
    /// `(a, b)`
    List(Vec<Operand<'a>>),
    /// `d|p`
    Pair(Box<[Operand<'a>; 2]>),
    /// An expression whose error has been reported.
    Invalid,
}

/// A name and all that an expression can do to one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Name<'a> {
    pub name: &'a str,
    /// The `x` of `%tid.x`, or the `b0` of a video operand.
    pub suffix: Option<&'a str>,
    /// `name + 4`
    pub offset: i64,
    /// `name[4]`
    pub index: Option<i64>,
    /// `name[register + 4]`
    pub index_register: Option<&'a str>,
    /// `!name` or `-name`
    pub prefix: Option<Prefix>,
    /// `0xFF00(name)` takes byte 1 of the address.
    pub byte: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Not,
    Minus,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Signed(i64),
    Unsigned(u64),
    Double(f64),
    /// The bits of a `0f` literal, which keeps its exact value.
    Single(u32),
}

impl Number {
    /// The bits of an integer.
    pub fn integer(self) -> Option<u64> {
        match self {
            Self::Signed(value) => Some(value as u64),
            Self::Unsigned(value) => Some(value),
            Self::Double(_) | Self::Single(_) => None,
        }
    }

    pub fn double(self) -> f64 {
        match self {
            Self::Signed(value) => value as f64,
            Self::Unsigned(value) => value as f64,
            Self::Double(value) => value,
            Self::Single(bits) => f32::from_bits(bits).into(),
        }
    }
}

impl Operand<'_> {
    /// The value of a constant expression, in parentheses or not.
    pub fn number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(*number),
            Self::List(items) if items.len() == 1 => items[0].number(),
            _ => None,
        }
    }
}
