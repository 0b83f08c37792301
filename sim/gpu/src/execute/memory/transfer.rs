//! Moves data between rows and host memory that has been checked.
//!
//! Other threads may touch global memory at the same time, as other waves do on hardware. So
//! accesses are volatile, and one of up to 8 bytes is never split.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use isa::bits::{join, split};
use isa::meaning::memory::{Action, Atomic, AtomicInputs, Data, Part};
use isa::registers::{LANES, Registers, Row, set_bits};

use super::{Addresses, Request};
use crate::Space;

/// # Safety
/// For each of `lanes`, its pointer is valid for the request, and aligned if that is an atomic.
#[inline(always)]
pub unsafe fn transfer(registers: &mut Registers, request: &Request, space: Space, pointers: &Addresses, lanes: u32) {
    // SAFETY: the caller's contract.
    unsafe {
        match request.action {
            _ if lanes == 0 => {}
            Action::Load(data) => load(&mut registers.rows[request.loaded..], data, pointers, lanes),
            Action::Store(data) => store(&registers.rows[request.data[0]..], data, pointers, lanes),
            Action::Atomic(atomic) => update(registers, request, atomic, space, pointers, lanes),
            _ => {}
        }
    }
}

/// Lets a volatile access be unaligned.
#[repr(C, packed)]
#[derive(Clone, Copy)]
struct Unaligned<T>(T);

#[inline(always)]
pub unsafe fn read<T: Copy>(pointer: u64) -> T {
    // SAFETY: the caller passes a checked pointer.
    unsafe { (pointer as *const Unaligned<T>).read_volatile().0 }
}

#[inline(always)]
pub unsafe fn write<T>(pointer: u64, value: T) {
    // SAFETY: the caller passes a checked pointer.
    unsafe { (pointer as *mut Unaligned<T>).write_volatile(Unaligned(value)) }
}

#[inline(always)]
unsafe fn load(rows: &mut [Row], data: Data, pointers: &Addresses, lanes: u32) {
    // SAFETY: each arm reads `data.bytes` from the pointers of `lanes`.
    unsafe {
        match (data.bytes, data.is_signed) {
            (1, false) => load_lanes(rows, pointers, lanes, |at| [read::<u8>(at).into()]),
            (1, true) => load_lanes(rows, pointers, lanes, |at| [read::<i8>(at) as u32]),
            (2, false) => load_lanes(rows, pointers, lanes, |at| [read::<u16>(at).into()]),
            (2, true) => load_lanes(rows, pointers, lanes, |at| [read::<i16>(at) as u32]),
            (4, _) => load_lanes(rows, pointers, lanes, |at| [read::<u32>(at)]),
            (8, _) => load_lanes(rows, pointers, lanes, |at| split(read(at))),
            (12, _) => load_lanes(rows, pointers, lanes, |at| [read(at), read(at + 4), read(at + 8)]),
            _ => load_lanes(rows, pointers, lanes, |at| {
                let ([a, b], [c, d]) = (split(read(at)), split(read(at + 8)));
                [a, b, c, d]
            }),
        }
    }
}

/// Leaves the other lanes of `rows` alone.
#[inline(always)]
fn load_lanes<const WORDS: usize>(
    rows: &mut [Row],
    pointers: &Addresses,
    lanes: u32,
    read: impl Fn(u64) -> [u32; WORDS],
) {
    let rows = &mut rows[..WORDS];
    for lane in set_bits(lanes) {
        for (row, word) in rows.iter_mut().zip(read(pointers[lane % LANES])) {
            row[lane % LANES] = word;
        }
    }
}

#[inline(always)]
unsafe fn store(rows: &[Row], data: Data, pointers: &Addresses, lanes: u32) {
    let shift = if data.part == Part::High { 16 } else { 0 };
    // SAFETY: each arm writes `data.bytes` to the pointers of `lanes`.
    unsafe {
        match data.bytes {
            1 => store_lanes(rows, pointers, lanes, |at, [word]| write(at, (word >> shift) as u8)),
            2 => store_lanes(rows, pointers, lanes, |at, [word]| write(at, (word >> shift) as u16)),
            4 => store_lanes(rows, pointers, lanes, |at, [word]| write(at, word)),
            8 => store_lanes(rows, pointers, lanes, |at, [a, b]| write(at, join(a, b))),
            12 => store_lanes(rows, pointers, lanes, |at, [a, b, c]| {
                write(at, join(a, b));
                write(at + 8, c);
            }),
            _ => store_lanes(rows, pointers, lanes, |at, [a, b, c, d]| {
                write(at, join(a, b));
                write(at + 8, join(c, d));
            }),
        }
    }
}

#[inline(always)]
fn store_lanes<const WORDS: usize>(rows: &[Row], pointers: &Addresses, lanes: u32, write: impl Fn(u64, [u32; WORDS])) {
    let rows = &rows[..WORDS];
    for lane in set_bits(lanes) {
        write(pointers[lane % LANES], std::array::from_fn(|word| rows[word][lane % LANES]));
    }
}

/// Updates memory for one lane after the other, lowest first.
unsafe fn update(
    registers: &mut Registers,
    request: &Request,
    atomic: Atomic,
    space: Space,
    pointers: &Addresses,
    lanes: u32,
) {
    let is_wide = atomic.bytes == 8;
    for lane in set_bits(lanes) {
        let operand =
            |row: usize| join(registers.rows[row][lane], if is_wide { registers.rows[row + 1][lane] } else { 0 });
        let data = operand(request.data[0]);
        let second = if atomic.operands == 2 { operand(request.data[1]) } else { 0 };
        let (bits, mode, is_in_lds) = (8 * u32::from(atomic.bytes), registers.mode, space == Space::Lds);
        let updated = |old| (atomic.update)(&AtomicInputs { old, data, second, bits, mode, is_in_lds });
        // SAFETY: the pointer is valid and aligned, by the caller's contract.
        let old = unsafe {
            if is_wide {
                AtomicU64::from_ptr(pointers[lane] as *mut u64).update(SeqCst, SeqCst, updated)
            } else {
                let word = AtomicU32::from_ptr(pointers[lane] as *mut u32);
                word.update(SeqCst, SeqCst, |old| updated(old.into()) as u32).into()
            }
        };
        for (row, word) in registers.rows[request.loaded..].iter_mut().zip(split(old)).take(1 + usize::from(is_wide)) {
            row[lane] = word;
        }
    }
}
