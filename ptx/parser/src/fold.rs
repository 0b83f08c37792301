//! Evaluates constant expressions as they are parsed, by the rules of the manual's section on them.

use crate::ast::{Element, Name, Number, Operand, Prefix};
use crate::lexer::Token;
use crate::{MAX_ERRORS, SyntaxError};

type Folded<'a> = Result<Operand<'a>, &'static str>;

const NOT_CONSTANT: &str = "this operator needs constants";
const NOT_INTEGER: &str = "this needs a constant integer";

/// The result, or [`Operand::Invalid`] with the error noted.
pub fn report<'a>(errors: &mut Vec<SyntaxError>, at: usize, result: Folded<'a>) -> Operand<'a> {
    result.unwrap_or_else(|message| {
        if errors.len() < MAX_ERRORS {
            errors.push(SyntaxError { at, message: message.to_owned() });
        }
        Operand::Invalid
    })
}

fn integer(operand: &Operand) -> Result<u64, &'static str> {
    operand.number().and_then(Number::integer).ok_or(NOT_INTEGER)
}

fn truth<'a>(value: bool) -> Folded<'a> {
    Ok(Operand::Number(Number::Signed(value.into())))
}

/// An array dimension or the like. It is 1 after an error.
pub fn count(errors: &mut Vec<SyntaxError>, at: usize, operand: &Operand) -> u64 {
    integer(operand).unwrap_or_else(|message| {
        report(errors, at, Err(message));
        1
    })
}

pub fn element<'a>(errors: &mut Vec<SyntaxError>, at: usize, operand: Operand<'a>) -> Element<'a> {
    match (operand.number(), operand) {
        (Some(number), _) => return Element::Number(number),
        (_, Operand::Name(name)) if name.prefix.is_none() && name.suffix.or(name.index_register).is_none() => {
            return Element::Address(Box::new(name));
        }
        (_, Operand::Invalid) => {}
        _ => drop(report(errors, at, Err("an initial value is a constant or an address"))),
    }
    Element::Number(Number::Signed(0))
}

pub fn unary<'a>(operator: Token, operand: Operand<'a>) -> Folded<'a> {
    let Some(number) = operand.number() else {
        let prefix = match operator {
            Token::Bang => Prefix::Not,
            Token::Minus => Prefix::Minus,
            _ => return Err(NOT_CONSTANT),
        };
        return match operand {
            Operand::Name(name) if name.prefix.is_none() => Ok(Operand::Name(Name { prefix: Some(prefix), ..name })),
            Operand::Invalid => Ok(operand),
            _ => Err(NOT_CONSTANT),
        };
    };
    Ok(Operand::Number(match (operator, number) {
        (Token::Minus, Number::Signed(value)) => Number::Signed(value.wrapping_neg()),
        (Token::Minus, Number::Unsigned(value)) => Number::Unsigned(value.wrapping_neg()),
        (Token::Minus, Number::Double(value)) => Number::Double(-value),
        (Token::Minus, Number::Single(bits)) => Number::Single(bits ^ 1 << 31),
        (Token::Bang, _) => return truth(integer(&operand)? == 0),
        (Token::Tilde, _) => Number::Unsigned(!integer(&operand)?),
        _ => number,
    }))
}

pub fn cast<'a>(to: &str, operand: &Operand) -> Folded<'a> {
    match to {
        "s64" => Ok(Operand::Number(Number::Signed(integer(operand)? as i64))),
        "u64" => Ok(Operand::Number(Number::Unsigned(integer(operand)?))),
        _ => Err("the only casts are (.s64) and (.u64)"),
    }
}

pub fn choose<'a>(condition: &Operand, yes: &Operand, no: &Operand) -> Folded<'a> {
    let chosen = if integer(condition)? != 0 { yes } else { no };
    chosen.number().map(Operand::Number).ok_or(NOT_CONSTANT)
}

