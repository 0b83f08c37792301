//! The structures and constants of ABI 87, as Dr.Jit and Mitsuba declare them and as Cycles passes them.
//!
//! A structure that the program only lends is declared as far as it is read.

use shim::prelude::*;

pub type DeviceAddress = u64;
pub type Traversable = u64;
pub type LogCallback =
    Option<unsafe extern "C" fn(level: u32, tag: *const c_char, message: *const c_char, data: usize)>;

pub const SBT_HEADER_SIZE: u32 = 32;
pub const SBT_ALIGNMENT: u64 = 16;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ContextOptions {
    pub log_callback: LogCallback,
    pub log_data: usize,
    pub log_level: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct PayloadType {
    pub words: u32,
    semantics: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct ModuleOptions {
    max_registers: i32,
    optimization: i32,
    debugging: i32,
    bound_values: usize,
    pub bound_value_count: u32,
    pub payload_type_count: u32,
    pub payload_types: In<PayloadType>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct PipelineOptions {
    pub uses_motion_blur: i32,
    graph_flags: u32,
    pub payload_words: u32,
    attribute_words: u32,
    exception_flags: u32,
    pub launch_parameters: In<c_char>,
    pub primitive_flags: u32,
}

/// Of a pipeline's primitive flags. Any other stands for a kind of curve, and none at all for these two.
pub const USES_CUSTOM_PRIMITIVES_AND_TRIANGLES: u32 = 1 | 1 << 31;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct LinkOptions {
    pub max_trace_depth: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct BuiltinOptions {
    pub primitive_type: u32,
}

/// The module's handle is a number here, since it may be anything while the name is null.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EntryPoint {
    pub module: u64,
    pub name: In<c_char>,
}

/// The kind decides how many of the entry points count.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GroupDescription {
    pub kind: u32,
    flags: u32,
    pub entries: [EntryPoint; 3],
}

pub const GROUP_RAY_GENERATION: u32 = 0x2421;
pub const GROUP_MISS: u32 = 0x2422;
pub const GROUP_HIT: u32 = 0x2424;
pub const GROUP_CALLABLES: u32 = 0x2425;

pub type StackSizes = [u32; 7];

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Records {
    pub base: DeviceAddress,
    pub stride: u32,
    pub count: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct BindingTable {
    pub ray_generation: DeviceAddress,
    exception: DeviceAddress,
    pub misses: Records,
    pub hit_groups: Records,
    pub callables: Records,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct BuildOptions {
    flags: u32,
    pub operation: u32,
    pub motion: MotionOptions,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct MotionOptions {
    pub keys: u16,
    pub flags: u16,
    pub begin: f32,
    pub end: f32,
}

pub const MOTION_VANISHES_AT_BOTH_ENDS: u16 = 3;

pub const OPERATION_BUILD: u32 = 0x2161;
pub const OPERATION_UPDATE: u32 = 0x2162;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct BufferSizes {
    pub output: usize,
    pub temporary: usize,
    pub temporary_for_update: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct EmittedProperty {
    pub result: DeviceAddress,
    pub property: u32,
}

pub const PROPERTY_COMPACTED_SIZE: u32 = 0x2181;

/// The type decides which of the structures below is at the start of `contents`.
#[repr(C)]
pub struct BuildInput {
    input_type: u32,
    contents: [u64; 128],
}

pub const INPUT_TRIANGLES: u32 = 0x2141;
pub const INPUT_CUSTOM_PRIMITIVES: u32 = 0x2142;
pub const INPUT_INSTANCES: u32 = 0x2143;
pub const INPUT_CURVES: u32 = 0x2145;

/// What the primitives of one input have of the shader binding table.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Binding {
    /// One word for each record.
    pub flags: In<u32>,
    pub record_count: u32,
    pub record_indices: DeviceAddress,
    pub record_index_size: u32,
    pub record_index_stride: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct TriangleInput {
    pub vertices: In<DeviceAddress>,
    pub vertex_count: u32,
    pub vertex_format: u32,
    pub vertex_stride: u32,
    pub indices: DeviceAddress,
    pub triangle_count: u32,
    pub index_format: u32,
    pub index_stride: u32,
    pub transform: DeviceAddress,
    pub binding: Binding,
    pub first_primitive: u32,
    transform_format: u32,
    pub opacity_micromap_mode: u32,
    opacity_micromap: [u64; 5],
    pub displacement_micromap_mode: u32,
}

pub const INDICES_OF_32_BITS: u32 = 0x2103;
pub const VERTICES_OF_3_FLOATS: u32 = 0x2121;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct CustomInput {
    pub boxes: In<DeviceAddress>,
    pub count: u32,
    pub stride: u32,
    pub binding: Binding,
    pub first_primitive: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct InstanceInput {
    pub instances: DeviceAddress,
    pub count: u32,
    pub stride: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct CurveInput {
    pub curve_type: u32,
    pub segment_count: u32,
    pub vertices: In<DeviceAddress>,
    pub vertex_count: u32,
    pub vertex_stride: u32,
    pub radii: In<DeviceAddress>,
    pub radius_stride: u32,
    normals: usize,
    normal_stride: u32,
    pub indices: DeviceAddress,
    pub index_stride: u32,
    pub flags: u32,
    pub first_primitive: u32,
    pub end_caps: u32,
}

pub const CURVE_CUBIC_BSPLINE: u32 = 0x2502;
pub const CURVE_LINEAR: u32 = 0x2503;
pub const CURVE_CATMULL_ROM: u32 = 0x2504;

const _: () = {
    assert!(size_of::<GroupDescription>() == 56 && size_of::<BindingTable>() == 64);
    assert!(size_of::<BuildInput>() == 1032 && size_of::<CurveInput>() == 80);
    assert!(std::mem::offset_of!(TriangleInput, displacement_micromap_mode) == 144);
};
