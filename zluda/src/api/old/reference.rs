//! Texture and surface references: variables of a module that the host binds. Each holds the address of a descriptor.

use ffi::{Object, Owner, Table};
use ptx::ImageKind;

use crate::api::current;
use crate::api::image::symbol;
use crate::context;
use crate::context::Context;
use crate::gpu::Private;
use crate::objects::image::{
    ALIGNMENT, ARRAYS, DEFAULT_SAMPLER, Format, MIPMAPS, Resource, SURFACE_SAMPLER, descriptor,
};
use crate::objects::module::Module;
use crate::prelude::*;

struct Reference {
    handle: CUtexref,
    context: Arc<Context>,
    kind: ImageKind,
    /// `None` for one from `cuTexRefCreate`, which no kernel can see.
    variable: Option<Variable>,
    state: Mutex<State>,
    published: Mutex<Option<Descriptor>>,
}

struct Variable {
    module: Arc<Module>,
    offset: u64,
}

/// What a variable points to.
struct Descriptor {
    _memory: Private,
    bytes: Vec<u8>,
}

#[derive(Clone, Copy)]
struct State {
    sampler: CUDA_TEXTURE_DESC,
    format: CUarray_format,
    channels: u32,
    binding: Binding,
}

#[derive(Clone, Copy)]
enum Binding {
    None,
    Linear { address: u64, size: usize },
    Pitched { address: u64, size: [usize; 2], pitch: usize },
    Array(CUarray),
    Mipmap(CUmipmappedArray),
}

static REFERENCES: Table<Reference> = Table::new();

impl Object for Reference {
    type Handle = CUtexref;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(self.variable.as_ref().map_or(&self.context.owner, |variable| &variable.module.owner))
    }
}

impl State {
    fn resource(&self) -> Result<Option<Resource>> {
        let format = Format::new(self.format, self.channels)?;
        Ok(match self.binding {
            Binding::None => None,
            Binding::Linear { address, size } => {
                Some(Resource::linear(format, address, size.max(format.texel_size()))?)
            }
            Binding::Pitched { address, size, pitch } => Some(Resource::pitched(format, address, size, pitch)?),
            // The program may have destroyed the array that was bound last.
            Binding::Array(handle) => Resource::array(handle).ok(),
            Binding::Mipmap(handle) => Resource::mipmap(handle).ok(),
        })
    }
}

impl Reference {
    fn create(context: Arc<Context>, kind: ImageKind, variable: Option<Variable>) -> Result<CUtexref> {
        let sampler = if kind == ImageKind::Surface { SURFACE_SAMPLER } else { DEFAULT_SAMPLER };
        let state = Mutex::new(State { sampler, format: CU_AD_FORMAT_FLOAT, channels: 1, binding: Binding::None });
        Ok(REFERENCES
            .insert(|handle| Self { handle, context, kind, variable, state, published: Mutex::default() })?
            .handle)
    }

    fn get(handle: usize, kind: ImageKind) -> Result<Arc<Self>> {
        Some(REFERENCES.get(CUtexref(handle))?).filter(|it| it.kind == kind).ok_or(CUDA_ERROR_INVALID_HANDLE.into())
    }

    /// Changes the state, and shows the result to later launches. The launches before must not see it, so a change
    /// that matters to kernels waits for them.
    fn change(&self, edit: impl FnOnce(&mut State) -> Result) -> Result {
        let mut state = self.state.lock();
        let mut changed = *state;
        edit(&mut changed)?;
        if let (Some(resource), Some(Variable { module, offset })) = (changed.resource()?, &self.variable) {
            let (bytes, mut published) = (descriptor::encode(&resource, &changed.sampler), self.published.lock());
            if published.as_ref().is_none_or(|old| old.bytes != bytes) {
                let memory = descriptor::upload(self.context.device, &bytes)?;
                context::wait_for_users(self.context.device)?;
                module.write_variable(*offset, &memory.address().to_le_bytes())?;
                *published = Some(Descriptor { _memory: memory, bytes });
            }
        }
        *state = changed;
        Ok(())
    }
}

fn in_module(handle: CUmodule, name: In<c_char>, kind: ImageKind) -> Result<CUtexref> {
    let (module, name) = (Module::get(handle)?, symbol(&name)?);
    let images = &module.program.info().images;
    let offset =
        images.iter().find(|image| image.name == name && image.kind == kind).ok_or(CUDA_ERROR_NOT_FOUND)?.offset;
    let mut made = module.references.lock();
    if let Some(&reference) = made.get(&offset) {
        return Ok(reference);
    }
    let reference = Reference::create(module.context.clone(), kind, Some(Variable { module: module.clone(), offset }))?;
    made.insert(offset, reference);
    Ok(reference)
}