pub fn binary<'a>(left: Operand<'a>, operator: Token, right: Operand<'a>) -> Folded<'a> {
    let displaced = |name: Name<'a>, by: i64| Ok(Operand::Name(Name { offset: name.offset.wrapping_add(by), ..name }));
    match (left.number(), right.number(), left, operator, right) {
        (Some(a), Some(b), ..) => match (a.integer(), b.integer()) {
            (Some(x), Some(y)) => integers(x, operator, y, [a, b].map(|n| matches!(n, Number::Signed(_)))),
            _ => doubles(a.double(), operator, b.double()),
        },
        (.., Operand::Invalid, _, _) | (.., Operand::Invalid) => Ok(Operand::Invalid),
        (_, Some(_), Operand::Name(name), Token::Plus, by) | (Some(_), _, by, Token::Plus, Operand::Name(name)) => {
            displaced(name, integer(&by)? as i64)
        }
        (_, Some(_), Operand::Name(name), Token::Minus, by) => displaced(name, integer(&by)?.wrapping_neg() as i64),
        (
            ..,
            left @ (Operand::Name(_) | Operand::Sink | Operand::Vector(_)),
            Token::Or,
            right @ (Operand::Name(_) | Operand::Sink),
        ) => Ok(Operand::Pair(Box::new([left, right]))),
        _ => Err(NOT_CONSTANT),
    }
}

fn integers<'a>(a: u64, operator: Token, b: u64, is_signed: [bool; 2]) -> Folded<'a> {
    let both_signed = is_signed == [true, true];
    let order = if both_signed { (a as i64).cmp(&(b as i64)) } else { a.cmp(&b) };
    let (bits, signed) = match operator {
        Token::Slash | Token::Percent if b == 0 => return Err("this divides by zero"),
        Token::Slash if both_signed => ((a as i64).wrapping_div(b as i64) as u64, true),
        Token::Slash => (a / b, false),
        Token::Percent => (a % b, true),
        Token::Star => (a.wrapping_mul(b), both_signed),
        Token::Plus => (a.wrapping_add(b), both_signed),
        Token::Minus => (a.wrapping_sub(b), both_signed),
        Token::ShiftLeft => (a.wrapping_shl(b as u32), is_signed[0]),
        Token::ShiftRight if is_signed[0] => ((a as i64).wrapping_shr(b as u32) as u64, true),
        Token::ShiftRight => (a.wrapping_shr(b as u32), false),
        Token::And => (a & b, both_signed),
        Token::Or => (a | b, both_signed),
        Token::Xor => (a ^ b, both_signed),
        Token::AndAnd => return truth(a != 0 && b != 0),
        Token::OrOr => return truth(a != 0 || b != 0),
        _ => return compare(operator, Some(order)),
    };
    Ok(Operand::Number(if signed { Number::Signed(bits as i64) } else { Number::Unsigned(bits) }))
}

fn doubles<'a>(a: f64, operator: Token, b: f64) -> Folded<'a> {
    Ok(Operand::Number(Number::Double(match operator {
        Token::Star => a * b,
        Token::Slash => a / b,
        Token::Plus => a + b,
        Token::Minus => a - b,
        _ => return compare(operator, a.partial_cmp(&b)),
    })))
}

fn compare<'a>(operator: Token, order: Option<std::cmp::Ordering>) -> Folded<'a> {
    truth(match operator {
        Token::Less => order.is_some_and(|order| order.is_lt()),
        Token::LessEqual => order.is_some_and(|order| order.is_le()),
        Token::Greater => order.is_some_and(|order| order.is_gt()),
        Token::GreaterEqual => order.is_some_and(|order| order.is_ge()),
        Token::Equal => order.is_some_and(|order| order.is_eq()),
        Token::NotEqual => !order.is_some_and(|order| order.is_eq()),
        _ => return Err(NOT_INTEGER),
    })
}

/// `name[index]`
pub fn indexed<'a>(name: &'a str, index: &Operand<'a>) -> Folded<'a> {
    let (index_register, index) = match *index {
        Operand::Name(Name { name, offset, suffix: None, index: None, prefix: None, byte: None, .. }) => {
            (Some(name), offset)
        }
        _ => (None, integer(index)? as i64),
    };
    Ok(Operand::Name(Name { name, index: Some(index), index_register, ..Name::default() }))
}

/// `generic(name)`. A `.global` or `.const` address is its own generic address, so nothing need be noted.
pub fn generic<'a>(function: &str, argument: Operand<'a>) -> Folded<'a> {
    match argument {
        Operand::Name(_) if function == "generic" => Ok(argument),
        _ => Err("the only function in an expression is generic(variable)"),
    }
}

/// `0xFF00(value)`
pub fn mask<'a>(mask: u64, argument: Operand<'a>) -> Folded<'a> {
    let byte = (0..8u8).find(|byte| mask == 0xFF << (8 * byte)).ok_or("a mask selects one byte, as 0xFF00 does")?;
    match argument {
        Operand::Name(name) => Ok(Operand::Name(Name { byte: Some(byte), ..name })),
        _ => Ok(Operand::Number(Number::Unsigned(integer(&argument)? >> (8 * byte) & 0xFF))),
    }
}
