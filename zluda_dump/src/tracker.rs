//! What the layer must remember of a program's calls in order to record its launches.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;

use config::settings;
use cuda_types::*;
use dump::driver::Driver;
use dump::format::{ArrayShape, Image, Resource};
use dump::get;
use dump::store::Store;
use parking_lot::Mutex;

use crate::graph::Graphs;
use crate::kernel::Staged;
use crate::kit::Kit;
use crate::memory::Memory;
use crate::modules::Modules;
use crate::snapshot::Snapshots;

pub struct Tracker {
    pub driver: &'static Driver,
    pub dir: PathBuf,
    pub store: Store,
    pub memory: Mutex<Memory>,
    pub modules: Mutex<Modules>,
    pub images: Mutex<Images>,
    pub graphs: Mutex<Graphs>,
    /// By the id of their context.
    pub spare_kits: Mutex<HashMap<u64, Vec<Kit>>>,
    /// The addresses and arrays that OpenGL's mapped objects have given.
    pub lent: Mutex<HashMap<Lender, Vec<u64>>>,
    /// What `cuParamSet*` and their kin have prepared for `cuLaunch`.
    pub staged: Mutex<HashMap<CUfunction, Staged>>,
    pub snapshots: Snapshots,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Lender {
    Resource(CUgraphicsResource),
    /// By OpenGL's name, as before CUDA 3.
    Buffer(u32),
}

#[derive(Default)]
pub struct Images {
    /// The live arrays that an image has shown, by handle. NVIDIA's driver crashes on a stale handle.
    pub arrays: HashMap<u64, ArrayShape>,
    pub textures: HashMap<u64, Image>,
    pub surfaces: HashMap<u64, Image>,
    /// What each texture reference was last bound to. The driver does not tell the sizes.
    pub bindings: HashMap<CUtexref, Resource>,
}

impl Tracker {
    pub fn new(driver: &'static Driver, dir: PathBuf, index: File) -> Tracker {
        Tracker {
            driver,
            store: Store::new(&dir, settings::DUMP_LIMIT.get().map_or(u64::MAX, |limit| limit.0)),
            dir,
            memory: Mutex::default(),
            modules: Mutex::default(),
            images: Mutex::default(),
            graphs: Mutex::default(),
            spare_kits: Mutex::default(),
            lent: Mutex::default(),
            staged: Mutex::default(),
            snapshots: Snapshots::new(index),
        }
    }

    /// A live array as what an image shows.
    pub fn array(&self, array: CUarray) -> Resource {
        // SAFETY: the output is valid.
        let shape = unsafe { get!(self.driver, cuArray3DGetDescriptor_v2(array)) }
            .ok()
            .map(|it: CUDA_ARRAY3D_DESCRIPTOR| ArrayShape::from(it));
        self.images.lock().arrays.extend(shape.map(|shape| (array.0 as u64, shape)));
        Resource::Array { pointer: array.0 as u64, flags: shape.map_or(0, |shape| shape.flags) }
    }

    pub fn mipmap(&self, mipmap: CUmipmappedArray) -> Resource {
        // SAFETY: the output is valid.
        let levels =
            (0..).map_while(|level| unsafe { get!(self.driver, cuMipmappedArrayGetLevel(mipmap, level)) }.ok());
        Resource::MipmappedArray { levels: levels.map(|level| self.array(level).addresses()[0]).collect() }
    }
}