fn state(handle: CUtexref) -> Result<State> {
    Ok(*Reference::get(handle.0, ImageKind::Texture)?.state.lock())
}

fn change(handle: CUtexref, edit: impl FnOnce(&mut State) -> Result) -> Result {
    Reference::get(handle.0, ImageKind::Texture)?.change(edit)
}

fn change_sampler(handle: CUtexref, edit: impl FnOnce(&mut CUDA_TEXTURE_DESC)) -> Result {
    change(handle, |state| {
        edit(&mut state.sampler);
        Ok(())
    })
}

/// Binding an array also sets the format.
fn bind(state: &mut State, binding: Binding, first_level: CUarray) -> Result {
    let description = ARRAYS.get(first_level)?.description;
    *state = State { binding, format: description.Format, channels: description.NumChannels, ..*state };
    Ok(())
}

fn bound_array(state: State) -> Result<CUarray> {
    if let Binding::Array(array) = state.binding { Ok(array) } else { Err(CUDA_ERROR_INVALID_VALUE.into()) }
}

fn axis(number: i32) -> Result<usize> {
    require((0..3).contains(&number)).map(|()| number as usize)
}

pub fn cuModuleGetTexRef(out: Out<CUtexref>, module: CUmodule, name: In<c_char>) -> Result {
    out.write(in_module(module, name, ImageKind::Texture)?)
}

pub fn cuModuleGetSurfRef(out: Out<CUsurfref>, module: CUmodule, name: In<c_char>) -> Result {
    out.write(CUsurfref(in_module(module, name, ImageKind::Surface)?.0))
}

pub fn cuTexRefCreate(out: Out<CUtexref>) -> Result {
    let context = current::context()?;
    out.check()?;
    out.write(Reference::create(context, ImageKind::Texture, None)?)
}

/// A module's reference stays until the module goes.
pub fn cuTexRefDestroy(handle: CUtexref) -> Result {
    if Reference::get(handle.0, ImageKind::Texture)?.variable.is_some() { Ok(()) } else { REFERENCES.remove(handle) }
}

/// A kernel reaches its module's references without being told.
pub fn cuParamSetTexRef(function: CUfunction, _unit: i32, handle: CUtexref) -> Result {
    current::function(function)?;
    state(handle).map(drop)
}

pub fn cuSurfRefSetArray(handle: CUsurfref, array: CUarray, flags: u32) -> Result {
    Reference::get(handle.0, ImageKind::Surface)?.change(|state| {
        require(ARRAYS.get(array)?.has_flag(CUDA_ARRAY3D_SURFACE_LDST) && flags == 0)?;
        bind(state, Binding::Array(array), array)
    })
}

pub fn cuSurfRefGetArray(out: Out<CUarray>, handle: CUsurfref) -> Result {
    out.write(bound_array(*Reference::get(handle.0, ImageKind::Surface)?.state.lock())?)
}

pub fn cuTexRefSetArray(handle: CUtexref, array: CUarray, _flags: u32) -> Result {
    change(handle, |state| bind(state, Binding::Array(array), array))
}

pub fn cuTexRefSetMipmappedArray(handle: CUtexref, mipmap: CUmipmappedArray, _flags: u32) -> Result {
    change(handle, |state| bind(state, Binding::Mipmap(mipmap), MIPMAPS.get(mipmap)?.base().handle))
}

/// The texture starts at the aligned address before the one given, and the program adds the difference to its fetches.
pub fn cuTexRefSetAddress_v2(offset: Out<usize>, handle: CUtexref, address: CUdeviceptr, size: usize) -> Result {
    let before = address % ALIGNMENT;
    change(handle, |state| {
        require(before == 0 || !offset.is_null())?;
        let bound = Binding::Linear { address: address - before, size: size.saturating_add(before as usize) };
        // The runtime unbinds with a null address.
        state.binding = if address == 0 { Binding::None } else { bound };
        Ok(())
    })?;
    offset.offer(before as usize);
    Ok(())
}

pub fn cuTexRefSetAddress2D_v3(
    handle: CUtexref,
    description: In<CUDA_ARRAY_DESCRIPTOR>,
    address: CUdeviceptr,
    pitch: usize,
) -> Result {
    change(handle, |state| {
        let CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels } = description.read()?;
        let binding = Binding::Pitched { address, size: [Width, Height], pitch };
        *state = State { binding, format: Format, channels: NumChannels, ..*state };
        Ok(())
    })
}

pub use cuTexRefSetAddress2D_v3 as cuTexRefSetAddress2D_v2;

