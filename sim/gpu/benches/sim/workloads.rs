//! Four kernels of `tests/kernels`, built by clang, with their inputs and their C twins.

use std::env;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use goblin::elf::Elf;
use goblin::elf::program_header::PT_LOAD;
use gpu::{Access, AddressSpace, Dispatch};
use libloading::Library;

use crate::buffer::Buffer;

pub struct Workload {
    pub name: &'static str,
    pub dispatch: Dispatch,
    /// A buffer that the kernel fills, and how far its floats may be from C's. 0 demands equal bits.
    pub output: Buffer,
    pub tolerance: f32,
    _buffers: Vec<Buffer>,
}

/// Each kernel, and the work-items that it is measured with.
pub const KERNELS: [(&str, u32); 4] =
    [("saxpy", 1 << 21), ("nbody", 3072), ("black_scholes", 1 << 19), ("blake2b", 1 << 16)];

impl Workload {
    pub fn new(space: &Arc<AddressSpace>, name: &'static str, items: u32, folder: &Path) -> Self {
        let random = |count: u32, low: f32, high: f32| {
            let fraction =
                |index: u32| (index.wrapping_mul(0x9e37_79b9) ^ count).wrapping_mul(0x85eb_ca6b) as f32 / 2f32.powi(32);
            let words: Vec<_> = (0..count).map(|index| (low + (high - low) * fraction(index)).to_bits()).collect();
            Buffer::of_words(space, &words)
        };
        let at = |buffer: &Buffer| vec![buffer.address() as u32, (buffer.address() >> 32) as u32];
        let (mut arguments, block, output, tolerance, mut buffers) = match name {
            "saxpy" => {
                let (x, y) = (random(items, -1.0, 1.0), random(items, 0.0, 1.0));
                ([vec![items, 1.7f32.to_bits()], at(&x), at(&y)].concat(), 256, y, 1e-6, vec![x])
            }
            "nbody" => {
                let (bodies, result) = (random(4 * items, 0.0, 1.0), random(4 * items, 0.0, 0.0));
                ([at(&bodies), at(&result), vec![items, 0.01f32.to_bits()]].concat(), 128, result, 1e-4, vec![bodies])
            }
            "black_scholes" => {
                let call = random(items, 0.0, 0.0);
                let others =
                    [(0.0, 0.0), (20.0, 80.0), (70.0, 25.0), (0.25, 5.0)].map(|(low, high)| random(items, low, high));
                let pointers = [&call].into_iter().chain(&others).flat_map(at);
                (pointers.chain([0.02f32.to_bits(), 0.3f32.to_bits(), items]).collect(), 128, call, 1e-4, others.into())
            }
            _ => {
                let (messages, digests) = (random(32 * items, 0.0, 1.0), random(8 * items, 0.0, 0.0));
                ([at(&messages), at(&digests), vec![items]].concat(), 128, digests, 0.0, vec![messages])
            }
        };
        // The hidden arguments: the number of workgroups, and their size.
        arguments.resize(arguments.len().next_multiple_of(2), 0);
        arguments.extend([items.div_ceil(block), 1, 1, block | 1 << 16, 1, 0]);
        let arguments = Buffer::of_words(space, &arguments);

        let (code, descriptor, group_segment_size) = load(space, &compile_kernel(name, folder), name);
        let dispatch = Dispatch {
            kernel_object: code.address() + descriptor,
            kernarg_address: arguments.address(),
            grid_size: [items, 1, 1],
            workgroup_size: [block as u16, 1, 1],
            group_segment_size,
            ..Dispatch::default()
        };
        buffers.extend([arguments, code]);
        Self { name, dispatch, output, tolerance, _buffers: buffers }
    }

    pub fn run_in_c(&self, baseline: &Library) {
        // SAFETY: `baseline.c` defines this function, which takes the kernel's arguments.
        unsafe { baseline.get::<unsafe extern "C" fn(u64)>(self.name).unwrap()(self.dispatch.kernarg_address) }
    }
}

pub fn compile_baseline(folder: &Path) -> Library {
    let library = folder.join("baseline.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/sim/baseline.c");
    let options = ["-O2", "-fno-tree-vectorize", "-fno-tree-slp-vectorize", "-fno-math-errno", "-shared", "-fPIC"];
    run(Command::new("cc").args(options).args([source, "-lm", "-o"]).arg(&library));
    // SAFETY: the library has no initialisers.
    unsafe { Library::new(library) }.unwrap()
}

fn compile_kernel(name: &str, folder: &Path) -> Vec<u8> {
    let clang = env::var_os("CLANG").expect("CLANG is not set; run `cargo xtask bench sim`");
    let source = format!("{}/../../tests/kernels/{name}.cu", env!("CARGO_MANIFEST_DIR"));
    let object = folder.join(format!("{name}.hsaco"));
    let options = "-x hip --offload-arch=gfx1100 --cuda-device-only -nogpuinc -O3 -std=c++17 \
        --no-gpu-bundle-output -mcode-object-version=5";
    if !object.exists() {
        run(Command::new(clang).args(options.split(' ')).args([&source, "-o"]).arg(&object));
    }
    std::fs::read(object).unwrap()
}

fn run(command: &mut Command) {
    assert!(command.status().is_ok_and(|status| status.success()), "{command:?} failed");
}

/// Loads a code object that has no relocations. Also gives the offset of the kernel's descriptor,
/// and its size of LDS.
fn load(space: &Arc<AddressSpace>, file: &[u8], kernel: &str) -> (Buffer, u64, u32) {
    let elf = Elf::parse(file).unwrap();
    let mut image = Vec::new();
    for segment in elf.program_headers.iter().filter(|segment| segment.p_type == PT_LOAD) {
        image.resize(segment.p_vaddr as usize, 0);
        image.extend(&file[segment.file_range()]);
    }
    let is_descriptor = |name: &str| name.strip_suffix(".kd") == Some(kernel);
    let descriptor = elf.dynsyms.iter().find(|symbol| is_descriptor(&elf.dynstrtab[symbol.st_name])).unwrap().st_value;
    let lds = u32::from_le_bytes(*image[descriptor as usize..].first_chunk().unwrap());
    (Buffer::new(space, &image, Access::ReadExecute), descriptor, lds)
}
