//! `suld`, `sust` and `sured`. The `.b` forms count bytes along a row and ignore the format; the `.p` forms count texels.

use super::descriptor::Image;
use super::{Coordinates, EXTRAS, coordinates, image};
use crate::abi::{ChannelKind, FaultKind};
use crate::emit::{Emitter, atomic};
use crate::ir::{Instruction, Mod, Op};
use crate::llvm::{I1, I32, IntoVal, Ty, Val};
use crate::target::Scope;

pub fn access_surface(e: &Emitter, i: &Instruction) {
    let (form, image) = (&*i.form, image(e, i));
    let ty = Ty::int(form.ty().bits()).times(form.vector_length());
    let size = ty.bits() / 8;
    let (pointer, is_inside) = locate(e, i, &image, size);
    let is_done = match form.which(&[Mod::Clamp, Mod::Zero]) {
        Some(Mod::Zero) => is_inside,
        Some(_) => true.of(I1),
        None => {
            e.when(e.not(is_inside), || e.fault(FaultKind::OutsideSurface, i.position));
            true.of(I1)
        }
    };
    let values = || e.read_parts(&i.inputs[EXTRAS]);
    match form.op {
        Op::Suld => {
            let loaded = e.select(is_done, e.load(ty, pointer, size), e.bitcast(0.of(Ty::int(ty.bits())), ty));
            e.write_parts(&i.outputs[0], &e.split(loaded, form.ty().bits()));
        }
        Op::Sust if form.has(Mod::Formatted) => e.when(is_done, || {
            let words: Vec<_> =
                values().into_iter().map(|value| e.unsigned(value, I32)).chain([0.of(I32); 3]).take(4).collect();
            image.store_texel(pointer, e.vector(&words));
        }),
        Op::Sust => e.when(is_done, || e.store(e.vector(&values()), pointer, size)),
        _ => e.when(is_done, || reduce(e, i, &image, pointer, values()[0])),
    }
}

/// The nearest place inside the surface for an access of `size` bytes, and whether that is the place asked for.
fn locate(e: &Emitter, i: &Instruction, image: &Image, size: u32) -> (Val, Val) {
    let Coordinates { shape, layer, values: [x, y, z] } = coordinates(e, i);
    let (level, is_formatted) = (image.first_level(), i.form.has(Mod::Formatted));
    let last = |axis| e.sub(image.size(level, axis), 1);
    let last_x = if is_formatted { last(0) } else { e.sub(e.mul(image.size(level, 0), image.texel_size()), size) };
    let last_x = if is_formatted { last_x } else { e.and(last_x, -(size as i32)) };

    let asked = [x, y, if shape.axes < 3 { layer } else { z }];
    let mut place = [image.clamp(asked[0], last_x), image.clamp(asked[1], last(1)), image.clamp(asked[2], last(2))];
    let is_inside = (0..3).fold(e.sge(last_x, 0), |all, axis| e.and(all, e.eq(asked[axis], place[axis])));
    if is_formatted {
        place[0] = e.mul(place[0], image.texel_size());
    }
    (image.locate(level, place), is_inside)
}

fn reduce(e: &Emitter, i: &Instruction, image: &Image, pointer: Val, value: Val) {
    let form = &*i.form;
    let update = |operation: &str| atomic::modify(e, operation, pointer, value, Scope::Device);
    match form.which(&[Mod::Add, Mod::And, Mod::Or, Mod::Min, Mod::Max]).expect("the table demands an operation") {
        extreme @ (Mod::Min | Mod::Max) => {
            let is_signed = if form.has(Mod::Formatted) {
                image.is_kind(&[ChannelKind::Signed])
            } else {
                form.ty().is_signed().of(I1)
            };
            e.either(is_signed, || update(&extreme.to_string()), || update(&format!("u{extreme}")));
        }
        other => drop(update(&other.to_string())),
    }
}
