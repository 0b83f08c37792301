//! A kernel compiled at run time, launched on two streams in turn.

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};

const SOURCE: &str = r#"extern "C" __global__ void add(int* a, int k) { a[threadIdx.x] += k * threadIdx.x; }"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = CudaContext::new(0)?;
    let add = context.load_module(cudarc::nvrtc::compile_ptx(SOURCE)?)?.load_function("add")?;
    let streams = [context.default_stream(), context.new_stream()?];
    let mut numbers = streams[0].alloc_zeros::<i32>(256)?;
    let shape = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };
    for (stream, factor) in streams.iter().zip([2, 3]) {
        // SAFETY: the arguments are the kernel's, and there is a number for each thread.
        unsafe { stream.launch_builder(&add).arg(&mut numbers).arg(&factor).launch(shape) }?;
    }
    assert_eq!(streams[0].clone_dtoh(&numbers)?, (0..256).map(|index| 5 * index).collect::<Vec<_>>());
    println!("right");
    Ok(())
}
