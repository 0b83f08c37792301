//! Kernels made of bare instructions.

use std::sync::Arc;

use gpu::{Access, AddressSpace, Config, Dispatch, Gpu, Outcome};
use isa::{Machine, WaveSize};

use crate::assembler::assemble_for;
use crate::buffer::Buffer;

/// A kernel descriptor's 16 words.
pub type Descriptor = [u32; 16];

/// The code follows its descriptor. The kernel has 64 VGPRs, IEEE mode and all denormals. It gets the
/// kernel argument address in s[0:1], its workgroup's id in s2 to s4, and its work-item's id in v0.
pub fn descriptor(wave: WaveSize) -> Descriptor {
    let is_wave32 = wave == WaveSize::Wave32;
    let mut words = [0; 16];
    words[4] = size_of::<Descriptor>() as u32;
    words[12] = if is_wave32 { 7 } else { 15 } | 0xf << 16 | 1 << 21 | 1 << 23;
    words[13] = 2 << 1 | 0b111 << 7 | 2 << 11;
    words[14] = 1 << 3 | u32::from(is_wave32) << 10;
    words
}

pub struct Kernel {
    pub code: Buffer,
}

impl Kernel {
    pub fn new(space: &Arc<AddressSpace>, descriptor: Descriptor, code: &[u32]) -> Self {
        let bytes: Vec<u8> = descriptor.iter().chain(code).flat_map(|word| word.to_le_bytes()).collect();
        Self { code: Buffer::new(space, &bytes, Access::ReadExecute) }
    }

    /// The address of the word at this position in the code.
    pub fn pc(&self, word: u64) -> u64 {
        self.code.address() + size_of::<Descriptor>() as u64 + 4 * word
    }

    /// A launch in one dimension. The "argument address" is the kernel's one argument.
    pub fn dispatch(&self, workgroups: u32, size: u16, argument: u64) -> Dispatch {
        Dispatch {
            kernel_object: self.code.address(),
            kernarg_address: argument,
            grid_size: [workgroups * u32::from(size), 1, 1],
            workgroup_size: [size, 1, 1],
            ..Dispatch::default()
        }
    }
}

/// A GPU with an address space of its own.
pub struct Device {
    pub space: Arc<AddressSpace>,
    pub gpu: Gpu,
}

impl Device {
    pub fn new(config: Config) -> Self {
        let space = Arc::new(AddressSpace::new());
        Self { gpu: Gpu::new(space.clone(), config), space }
    }

    pub fn plain() -> Self {
        Self::new(Config::default())
    }

    /// One thread of a machine, with hazards checked.
    pub fn strict(name: &str) -> Self {
        Self::new(Config { machine: Machine::named(name).unwrap(), hazards: true, threads: 1, ..Config::default() })
    }

    /// A kernel in the machine's own wave size, which ends after `source`. CDNA gets 64 accumulation registers too.
    pub fn kernel(&self, source: &str) -> Kernel {
        let machine = self.gpu.config().machine;
        let mut descriptor = descriptor(machine.wave);
        descriptor[11] = if machine.is_cdna() { 15 } else { 0 };
        Kernel::new(&self.space, descriptor, &assemble_for(machine, &[format!("{source}; s_endpgm")], machine.wave)[0])
    }

    pub fn zeros(&self, words: usize) -> Buffer {
        Buffer::of_words(&self.space, &vec![0; words])
    }

    /// Runs a kernel that must not fault.
    pub fn run(&self, dispatch: &Dispatch) -> Outcome {
        let outcome = self.gpu.run(dispatch);
        assert_eq!(outcome.fault, None);
        outcome
    }
}

impl Buffer {
    /// Writes as the host does, perhaps while a kernel runs.
    pub fn write(&self, first: usize, words: &[u32]) {
        assert!(4 * (first + words.len()) as u64 <= self.allocation.size);
        for (index, &word) in (first..).zip(words) {
            // SAFETY: the word lies in the buffer.
            unsafe { (self.address() as *mut u32).add(index).write_volatile(word) };
        }
    }
}

/// The machine of the tests that name no other.
pub fn gfx1100() -> &'static Machine {
    Config::default().machine
}
