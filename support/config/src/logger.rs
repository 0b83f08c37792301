//! The logger behind the `log` facade: one write to stderr for each message, prefixed with `zluda:`.

use std::io::Write;

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::settings;

/// Installs the logger at the level of `ZLUDA_LOG`. Each library and command calls it before it logs; later calls
/// do nothing.
pub fn init() {
    if log::set_logger(&Stderr).is_ok() {
        // A complaint about the setting itself must get out.
        log::set_max_level(LevelFilter::Warn);
        log::set_max_level(settings::LOG.get());
    }
}

struct Stderr;

impl Log for Stderr {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        // That crate tells of each header that it reads.
        metadata.level() <= log::max_level() && !metadata.target().starts_with("goblin")
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let level = match record.level() {
            Level::Error => "error",
            Level::Warn => "warning",
            Level::Info => "info",
            Level::Debug => "debug",
            Level::Trace => "trace",
        };
        let line = format!("zluda: {level}: {}\n", record.args());
        // A closed stderr is the host program's business.
        let _ = std::io::stderr().write_all(line.as_bytes());
    }

    fn flush(&self) {}
}
