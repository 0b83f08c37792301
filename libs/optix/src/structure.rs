//! Acceleration structures. A structure's handle is its address.
//!
//! A build waits for its stream, copies the geometry to the host, builds there, and gives the stream the result to copy.

use accel::Motion;
use shim::prelude::*;

use crate::context::DeviceContext;
use crate::driver::Buffer;
use crate::inputs::{Inputs, NO_MOTION_TRANSFORMS, REFUSED_TRANSFORM, header_of};
use crate::object::Held;
use crate::status::{OPTIX_ERROR_HOST_OUT_OF_MEMORY, failure, invalid};
use crate::types::*;

/// A build needs none, but programs allocate what they are told, and an allocation cannot be empty.
const TEMPORARY_SIZE: usize = 128;
const OUTPUT: &str = "the output buffer";

/// What a call says of a build.
#[derive(Clone, Copy)]
pub struct Build {
    pub options: In<BuildOptions>,
    pub inputs: In<BuildInput>,
    pub count: u32,
}

fn refusal(error: accel::Error) -> Error {
    match error {
        accel::Error::OutOfMemory { .. } => failure(OPTIX_ERROR_HOST_OUT_OF_MEMORY, error),
        accel::Error::NestedInstances { .. } => Error::new(Kind::NotSupported, error.to_string()),
        _ => invalid(error),
    }
}

/// Instances have no keys of their own, and their boxes hold all of their children's motion.
fn motion(options: &BuildOptions, inputs: &Inputs) -> Result<Motion> {
    let MotionOptions { keys, flags, begin, end } = options.motion;
    match (flags, inputs) {
        _ if keys < 2 => Ok(Motion::NONE),
        (0, Inputs::Instances(_)) => Ok(Motion::NONE),
        (_, Inputs::Instances(_)) => Err(Error::unsupported("a motion flag in a build of instances")),
        (0 | MOTION_VANISHES_AT_BOTH_ENDS, _) => Ok(Motion { keys, begin, end, vanishes: flags != 0 }),
        _ => Err(Error::unsupported(format_args!("the motion flag {flags:#x}"))),
    }
}

pub fn memory_usage(context: Held<DeviceContext>, build: Build, out: Out<BufferSizes>) -> Result {
    DeviceContext::with(context, |_| {
        let inputs = Inputs::read(build.inputs, build.count)?;
        let (shape, primitives) = inputs.extent();
        let size =
            accel::max_size(shape, primitives, motion(&build.options.read()?, &inputs)?.keys).map_err(refusal)?;
        out.write(BufferSizes {
            output: size as usize,
            temporary: TEMPORARY_SIZE,
            temporary_for_update: TEMPORARY_SIZE,
        })
    })
}

pub fn build(
    context: Held<DeviceContext>,
    stream: CUstream,
    build: Build,
    output: Buffer,
    properties: In<EmittedProperty>,
    property_count: u32,
    out: Out<Traversable>,
) -> Result {
    DeviceContext::with(context, |context| {
        let (stream, properties) = (live(context, stream)?, properties.list(property_count)?);
        if let Some(other) = properties.iter().find(|it| it.property != PROPERTY_COMPACTED_SIZE) {
            return Err(Error::unsupported(format_args!("the emitted property {:#x}", other.property)));
        }
        out.check()?;
        let bytes = make(stream, build, output)?;
        check_output(output, bytes.len())?;
        output.upload(stream, &bytes, OUTPUT)?;
        for property in properties {
            let result = Buffer { address: property.result, size: 8 };
            result.upload(stream, &(bytes.len() as u64).to_le_bytes(), "the place of the compacted size")?;
        }
        out.write(output.address)
    })
}

fn make(stream: Stream, build: Build, output: Buffer) -> Result<Vec<u8>> {
    let (options, inputs) = (build.options.read()?, Inputs::read(build.inputs, build.count)?);
    let motion = motion(&options, &inputs)?;
    match options.operation {
        OPERATION_BUILD => inputs.with_geometry(stream, motion.keys, |it| accel::build(it, motion).map_err(refusal)),
        OPERATION_UPDATE => {
            let size = header_of(stream, output.address)?.size();
            check_output(output, size)?;
            let mut bytes = Buffer { size, ..output }.download(stream, OUTPUT)?;
            inputs.with_geometry(stream, motion.keys, |it| accel::refit(&mut bytes, it, motion).map_err(refusal))?;
            Ok(bytes)
        }
        other => Err(invalid(format_args!("{other:#x} is no operation of a build"))),
    }
}

pub fn compact(
    context: Held<DeviceContext>,
    stream: CUstream,
    structure: Traversable,
    output: Buffer,
    out: Out<Traversable>,
) -> Result {
    DeviceContext::with(context, |context| {
        let stream = live(context, stream)?;
        let size = header_of(stream, structure)?.size();
        check_output(output, size)?;
        out.check()?;
        Buffer { address: structure, size }.copy_to(stream, output.address, "the structure or its copy")?;
        out.write(output.address)
    })
}

pub fn refuse_transform(context: Held<DeviceContext>, out: Out<Traversable>) -> Result {
    out.offer(REFUSED_TRANSFORM);
    DeviceContext::with(context, |_| Err(Error::new(Kind::NotSupported, NO_MOTION_TRANSFORMS)))
}

/// A graph cannot hold work that the host does.
fn live(context: &DeviceContext, stream: CUstream) -> Result<Stream> {
    let stream = context.cuda.stream(stream);
    if stream.is_capturing()? { Err(Error::unsupported("capturing this call into a graph")) } else { Ok(stream) }
}

fn check_output(output: Buffer, needed: usize) -> Result {
    if output.address == 0 || !output.address.is_multiple_of(accel::ALIGNMENT) {
        return Err(invalid(format_args!("{OUTPUT} is at {:#x}, which is null or not aligned", output.address)));
    }
    if output.size < needed {
        return Err(invalid(format_args!("{OUTPUT} has {} bytes, and the structure needs {needed}", output.size)));
    }
    Ok(())
}