pub fn cuTexRefSetFormat(handle: CUtexref, format: CUarray_format, channels: i32) -> Result {
    change(handle, |state| {
        *state = State { format, channels: channels as u32, ..*state };
        Ok(())
    })
}

pub fn cuTexRefSetAddressMode(handle: CUtexref, number: i32, mode: CUaddress_mode) -> Result {
    change(handle, |state| axis(number).map(|axis| state.sampler.addressMode[axis] = mode))
}

pub fn cuTexRefSetBorderColor(handle: CUtexref, colour: Out<f32>) -> Result {
    change(handle, |state| colour.cast().read().map(|colour| state.sampler.borderColor = colour))
}

pub fn cuTexRefSetFlags(handle: CUtexref, flags: u32) -> Result {
    change(handle, |state| require(flags & !descriptor::KNOWN_FLAGS == 0).map(|()| state.sampler.flags = flags))
}

pub fn cuTexRefSetFilterMode(handle: CUtexref, mode: CUfilter_mode) -> Result {
    change_sampler(handle, |sampler| sampler.filterMode = mode)
}

pub fn cuTexRefSetMipmapFilterMode(handle: CUtexref, mode: CUfilter_mode) -> Result {
    change_sampler(handle, |sampler| sampler.mipmapFilterMode = mode)
}

pub fn cuTexRefSetMipmapLevelBias(handle: CUtexref, bias: f32) -> Result {
    change_sampler(handle, |sampler| sampler.mipmapLevelBias = bias)
}

pub fn cuTexRefSetMipmapLevelClamp(handle: CUtexref, lowest: f32, highest: f32) -> Result {
    change_sampler(handle, |sampler| (sampler.minMipmapLevelClamp, sampler.maxMipmapLevelClamp) = (lowest, highest))
}

pub fn cuTexRefSetMaxAnisotropy(handle: CUtexref, ratio: u32) -> Result {
    change_sampler(handle, |sampler| sampler.maxAnisotropy = ratio)
}

pub fn cuTexRefGetAddress_v2(out: Out<CUdeviceptr>, handle: CUtexref) -> Result {
    match state(handle)?.binding {
        Binding::Linear { address, .. } | Binding::Pitched { address, .. } => out.write(address),
        _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
}

pub fn cuTexRefGetArray(out: Out<CUarray>, handle: CUtexref) -> Result {
    out.write(bound_array(state(handle)?)?)
}

pub fn cuTexRefGetMipmappedArray(out: Out<CUmipmappedArray>, handle: CUtexref) -> Result {
    if let Binding::Mipmap(mipmap) = state(handle)?.binding {
        out.write(mipmap)
    } else {
        Err(CUDA_ERROR_INVALID_VALUE.into())
    }
}

pub fn cuTexRefGetFormat(format: Out<CUarray_format>, channels: Out<i32>, handle: CUtexref) -> Result {
    let state = state(handle)?;
    format.offer(state.format);
    channels.offer(state.channels as i32);
    require(!format.is_null() || !channels.is_null())
}

pub fn cuTexRefGetAddressMode(out: Out<CUaddress_mode>, handle: CUtexref, number: i32) -> Result {
    out.write(state(handle)?.sampler.addressMode[axis(number)?])
}

pub fn cuTexRefGetBorderColor(out: Out<f32>, handle: CUtexref) -> Result {
    out.cast().write(state(handle)?.sampler.borderColor)
}

pub fn cuTexRefGetFlags(out: Out<u32>, handle: CUtexref) -> Result {
    out.write(state(handle)?.sampler.flags)
}

pub fn cuTexRefGetFilterMode(out: Out<CUfilter_mode>, handle: CUtexref) -> Result {
    out.write(state(handle)?.sampler.filterMode)
}

pub fn cuTexRefGetMipmapFilterMode(out: Out<CUfilter_mode>, handle: CUtexref) -> Result {
    out.write(state(handle)?.sampler.mipmapFilterMode)
}

pub fn cuTexRefGetMipmapLevelBias(out: Out<f32>, handle: CUtexref) -> Result {
    out.write(state(handle)?.sampler.mipmapLevelBias)
}

pub fn cuTexRefGetMipmapLevelClamp(lowest: Out<f32>, highest: Out<f32>, handle: CUtexref) -> Result {
    let sampler = state(handle)?.sampler;
    lowest.write(sampler.minMipmapLevelClamp).and(highest.write(sampler.maxMipmapLevelClamp))
}

pub fn cuTexRefGetMaxAnisotropy(out: Out<i32>, handle: CUtexref) -> Result {
    out.write(state(handle)?.sampler.maxAnisotropy as i32)
}
