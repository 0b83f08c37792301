//! The time that a check takes, against that of only unpacking the same PTX. Both run on one thread.
//!
//! It reads llama.cpp's CUDA library, which `cargo xtask clients llama` fetches, or the file that `CHECK_FILE` names.

use std::error::Error;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use config::paths::{self, Installation};

/// The process's CPU time where Linux tells it, so that a busy machine does not count.
fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let cpu_time = || {
        let threads = std::fs::read_dir("/proc/self/task").ok()?.flatten();
        let nanoseconds = |text: String| text.split(' ').next()?.parse::<u64>().ok();
        let times = threads.map(|thread| nanoseconds(std::fs::read_to_string(thread.path().join("schedstat")).ok()?));
        times.sum::<Option<u64>>().map(Duration::from_nanos)
    };
    let (start, cpu_start) = (Instant::now(), cpu_time());
    let result = work();
    (result, cpu_time().zip(cpu_start).map_or(start.elapsed(), |(end, start)| end - start))
}

fn main() -> Result<(), Box<dyn Error>> {
    let fetched = || Some(paths::data_dir()?.join("client-llama/lib/libggml-cuda.so"));
    let Some(file) = std::env::var_os("CHECK_FILE").map(PathBuf::from).or_else(fetched).filter(|file| file.exists())
    else {
        println!("check_speed: skipped; run `cargo xtask clients llama` first");
        return Ok(());
    };
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    let (bytes, installation) = (std::fs::read(&file)?, Installation::at(std::env::var("ZLUDA_DIST")?));
    let unpack = || {
        let sources = sources::modules_in_file("", &bytes, 86).flatten().flatten();
        sources.map(|source| source.text.len()).sum::<usize>()
    };
    let (size, unpacking) = (0..3).map(|_| timed(unpack)).min().ok_or("nothing was timed")?;
    let (report, checking) = timed(|| check::check(&[file], &installation, |_| {}));
    let kernels: usize = report?.files.iter().map(|file| file.kernels).sum();
    println!("{} MB of PTX, {kernels} kernels", size / 1_000_000);
    println!("unpacking {unpacking:.2?}, checking {checking:.2?}: {:.1} times", checking.div_duration_f64(unpacking));
    Ok(())
}
