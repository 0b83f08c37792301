//! What can be told without loading anything: our files, the settings, the profiles and the cache.

use cache::DiskCache;
use config::paths::{self, Installation};
use config::{libraries, settings};
use profile::Profiles;

use super::Finding;

pub fn installation(tree: &Installation) -> Vec<Finding> {
    let topic = "installation";
    let remedy = "unpack the whole archive again; the command finds its libraries beside itself";
    let software_gpu = cfg!(unix).then(|| tree.software_gpu());
    let files =
        [tree.driver(), tree.dump_layer(), tree.redirector()].into_iter().chain(software_gpu).chain(tree.libraries());
    let missing = files.filter(|file| !file.is_file());
    let mut findings: Vec<_> =
        missing.map(|file| Finding::bad(topic, format!("{} is missing", file.display()), remedy)).collect();
    if findings.is_empty() {
        findings.push(Finding::good(topic, format!("{} {}", tree.command().display(), env!("CARGO_PKG_VERSION"))));
        let names: Vec<_> = libraries::ALL.iter().filter(|it| !it.files().is_empty()).map(|it| it.name).collect();
        findings.push(Finding::good("libraries", format!("ours replace {}", names.join(", "))));
    }
    findings
}

pub fn settings() -> Vec<Finding> {
    let topic = "settings";
    let judge = |row: &settings::Row| {
        let value = std::env::var_os(row.name).filter(|value| !value.is_empty())?;
        let text = format!("{}={}", row.name, value.display());
        Some(match (row.accepts)(&value) {
            true => Finding::good(topic, text),
            false => Finding::doubtful(topic, text + " is ignored", format!("give it {}", row.values)),
        })
    };
    let misspelt = settings::misspellings().into_iter().filter_map(|complaint| {
        let (cause, advice) = complaint.split_once("; ")?;
        Some(Finding::doubtful(topic, cause, advice))
    });
    let findings: Vec<_> = settings::ALL.iter().filter_map(judge).chain(misspelt).collect();
    if findings.is_empty() { vec![Finding::good(topic, "all at their defaults")] } else { findings }
}

/// HIP builds its own copy kernels with these, and without them says that it is out of memory.
pub fn device_libraries() -> Option<Finding> {
    let dirs = std::env::var_os("HIP_DEVICE_LIB_PATH").filter(|dirs| !dirs.is_empty())?;
    let has_them = std::env::split_paths(&dirs).any(|dir| dir.join("ocml.bc").is_file());
    let text = format!("HIP_DEVICE_LIB_PATH={} has no device libraries that you can read", dirs.display());
    (!has_them).then(|| Finding::bad("settings", text, "unset it, since comgr has its own"))
}

pub fn profiles() -> Finding {
    let topic = "profiles";
    match Profiles::load() {
        Ok(profiles) => {
            let own = paths::profiles_file().filter(|file| file.exists());
            let own = own.map_or(String::new(), |file| format!(" (yours are in {})", file.display()));
            Finding::good(topic, profiles.iter().map(|(name, _)| name).collect::<Vec<_>>().join(", ") + &own)
        }
        Err(error) => {
            Finding::bad(topic, error, "mend or remove that file; docs/reference/profiles.md gives the format")
        }
    }
}

pub fn cache() -> Finding {
    let topic = "cache";
    let Some(cache) = DiskCache::from_settings() else {
        return Finding::doubtful(topic, "there is no home folder, so every run compiles", "set ZLUDA_CACHE_DIR");
    };
    let dir = cache.dir();
    // The cache makes its folder at first use, for its owner alone.
    let existing = dir.ancestors().find(|dir| dir.exists()).unwrap_or(".".as_ref());
    match tempfile::tempfile_in(existing).and_then(|mut file| std::io::Write::write_all(&mut file, b"test")) {
        Ok(()) => Finding::good(topic, describe_cache(&cache)),
        Err(error) => {
            let text = format!("cannot write to {}, so every run compiles: {error}", dir.display());
            let is_full = error.kind() == std::io::ErrorKind::StorageFull;
            let remedy = if is_full {
                "free some space, as with `zluda cache clear`"
            } else {
                "set ZLUDA_CACHE_DIR to a folder of your own"
            };
            Finding::doubtful(topic, text, remedy)
        }
    }
}

pub fn describe_cache(cache: &DiskCache) -> String {
    let usage = cache.usage();
    let mebibytes = |bytes: u64| bytes as f64 / f64::from(1 << 20);
    let (used, capacity) = (mebibytes(usage.bytes), mebibytes(cache.capacity()));
    format!("{}: {} entries, {used:.1} of {capacity:.0} MiB", cache.dir().display(), usage.entries)
}
