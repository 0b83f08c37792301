//! `mma` and `wmma.mma` without a matrix unit, by shuffles and ordinary arithmetic. `fragment.rs` describes the layout.

use super::format::Format;
use super::fragment::{Tiling, accumulator_elements, is_transposed, quad_position};
use super::warp::read_lane;
use super::{Emitter, bits, float, integer};
use crate::ir::{Form, Instruction, Mod, Operand, Rounding, Type};
use crate::isa::matrix::{Matrix, is_quad_pair_form};
use crate::llvm::{F32, I32, Inline, IntoVal, Ty, Val};
use crate::target::Arithmetic;

/// Each is hundreds of instructions. In a kernel with more than this many they stay calls, or it takes minutes to compile.
const MAX_INLINED: usize = 8;

pub fn multiply(e: &Emitter, i: &Instruction) {
    let (form, selector) = (&*i.form, i.inputs.get(4).and_then(Operand::immediate).unwrap_or_default() as u32 % 4);
    let operands: Vec<_> = i.inputs.iter().take(4).map(|input| e.vector(&e.read_parts(input))).collect();
    let inline = if e.module.program.matrix_products > MAX_INLINED { Inline::Never } else { Inline::Allowed };
    let result =
        e.module.shared_functions.call(e, &format!("{}.{selector}", form.mnemonic), inline, &operands, |operands| {
            let [a, b, c] = [0, 1, 2].map(|index| e.split(operands[index], operands[index].ty.width()));
            let a = operands.get(3).map_or(a.clone(), |metadata| expand_sparse(e, form, &a, *metadata, selector));
            e.vector(&multiply_add(e, form, &a, &b, c))
        });
    e.write_parts(&i.outputs[0], &e.split(result, result.ty.width()));
}

/// The registers of D, from those of a dense A, of B and of C.
fn multiply_add(e: &Emitter, form: &Form, a: &[Val], b: &[Val], c: Vec<Val>) -> Vec<Val> {
    let addends = addends(e, form, &c);
    let sums = if is_quad_pair_form(form) {
        quad_pair_product(e, form, a, b, &addends)
    } else if form.has(Mod::Satfinite) {
        let products = product(e, form, a, b, vec![0.of(I32); addends.len()]);
        products.into_iter().zip(addends).map(|(product, addend)| e.intrinsic("sadd.sat", &[product, addend])).collect()
    } else {
        product(e, form, a, b, addends)
    };
    result_registers(e, form, sums)
}

/// The elements of C, in the precision that sums are kept in.
pub fn addends(e: &Emitter, form: &Form, c: &[Val]) -> Vec<Val> {
    let ty = Matrix::C.element(form);
    let elements = c.iter().flat_map(|register| e.split(*register, ty.bits()));
    elements.map(|bits| if ty == Type::S32 { bits } else { widen(e, ty, bits) }).collect()
}

/// The registers of D, from its sums.
pub fn result_registers(e: &Emitter, form: &Form, sums: Vec<Val>) -> Vec<Val> {
    let d_type = Matrix::D.element(form);
    let narrow = |sum| {
        if d_type == Type::S32 {
            sum
        } else {
            Format::of(d_type).round(e, e.bitcast(sum, Ty::float(sum.ty.width())), Rounding::Nearest)
        }
    };
    let elements: Vec<_> = sums.into_iter().map(narrow).collect();
    let per_register = (Matrix::D.register(form).bits() / d_type.bits()) as usize;
    elements.chunks(per_register).map(|parts| e.join(parts)).collect()
}

/// An element in the precision that sums are kept in. Measured: the low bits of a `tf32` are dropped.
fn widen(e: &Emitter, ty: Type, bits: Val) -> Val {
    let value = Format::of(ty).value(e, if ty == Type::Tf32 { e.and(bits, !0x1FFF) } else { bits });
    if ty == Type::F64 { value } else { e.resize_float(value, F32) }
}

/// `sum` plus the dot product of a register of A and one of B.
fn dot(e: &Emitter, form: &Form, a: Val, b: Val, sum: Val) -> Val {
    let (a_type, b_type) = (Matrix::A.element(form), Matrix::B.element(form));
    let elements = |register| e.split(register, a_type.bits());
    match a_type {
        Type::B1 => {
            let operation = form.which(&[Mod::And, Mod::Xor]).unwrap_or(Mod::Xor);
            e.add(sum, e.intrinsic("ctpop", &[bits::combine(e, operation, a, b)]))
        }
        Type::U8 | Type::S8 => integer::dot4(e, (a, a_type.is_signed()), (b, b_type.is_signed()), sum),
        Type::U4 | Type::S4 => {
            integer::sum_of_products(e, (&elements(a), a_type.is_signed()), (&elements(b), b_type.is_signed()), sum)
        }
        Type::F16 if let Some(sum) = e.target.dot2(e, a, b, sum) => sum,
        _ => elements(a).into_iter().zip(elements(b)).fold(sum, |sum, (x, y)| {
            float::rounded(e, Arithmetic::Fma, form.rounding(), &[widen(e, a_type, x), widen(e, b_type, y), sum])
        }),
    }
}

