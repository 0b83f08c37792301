//! Pipelines, and their launches.

use std::ffi::CString;
use std::sync::Arc;

use parking_lot::Mutex;
use shim::prelude::*;

use crate::context::DeviceContext;
use crate::driver::{Buffer, Kernel, Sequence, raise_stack_limit};
use crate::group::Group;
use crate::link::{self, Plan};
use crate::object::{Held, Object};
use crate::status::{OPTIX_ERROR_PIPELINE_LINK_ERROR, Transcript, failure, invalid};
use crate::types::*;

const MOST_TRACE_DEPTH: u32 = 31;
const MOST_THREADS: u64 = 1 << 30;
/// The stack that a level of tracing gets beside its local memory, for the registers that its calls save.
const SAVED_BYTES: usize = 512;

pub struct Pipeline {
    context: Arc<DeviceContext>,
    kernel: Kernel,
    /// The variable for the launch parameters, if a module has it.
    parameters: Option<Buffer>,
    /// All launches share that variable.
    launches: Mutex<Sequence>,
}

impl Object for Pipeline {
    const NAME: &str = "pipeline";
}

pub fn create(
    context: Held<DeviceContext>,
    options: In<PipelineOptions>,
    link: In<LinkOptions>,
    groups: In<Held<Group>>,
    count: u32,
    transcript: Transcript,
    out: Out<Held<Pipeline>>,
) -> Result {
    DeviceContext::with(context, |context| {
        out.check()?;
        let groups: Vec<_> = groups.list(count)?.into_iter().map(Group::find).collect::<Result<_>>()?;
        transcript.of(Pipeline::new(context, &options.read()?, link.read()?.max_trace_depth, &groups))?.hand_out(out)
    })
}

impl Pipeline {
    fn new(context: &Arc<DeviceContext>, options: &PipelineOptions, depth: u32, groups: &[Arc<Group>]) -> Result<Self> {
        if depth > MOST_TRACE_DEPTH {
            return Err(invalid(format_args!("the trace depth is {depth}, and the most is {MOST_TRACE_DEPTH}")));
        }
        let plan = Plan {
            programs: groups.iter().flat_map(|group| &group.programs).map(|(source, it)| (*it, &**source)).collect(),
            payload_words: groups.iter().map(|group| group.payload_words).max().unwrap_or(0),
            max_trace_depth: depth,
            traversal: accel::Options {
                form: accel::Form::Best,
                curves: options.primitive_flags & !USES_CUSTOM_PRIMITIVES_AND_TRIANGLES != 0,
                moving_triangles: options.uses_motion_blur != 0,
            },
        };
        let texts = plan.units();
        let units: Vec<_> = texts.iter().map(|(name, text)| ptx::Unit { name, text }).collect();
        let linked = ptx::verify(&units).and_then(|_| ptx::index(&units));
        let linked = linked.map_err(|error| failure(OPTIX_ERROR_PIPELINE_LINK_ERROR, error.headline()))?;
        if depth > 1 {
            raise_stack_limit(context.cuda, depth as usize * (plan.local_size() + SAVED_BYTES))?;
        }
        let kernel = Kernel::load(context.cuda, &units, link::KERNEL)?;
        let name = options.launch_parameters.text().map(CString::from).ok();
        let name = name.filter(|name| linked.variables.iter().any(|it| it.name.as_bytes() == name.as_bytes()));
        let parameters = name.map(|name| kernel.variable(&name)).transpose()?;
        Ok(Self { context: context.clone(), kernel, parameters, launches: Mutex::new(Sequence::new(context.cuda)?) })
    }

    fn launch(&self, stream: Stream, parameters: Buffer, table: &BindingTable, size: [u32; 3]) -> Result {
        check_table(table)?;
        let threads = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        if threads > MOST_THREADS {
            return Err(invalid(format_args!("the launch has the size {size:?}, and the most is 2^30 threads")));
        }
        if threads == 0 {
            return Ok(());
        }
        self.launches.lock().append(stream, || {
            if let Some(variable) = self.parameters.filter(|_| parameters.size > 0) {
                let read = Buffer { size: parameters.size.min(variable.size), ..parameters };
                read.copy_to(stream, variable.address, "the buffer of launch parameters")?;
            }
            let blocks = (threads as u32).div_ceil(link::BLOCK);
            self.kernel.launch(stream, blocks, link::BLOCK, &link::arguments(size, table))
        })
    }
}

pub fn launch(
    pipeline: Held<Pipeline>,
    stream: CUstream,
    parameters: Buffer,
    table: In<BindingTable>,
    size: [u32; 3],
) -> Result {
    let pipeline = Pipeline::find(pipeline)?;
    let stream = pipeline.context.cuda.stream(stream);
    pipeline.context.logging(table.read().and_then(|table| pipeline.launch(stream, parameters, &table, size)))
}

/// What the host can see of a table. The kernel checks each index, and each header.
fn check_table(table: &BindingTable) -> Result {
    let first = Records { base: table.ray_generation, stride: SBT_HEADER_SIZE, count: 1 };
    let parts = [
        ("ray generation", first),
        ("miss", table.misses),
        ("hit group", table.hit_groups),
        ("callable", table.callables),
    ];
    for (name, Records { base, stride, count }) in parts {
        let flaw = match count {
            0 => continue,
            _ if base == 0 => "a null address",
            _ if !(base | u64::from(stride)).is_multiple_of(SBT_ALIGNMENT) => {
                "an address or a stride that is no multiple of 16"
            }
            2.. if stride < SBT_HEADER_SIZE => "a stride that is shorter than a header",
            _ => continue,
        };
        return Err(invalid(format_args!("the shader binding table has {flaw} for its {name} records")));
    }
    Ok(())
}
