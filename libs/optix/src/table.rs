//! The library's one export, and the table of functions that it gives.

use cuda_types::CUcontext;
use shim::export::boundary;
use shim::prelude::*;

use crate::context::{self, DeviceContext};
use crate::driver::Buffer;
use crate::group::{self, Group};
use crate::matrix::{self, Matrix, Network, Networks};
use crate::module::{self, Module, Request};
use crate::object::{Held, Object};
use crate::pipeline::{self, Pipeline};
use crate::status::*;
use crate::structure::{self, Build};
use crate::types::*;

/// Those of OptiX 8.0 and 9.0. The second has two more functions on each side of these.
const ABIS: [i32; 2] = [87, 105];
const LAUNCHING: std::ops::Range<usize> = 38..40;

type Table = [*const (); 48];

exports! {
    fn optixQueryFunctionTable(abi: i32, options: u32, _keys: usize, _values: usize, out: Out<*const ()>, size: usize) {
        if !ABIS.contains(&abi) {
            let text = format!("ABI {abi} is not supported; build the program with OptiX 8.0 or 9.0, whose ABIs are 87 and 105");
            return Err(failure(OPTIX_ERROR_UNSUPPORTED_ABI_VERSION, text));
        }
        let table = if abi == ABIS[0] { table().to_vec() } else { table_of_optix_9() };
        let needed = size_of_val(&table[..]);
        if options > 0 {
            Err(Error::unsupported("an option of the function table"))
        } else if size != needed {
            let text = format!("the table has {size} bytes, and that of ABI {abi} needs {needed}");
            Err(failure(OPTIX_ERROR_FUNCTION_TABLE_SIZE_MISMATCH, text))
        } else {
            out.check().and_then(|()| (0..).zip(table).try_for_each(|(slot, it)| out.at(slot).write(it))).map_err(explained)
        }
    }
}

/// The address of a function that gives its body's result as a status.
macro_rules! slot {
    ($name:ident($($argument:ident: $type:ty),* $(,)?) => $body:expr) => {{
        extern "C" fn $name($($argument: $type),*) -> u32 {
            boundary(stringify!($name), status, &mut || Result::map_err($body, explained))
        }
        $name as *const ()
    }};
    (absent $name:ident) => {
        slot!($name() => Err(Error::unsupported("this function")))
    };
    (denoiser $name:ident) => {
        slot!($name() => Err(Error::new(Kind::NotSupported, DENOISER)))
    };
}

const DENOISER: &str = "the denoiser is NVIDIA's own network, and is not supported; use Open Image Denoise instead";

extern "C" fn optixGetErrorName(status: u32) -> *const c_char {
    describe(status).map_or(c"OPTIX_ERROR_UNKNOWN", |(name, _)| name).as_ptr()
}

extern "C" fn optixGetErrorString(status: u32) -> *const c_char {
    describe(status).map_or(c"Unknown error", |(_, meaning)| meaning).as_ptr()
}

type Owner = Held<DeviceContext>;

fn table_of_optix_9() -> Vec<*const ()> {
    let clusters = [slot!(absent optixClusterAccelComputeMemoryUsage), slot!(absent optixClusterAccelBuild)];
    let matrices = [
        slot!(optixCoopVecMatrixConvert(
            owner: Owner, stream: CUstream, count: u32, from: In<Network>, source: DeviceAddress, source_stride: usize,
            to: In<Network>, target: DeviceAddress, target_stride: usize,
        ) => {
            let from = Networks { shape: from, address: source, stride: source_stride };
            matrix::convert(owner, stream, count, from, Networks { shape: to, address: target, stride: target_stride })
        }),
        slot!(optixCoopVecMatrixComputeSize(
            owner: Owner, rows: u32, columns: u32, element: u32, layout: u32, stride: usize, out: Out<usize>,
        ) => {
            let stride = u32::try_from(stride).unwrap_or(u32::MAX);
            matrix::size(owner, Matrix { rows, columns, element, layout, stride, ..Matrix::default() }, out)
        }),
    ];
    let old = table();
    [&old[..LAUNCHING.start], &clusters, &old[LAUNCHING], &matrices, &old[LAUNCHING.end..]].concat()
}