/// Adds A times B to the sums, in order of `k`. Each step fetches one register of one lane of every quad.
fn product(e: &Emitter, form: &Form, a: &[Val], b: &[Val], sums: Vec<Val>) -> Vec<Val> {
    let b_tiling = Tiling::of(form, Matrix::B);
    let a_tiling = Tiling { chunks: b_tiling.chunks, ..Tiling::of(form, Matrix::A) };
    let (a, a_tiling, b, b_tiling) =
        if is_transposed(form) { (b, b_tiling, a, a_tiling) } else { (a, a_tiling, b, b_tiling) };
    let (quad, place) = quad_position(e);
    let terms = |sums: Vec<Val>, chunk: u32, step: u32| {
        let fetch = |register, line| read_lane(e, register, e.add(e.shl(line, 2), step));
        let rows: Vec<_> = (0..a_tiling.tiles).map(|tile| fetch(a[a_tiling.register(tile, chunk)], quad)).collect();
        let column = |index: u32| fetch(b[b_tiling.register(index / 2, chunk)], e.add(e.shl(place, 1), index % 2));
        let columns: Vec<_> = (0..2 * b_tiling.tiles).map(column).collect();
        let add = |((row, column, second), sum)| {
            dot(e, form, rows[row as usize], columns[(2 * column + second) as usize], sum)
        };
        accumulator_elements(form).zip(sums).map(add).collect::<Vec<_>>()
    };
    (0..b_tiling.chunks * 4).fold(sums, |sums, k| terms(sums, k / 4, k % 4))
}

/// The dense A that a sparse one and its metadata stand for.
///
/// Of every four granules two are stored, and two bits of metadata give the place of each. A granule is 16 bits for the
/// 16- and 32-bit types, and otherwise 8. A stored register makes two dense ones.
fn expand_sparse(e: &Emitter, form: &Form, stored: &[Val], metadata: Val, selector: u32) -> Vec<Val> {
    let tiling = Tiling::of(form, Matrix::A);
    let granule = if Matrix::A.element(form).bits() >= 16 { 16 } else { 8 };
    let (quad, place) = quad_position(e);
    let from_quad = |value, place| read_lane(e, value, e.add(e.shl(quad, 2), place));
    let dense = |index: u32| {
        let (tile, chunk) = (index % 2, index / 2);
        // Which lane of the quad stores this lane's register, and which lane has its metadata at which bit.
        let owner = e.add(e.lshr(place, 1), 2 * (chunk % 2));
        let (keeper, first_bit) = match granule {
            16 => (selector * tiling.chunks + chunk / 2, e.add(e.shl(owner, 2), 16 * tile)),
            _ => (2 * selector + 2 * (chunk / 2) + tile, e.shl(owner, 3)),
        };
        let places = e.lshr(from_quad(metadata, (keeper % 4).of(I32)), first_bit);
        let granules = e.split(from_quad(stored[tiling.register(tile, chunk / 2)], owner), granule);
        let wide = Ty::int(64);
        let spread = (0..).zip(granules).fold(0.of(wide), |spread, (number, bits): (u32, Val)| {
            let position = e.add(e.and(e.lshr(places, 2 * number), 3), 4 * (number / 2));
            e.or(spread, e.shl(e.unsigned(bits, wide), e.unsigned(e.mul(position, granule), wide)))
        });
        e.unsigned(e.lshr(spread, e.unsigned(e.shl(e.and(place, 1), 5), wide)), I32)
    };
    (0..2 * stored.len() as u32).map(dense).collect()
}

/// `mma.m8n8k4` on `f16`. Lanes `4n` to `4n + 3` and the four that are 16 above them compute the `n`th product.
fn quad_pair_product(e: &Emitter, form: &Form, a: &[Val], b: &[Val], addends: &[Val]) -> Vec<Val> {
    let lane = e.lane();
    let layouts: Vec<_> = form.modifiers.iter().filter(|modifier| matches!(modifier, Mod::Row | Mod::Col)).collect();
    let (a, b) = (e.join(a), e.join(b));
    // The lane of this product that has a number from 0 to 7.
    let member = |number| e.or(e.or(e.and(lane, 12), e.and(number, 3)), e.shl(e.and(number, 4), 2));
    let own_number = e.or(e.and(lane, 3), e.and(e.lshr(lane, 2), 4));
    // Element `k` of a line. A lane holds either a whole line, or one `k` of four lines.
    let element = |registers, line, k: u32, holds_line: bool| {
        let (holder, index) = if holds_line { (line, k.of(I32)) } else { (e.or(e.and(line, 4), k), e.and(line, 3)) };
        let four = read_lane(e, registers, member(holder));
        widen(e, Type::F16, e.unsigned(e.lshr(four, e.unsigned(e.shl(index, 4), four.ty)), Ty::int(16)))
    };
    let is_wide = |matrix: Matrix| matrix.element(form) == Type::F32;
    let sum = |index: u32| {
        let (row, column) = match is_wide(Matrix::D) {
            true => (e.or(e.and(own_number, 5), index & 2), e.or(e.and(own_number, 2), index & 5)),
            false => (own_number, index.of(I32)),
        };
        let addend = if is_wide(Matrix::C) == is_wide(Matrix::D) {
            addends[index as usize]
        } else {
            // The two layouts differ by an exchange of bit 1 of the lane with bit 1 of the index.
            let holder = member(e.or(e.and(own_number, 5), index & 2));
            let [low, high] =
                [0, 2].map(|bit| e.bitcast(read_lane(e, addends[(index & 5 | bit) as usize], holder), F32));
            e.select(e.eq(e.and(lane, 2), 0), low, high)
        };
        (0..4).fold(addend, |sum, k| {
            e.intrinsic(
                "fma",
                &[element(a, row, k, *layouts[0] == Mod::Row), element(b, column, k, *layouts[1] == Mod::Col), sum],
            )
        })
    };
    (0..8).map(sum).collect()
}
