//! Textures and surfaces, in plain code over the descriptors of `abi::ImageHeader`. That works alike on every GPU, and
//! can follow NVIDIA's arithmetic where AMD's texture units do not.

mod cube;
mod descriptor;
mod sampler;
mod shortcut;
mod surface;
mod texel;

use descriptor::{Image, float};
use sampler::{Point, Shape};
use shortcut::PlainLookup;
pub use surface::access_surface;

use super::Emitter;
use crate::ir::{Form, Instruction, Mod, Op, Operand, Space, Type};
use crate::llvm::{F16, F32, I1, I32, IntoVal, Val};

/// The operands after the handle, the sampler and the coordinates.
const EXTRAS: usize = 3;

/// An instruction's geometry, and its coordinates sorted into a layer and the rest.
struct Coordinates {
    shape: Shape,
    layer: Val,
    /// Three, of which the unused are 0.
    values: [Val; 3],
}

/// What an image instruction uses that cannot be translated.
pub fn refusal(i: &Instruction) -> Option<&'static str> {
    match i.form.op {
        Op::Txq | Op::Suq if queried_axis(&i.form).is_none() => Some("only sizes can be queried, as on NVIDIA's GPUs"),
        op if !matches!(op, Op::Tex | Op::Tld4 | Op::Suld | Op::Sust | Op::Sured) => None,
        _ if i.form.has(Mod::Multisample) => Some("multisample textures come only from graphics interop"),
        _ if i.inputs[1].is_present() => Some("samplers that are apart from their textures are for OpenCL"),
        _ if i.inputs[2].parts.len() < coordinate_count(&i.form) => Some("it has too few coordinates"),
        Op::Tex | Op::Tld4 if after_level(i).iter().any(|operand| operand.is_present() && operand.ty.is_float()) => {
            Some("depth comparison is for textures from graphics interop")
        }
        _ => None,
    }
}

/// `tex` and `tld4`
pub fn access_texture(e: &Emitter, i: &Instruction) {
    let (form, image, coordinates) = (&*i.form, image(e, i), coordinates(e, i));
    let long_way = || look_up(e, i, image, &coordinates);
    let is_plain = form.op == Op::Tex
        && !coordinates.shape.is_cube
        && !is_layered(form)
        && !i.inputs[EXTRAS..].iter().any(Operand::is_present);
    let texel = match is_plain {
        true => PlainLookup::new(e, image, i, &coordinates.values[..coordinates.shape.axes]).or_else(&long_way),
        false => long_way(),
    };
    let is_half = matches!(form.ty(), Type::F16 | Type::F16x2);
    let result = if is_half { e.resize_float(e.bitcast(texel, F32.times(4)), F16.times(4)) } else { texel };
    e.write_parts(&i.outputs[0], &e.split(result, form.ty().bits()));
    // No texture is sparse, so every texel is resident.
    e.write(&i.outputs[1], true.of(I1));
}

/// The four results, from any image.
fn look_up(e: &Emitter, i: &Instruction, image: Image, coordinates: &Coordinates) -> Val {
    let (form, &Coordinates { shape, layer, values }) = (&*i.form, coordinates);
    let offsets = after_level(i).first().map_or([0.of(I32); 3], |offsets| three(&e.read_parts(offsets)));
    if form.types[1] == Type::S32 {
        let level = if form.has(Mod::Level) { image.level(e.read(&i.inputs[EXTRAS])) } else { image.first_level() };
        let mut position = [0, 1, 2].map(|axis| e.add(values[axis], offsets[axis]));
        if shape.axes < 3 {
            position[2] = nearest_layer(&image, layer);
        }
        image.read(level, position)
    } else {
        let real = |values: [Val; 3]| values.map(|value| e.bitcast(value, F32));
        let mut point = Point { coordinates: real(values), offsets, layer: nearest_layer(&image, layer) };
        let mut gradients =
            form.has(Mod::Grad).then(|| [0, 1].map(|which| real(three(&e.read_parts(&i.inputs[EXTRAS + which])))));
        if shape.is_cube {
            let (face, [s, t]) = image.project(point.coordinates);
            gradients = gradients.map(|both| {
                both.map(|gradient| real(three(&image.project_gradient(face, point.coordinates, gradient))))
            });
            point = Point { coordinates: [s, t, float(0.0)], layer: e.add(image.cube_layer(layer), face), ..point };
        }
        let biased = |level| e.fadd(level, image.level_bias());
        match (form.op, gradients) {
            (Op::Tld4, _) => image.gather(
                shape,
                point,
                [Mod::G, Mod::B, Mod::A].iter().position(|&it| form.has(it)).map_or(0, |at| at + 1),
            ),
            (_, Some(gradients)) => image.sample(shape, point, biased(image.level_for(shape, gradients))),
            _ if form.has(Mod::Level) => image.sample(shape, point, biased(e.bitcast(e.read(&i.inputs[EXTRAS]), F32))),
            _ => image.sample(shape, point, float(0.0)),
        }
    }
}

/// `txq` and `suq`
pub fn query(e: &Emitter, i: &Instruction) -> Val {
    let image = image(e, i);
    let level = e.optional(i, EXTRAS).map_or(image.first_level(), |number| image.level(number));
    image.size(level, queried_axis(&i.form).expect("other queries are refused"))
}

fn image<'e>(e: &'e Emitter, i: &Instruction) -> Image<'e> {
    let header = e.cast("inttoptr", e.read(&i.inputs[0]), e.target.pointer(Space::Global));
    Image { builder: e, functions: &e.module.shared_functions, header, sanitizes: e.module.options.sanitize }
}

fn shape(form: &Form) -> Shape {
    match form.which(&[Mod::D1, Mod::LayeredD1, Mod::D3, Mod::Cube, Mod::LayeredCube]) {
        Some(Mod::D1 | Mod::LayeredD1) => Shape { axes: 1, is_cube: false },
        Some(Mod::D3) => Shape { axes: 3, is_cube: false },
        cube => Shape { axes: 2, is_cube: cube.is_some() },
    }
}

fn is_layered(form: &Form) -> bool {
    form.which(&[Mod::LayeredD1, Mod::LayeredD2, Mod::LayeredCube]).is_some()
}

fn coordinate_count(form: &Form) -> usize {
    let shape = shape(form);
    usize::from(is_layered(form)) + shape.axes + usize::from(shape.is_cube)
}

fn coordinates(e: &Emitter, i: &Instruction) -> Coordinates {
    let given = e.read_parts(&i.inputs[2]);
    let (layer, rest) = given[..coordinate_count(&i.form)].split_at(is_layered(&i.form).into());
    Coordinates { shape: shape(&i.form), layer: layer.first().copied().unwrap_or(0.of(I32)), values: three(rest) }
}

fn nearest_layer(image: &Image, layer: Val) -> Val {
    image.umin(layer, image.sub(image.size(image.first_level(), 2), 1))
}

/// The optional offsets and depth, which follow the level or the gradients.
fn after_level(i: &Instruction) -> &[Operand] {
    let skipped = if i.form.has(Mod::Grad) { 2 } else { i.form.has(Mod::Level).into() };
    &i.inputs[EXTRAS + skipped..]
}

fn queried_axis(form: &Form) -> Option<usize> {
    [Mod::Width, Mod::Height, Mod::Depth].iter().position(|&axis| form.has(axis))
}

/// The first three, with zeros for those that are missing.
fn three(values: &[Val]) -> [Val; 3] {
    std::array::from_fn(|index| values.get(index).copied().unwrap_or(0.of(I32)))
}
