//! Any file is read or refused, and no entry unpacks to more than the limit.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = fatbin::scan(bytes) else { return };
    for found in file.containers {
        let _ = found.container.choose_ptx(86).map_err(|refusal| refusal.to_string());
        for unpacked in found.container.entries().iter().filter_map(|entry| entry.unpack().ok()) {
            assert!(unpacked.len() as u64 <= fatbin::MAX_UNPACKED_SIZE);
        }
    }
});