fn table() -> Table {
    [
        optixGetErrorName as *const (),
        optixGetErrorString as *const (),
        slot!(optixDeviceContextCreate(cuda: CUcontext, options: In<ContextOptions>, out: Out<Owner>)
            => context::create(cuda, options, out)),
        slot!(optixDeviceContextDestroy(owner: Owner) => DeviceContext::destroy(owner)),
        slot!(optixDeviceContextGetProperty(owner: Owner, property: u32, out: Out<u32>, size: usize)
            => context::property(owner, property, out, size)),
        slot!(optixDeviceContextSetLogCallback(owner: Owner, callback: LogCallback, data: usize, level: u32)
            => context::set_log(owner, callback, data, level)),
        slot!(optixDeviceContextSetCacheEnabled(owner: Owner) => context::configure_cache(owner)),
        slot!(optixDeviceContextSetCacheLocation(owner: Owner) => context::configure_cache(owner)),
        slot!(absent optixDeviceContextSetCacheDatabaseSizes),
        slot!(absent optixDeviceContextGetCacheEnabled),
        slot!(absent optixDeviceContextGetCacheLocation),
        slot!(absent optixDeviceContextGetCacheDatabaseSizes),
        slot!(optixModuleCreate(
            owner: Owner, options: In<ModuleOptions>, pipeline: In<PipelineOptions>, text: In<u8>, size: usize,
            log: Out<c_char>, log_size: Out<usize>, out: Out<Held<Module>>,
        ) => {
            let transcript = Transcript { text: log, size: log_size };
            module::create(owner, &Request { options, pipeline, text, size, transcript }, out)
        }),
        slot!(optixModuleCreateWithTasks(
            owner: Owner, options: In<ModuleOptions>, pipeline: In<PipelineOptions>, text: In<u8>, size: usize,
            log: Out<c_char>, log_size: Out<usize>, out: Out<Held<Module>>, task: Out<Held<Module>>,
        ) => {
            let transcript = Transcript { text: log, size: log_size };
            module::create_with_task(owner, &Request { options, pipeline, text, size, transcript }, out, task)
        }),
        slot!(optixModuleGetCompilationState(handle: Held<Module>, out: Out<u32>) => module::state(handle, out)),
        slot!(optixModuleDestroy(handle: Held<Module>) => Module::destroy(handle)),
        slot!(optixBuiltinISModuleGet(
            owner: Owner, _module: usize, _pipeline: usize, options: In<BuiltinOptions>, out: Out<Held<Module>>,
        ) => module::built_in(owner, options, out)),
        slot!(optixTaskExecute(task: Held<Module>, _further: usize, _room: u32, count: Out<u32>)
            => module::execute_task(task, count)),
        slot!(optixProgramGroupCreate(
            owner: Owner, descriptions: In<GroupDescription>, count: u32, _options: usize,
            text: Out<c_char>, size: Out<usize>, out: Out<Held<Group>>,
        ) => group::create(owner, descriptions, count, Transcript { text, size }, out)),
        slot!(optixProgramGroupDestroy(handle: Held<Group>) => Group::destroy(handle)),
        slot!(optixProgramGroupGetStackSize(handle: Held<Group>, out: Out<StackSizes>)
            => group::stack_sizes(handle, out)),
        slot!(optixPipelineCreate(
            owner: Owner, options: In<PipelineOptions>, link: In<LinkOptions>, groups: In<Held<Group>>, count: u32,
            text: Out<c_char>, size: Out<usize>, out: Out<Held<Pipeline>>,
        ) => pipeline::create(owner, options, link, groups, count, Transcript { text, size }, out)),
        slot!(optixPipelineDestroy(handle: Held<Pipeline>) => Pipeline::destroy(handle)),
        slot!(optixPipelineSetStackSize(handle: Held<Pipeline>) => Pipeline::find(handle).map(drop)),
        slot!(optixAccelComputeMemoryUsage(
            owner: Owner, options: In<BuildOptions>, inputs: In<BuildInput>, count: u32, out: Out<BufferSizes>,
        ) => structure::memory_usage(owner, Build { options, inputs, count }, out)),
        slot!(optixAccelBuild(
            owner: Owner, stream: CUstream, options: In<BuildOptions>, inputs: In<BuildInput>, count: u32,
            _temporary: DeviceAddress, _temporary_size: usize, address: DeviceAddress, size: usize,
            out: Out<Traversable>, properties: In<EmittedProperty>, property_count: u32,
        ) => {
            let (build, buffer) = (Build { options, inputs, count }, Buffer { address, size });
            structure::build(owner, stream, build, buffer, properties, property_count, out)
        }),
        slot!(absent optixAccelGetRelocationInfo),
        slot!(absent optixAccelCheckRelocationCompatibility),
        slot!(absent optixAccelRelocate),
        slot!(optixAccelCompact(
            owner: Owner, stream: CUstream, source: Traversable, address: DeviceAddress, size: usize,
            out: Out<Traversable>,
        ) => structure::compact(owner, stream, source, Buffer { address, size }, out)),
        slot!(absent optixAccelEmitProperty),
        slot!(optixConvertPointerToTraversableHandle(owner: Owner, _at: DeviceAddress, _type: u32, out: Out<Traversable>)
            => structure::refuse_transform(owner, out)),
        slot!(absent optixOpacityMicromapArrayComputeMemoryUsage),
        slot!(absent optixOpacityMicromapArrayBuild),
        slot!(absent optixOpacityMicromapArrayGetRelocationInfo),
        slot!(absent optixOpacityMicromapArrayRelocate),
        slot!(absent optixDisplacementMicromapArrayComputeMemoryUsage),
        slot!(absent optixDisplacementMicromapArrayBuild),
        slot!(optixSbtRecordPackHeader(handle: Held<Group>, out: Out<[u64; 4]>) => group::pack_header(handle, out)),
        slot!(optixLaunch(
            handle: Held<Pipeline>, stream: CUstream, address: DeviceAddress, size: usize, table: In<BindingTable>,
            width: u32, height: u32, depth: u32,
        ) => pipeline::launch(handle, stream, Buffer { address, size }, table, [width, height, depth])),
        slot!(denoiser optixDenoiserCreate),
        slot!(denoiser optixDenoiserDestroy),
        slot!(denoiser optixDenoiserComputeMemoryResources),
        slot!(denoiser optixDenoiserSetup),
        slot!(denoiser optixDenoiserInvoke),
        slot!(denoiser optixDenoiserComputeIntensity),
        slot!(denoiser optixDenoiserComputeAverageColor),
        slot!(denoiser optixDenoiserCreateWithUserModel),
    ]
}
