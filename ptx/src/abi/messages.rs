//! The ring that holds what `printf` and `assert` write. `runtime/messages.ptx` is the device's half.
//!
//! A position counts words from the ring's first use, and never wraps. A thread reserves positions for its message, and
//! writes over whatever the ring holds there, so a full ring keeps the newest messages. A message has:
//!
//! - a stamp, which is written last and gives the position and the kind;
//! - a header, with the length in words and a checksum, by which the host knows a message that was partly overwritten;
//! - items: a word with 0 and then the bits, or a word with the length plus one and then the padded text.

use std::sync::atomic::{AtomicU64, Ordering};

/// What the host has taken from the ring.
#[derive(Debug, Default, PartialEq)]
pub struct Messages {
    /// Oldest first.
    pub list: Vec<Message>,
    pub are_some_lost: bool,
}

/// What one thread printed.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// The arguments are those that the format consumes, in order, `*` widths and precisions included.
    Print {
        format: Vec<u8>,
        arguments: Vec<Argument>,
    },
    Assertion(Assertion),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// An `int` in the low 32 bits, or the 64 bits of a `long`, `double` or pointer. A null `%s` is a 0 of this kind.
    Bits(u64),
    /// The text of a `%s`.
    Text(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assertion {
    pub condition: String,
    pub file: String,
    pub function: String,
    pub line: u32,
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

/// A stamp is the position times four plus the kind, with these bits flipped so that no likely item looks like one.
const STAMP_BITS: u64 = 0x5a4c_9d37_e1b6_42c8;
const PRINT: u64 = 1;
/// A header has the length in these low bits. Above them, up to bit 62, is the sum of each item's words times `MIXER`.
const LENGTH_BITS: u32 = 28;
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
const SHORTEST: u64 = 2;

#[derive(Clone, Copy)]
pub(super) struct Ring<'a>(pub &'a [AtomicU64]);

impl Ring<'_> {
    fn capacity(self) -> u64 {
        self.0.len() as u64
    }

    fn word(self, position: u64) -> u64 {
        self.0[(position % self.capacity()) as usize].load(Ordering::Acquire)
    }

    /// The message at a position, unless it is damaged, and the position behind it. `None` if it is not finished.
    fn read(self, position: u64) -> Option<(Option<Message>, u64)> {
        let stamp = Some(self.word(position) ^ STAMP_BITS).filter(|stamp| stamp >> 2 == position)?;
        let header = self.word(position + 1);
        let length = Some(header % (1 << LENGTH_BITS)).filter(|it| (SHORTEST..=self.capacity()).contains(it))?;
        let items: Vec<_> = (position + SHORTEST..position + length).map(|at| self.word(at)).collect();
        Some((decode(stamp & 3, header, &items), position + length))
    }

    /// The messages that follow each other from `start` on, and the position behind them.
    pub fn follow(self, start: u64) -> (Messages, u64) {
        let (mut messages, mut end) = (Messages::default(), start);
        while let Some((message, next)) = self.read(end) {
            messages.are_some_lost |= message.is_none();
            messages.list.extend(message);
            end = next;
        }
        (messages, end)
    }

    /// The same for all messages from `start` on, with any gaps between them.
    pub fn search(self, start: u64) -> (Messages, u64) {
        let position_at = |index| Some((self.word(index) ^ STAMP_BITS) >> 2).filter(|it| it % self.capacity() == index);
        let mut positions: Vec<_> = (0..self.capacity()).filter_map(position_at).filter(|&it| it >= start).collect();
        positions.sort_unstable();
        let (mut messages, mut end) = (Messages::default(), start);
        for position in positions {
            if let Some((Some(message), next)) = self.read(position) {
                messages.list.push(message);
                messages.are_some_lost |= position != end;
                end = next;
            }
        }
        (messages, end)
    }
}

/// `None` if the message is damaged.
fn decode(kind: u64, header: u64, mut words: &[u64]) -> Option<Message> {
    let (mut items, mut sum) = (Vec::new(), 0_u64);
    while let Some((&tag, rest)) = words.split_first() {
        let length = usize::try_from(tag).ok()?.checked_sub(1);
        let (payload, rest) = rest.split_at_checked(length.map_or(1, |length| length.div_ceil(8)))?;
        items.push(match length {
            None => Argument::Bits(payload[0]),
            Some(length) => Argument::Text(payload.iter().flat_map(|word| word.to_le_bytes()).take(length).collect()),
        });
        sum = payload
            .iter()
            .fold(sum, |sum, word| sum.wrapping_add(word.wrapping_mul(MIXER) >> LENGTH_BITS << LENGTH_BITS));
        words = rest;
    }
    if (sum ^ header) << 1 >> (LENGTH_BITS + 1) != 0 {
        return None;
    }
    if kind == PRINT {
        let mut items = items.into_iter();
        let Argument::Text(format) = items.next()? else { return None };
        return Some(Message::Print { format, arguments: items.collect() });
    }
    let text = |index: usize| match items.get(index)? {
        Argument::Text(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
        Argument::Bits(_) => Some(String::new()),
    };
    let number = |index: usize| match items.get(index)? {
        Argument::Bits(bits) => Some(*bits),
        Argument::Text(_) => None,
    };
    // Each axis has the block's index in its low half and the thread's in its high half.
    let axes = [number(4)?, number(5)?, number(6)?];
    Some(Message::Assertion(Assertion {
        condition: text(0)?,
        file: text(1)?,
        function: text(2)?,
        line: number(3)? as u32,
        block: axes.map(|axis| axis as u32),
        thread: axes.map(|axis| (axis >> 32) as u32),
    }))
}
