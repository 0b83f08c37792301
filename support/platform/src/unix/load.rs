//! What the machine has to spare, and what a helper takes of it.

use std::fs;
use std::process::Child;
use std::time::Duration;

/// Has the calling thread, and the threads and processes that it starts, run only when a core is otherwise idle.
pub fn lower_priority() {
    // SAFETY: it takes plain numbers.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, 19) };
}

/// That of all its threads.
pub fn cpu_time(child: &Child) -> Option<Duration> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: the outputs are valid.
    let is_known = unsafe {
        libc::clock_getcpuclockid(child.id() as _, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0
    };
    is_known.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// The bytes that can be had without swapping, and within the limit of a container.
pub fn available_memory() -> Option<u64> {
    let report = fs::read_to_string("/proc/meminfo").ok()?;
    let line = report.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    let of_machine = line.split_whitespace().next()?.parse::<u64>().ok()? << 10;
    let of_group = |name| fs::read_to_string(format!("/sys/fs/cgroup/memory.{name}")).ok()?.trim().parse::<u64>().ok();
    let room = of_group("max").zip(of_group("current")).map(|(most, used)| most.saturating_sub(used));
    Some(of_machine.min(room.unwrap_or(u64::MAX)))
}
