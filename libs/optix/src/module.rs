//! Modules, and the tasks that compile them.
//!
//! Creating a module checks and prepares its text, and code is made for a whole pipeline. So a task has nothing left to do.

use std::sync::Arc;

use shim::prelude::*;

use crate::context::DeviceContext;
use crate::inputs::curve_basis;
use crate::link::{MOST_PAYLOAD_WORDS, Source};
use crate::object::{Held, Object};
use crate::status::{Transcript, invalid};
use crate::types::{BuiltinOptions, ModuleOptions, PipelineOptions};

const STATE_COMPLETED: u32 = 0x2364;

pub struct Module {
    /// The intersection programs of curves have none: they are a part of the traversal.
    pub source: Option<Arc<Source>>,
    pub payload_words: u32,
}

impl Object for Module {
    const NAME: &str = "module";
}

/// What a call that creates a module is given.
pub struct Request {
    pub options: In<ModuleOptions>,
    pub pipeline: In<PipelineOptions>,
    pub text: In<u8>,
    pub size: usize,
    pub transcript: Transcript,
}

pub fn create(context: Held<DeviceContext>, request: &Request, out: Out<Held<Module>>) -> Result {
    DeviceContext::with(context, |_| request.transcript.of(read(request))?.hand_out(out))
}

/// A module's one task has the module's handle.
pub fn create_with_task(
    context: Held<DeviceContext>,
    request: &Request,
    out: Out<Held<Module>>,
    task: Out<Held<Module>>,
) -> Result {
    task.check()?;
    create(context, request, out)?;
    task.write(out.read()?)
}

fn read(request: &Request) -> Result<Module> {
    let (options, pipeline) = (request.options.read()?, request.pipeline.read()?);
    if options.bound_value_count > 0 {
        return Err(Error::unsupported("binding launch parameters to values"));
    }
    let types = options.payload_types.list(options.payload_type_count)?;
    let payload_words = types.iter().map(|it| it.words).fold(pipeline.payload_words, u32::max);
    if payload_words > MOST_PAYLOAD_WORDS {
        return Err(invalid(format_args!("a payload has {payload_words} words, and the most is {MOST_PAYLOAD_WORDS}")));
    }
    let parameters = pipeline.launch_parameters.text().ok().and_then(|name| name.to_str().ok());
    let source = Source::read(request.text.bytes(request.size)?, parameters)?;
    Ok(Module { source: Some(Arc::new(source)), payload_words })
}

pub fn built_in(context: Held<DeviceContext>, options: In<BuiltinOptions>, out: Out<Held<Module>>) -> Result {
    DeviceContext::with(context, |_| {
        let options = options.read()?;
        curve_basis(options.primitive_type)?;
        Module { source: None, payload_words: 0 }.hand_out(out)
    })
}

pub fn state(module: Held<Module>, out: Out<u32>) -> Result {
    Module::find(module)?;
    out.write(STATE_COMPLETED)
}

pub fn execute_task(task: Held<Module>, further_tasks: Out<u32>) -> Result {
    Module::find(task).map_err(|_| invalid("the handle of the task is null, or its module is destroyed"))?;
    further_tasks.write(0)
}
