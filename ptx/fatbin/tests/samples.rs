//! The samples in `tests/fatbin` against their index, which cuobjdump confirmed, and damaged copies of them.

use fatbin::{Compression, Container, Error, Format, Kind, scan};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../tests/fatbin/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn index() -> Vec<Value> {
    let index: Value = serde_json::from_slice(&sample("index.json")).unwrap();
    index["samples"].as_array().unwrap().clone()
}

/// A file's entries in the index's terms.
fn describe(file: &[u8]) -> Result<Value, Error> {
    let mut rows = Vec::new();
    for (number, found) in scan(file)?.containers.iter().enumerate() {
        for entry in found.container.entries() {
            let architecture = entry.architecture.to_string();
            let mut row = json!({
                "section": found.section,
                "container": number,
                "kind": match entry.kind { Kind::Ptx => "ptx", Kind::Cubin => "cubin", Kind::LtoIr => "lto", Kind::Unknown(_) => "?" },
                "arch": entry.architecture.number,
                "suffix": architecture.trim_start_matches(char::is_numeric),
                "version": format!("{}.{}", entry.version.0, entry.version.1),
                "compression": format!("{:?}", entry.compression).to_lowercase(),
                "flags": entry.flags,
            });
            if matches!(entry.kind, Kind::Ptx | Kind::Cubin) {
                let payload = entry.unpack()?;
                row["size"] = payload.len().into();
                row["sha256"] = format!("{:x}", Sha256::digest(&payload)).into();
            }
            rows.push(row);
        }
    }
    Ok(rows.into())
}

#[test]
fn every_sample_is_read_as_the_index_says() {
    let index = index();
    assert!(index.len() >= 28);
    for row in index {
        let file = sample(row["file"].as_str().unwrap());
        assert_eq!(describe(&file).unwrap(), row["entries"], "{}", row["file"]);
        let versions: Vec<u32> = scan(&file).unwrap().wrappers.iter().map(|wrapper| wrapper.version()).collect();
        assert_eq!(&json!(versions), row.get("wrapper_versions").unwrap_or(&json!([])), "{}", row["file"]);
    }
}

#[test]
fn a_cut_container_is_an_error_and_a_changed_byte_no_panic() {
    for name in ["cuda121_compress_all.fatbin", "cuda130_compress_all.fatbin"] {
        let file = sample(name);
        for at in 4..file.len() {
            assert!(describe(&file[..at]).is_err(), "{name} cut at {at}");
            let mut changed = file.clone();
            changed[at] ^= 0x81;
            let _ = describe(&changed);
        }
    }
}

#[test]
fn a_claimed_size_is_not_believed() {
    for (name, compression) in
        [("cuda121_ptx_only.fatbin", Compression::Lz4), ("cuda130_ptx_only.fatbin", Compression::Zstd)]
    {
        let unpack_claiming = |size: u64| {
            let mut file = sample(name);
            file[16 + 56..][..8].copy_from_slice(&size.to_le_bytes());
            let container = Container::parse(&file).unwrap();
            assert_eq!(container.entries()[0].compression, compression);
            container.entries()[0].unpack().unwrap_err()
        };
        assert_eq!(unpack_claiming(1 << 40), Error::TooLarge { size: 1 << 40 });
        assert!(matches!(unpack_claiming(1 << 29), Error::Damaged { .. }));
        assert!(matches!(unpack_claiming(10), Error::Damaged { .. }));
    }
}

fn chosen(name: &str, architecture: u32) -> Result<String, String> {
    let file = sample(name);
    let container = Container::parse(&file).unwrap();
    container.choose_ptx(architecture).map(|entry| entry.architecture.to_string()).map_err(|error| error.to_string())
}

#[test]
fn the_newest_admitted_ptx_is_chosen_or_else_the_oldest() {
    let file = sample("cuda130_multi_arch.fatbin");
    let container = Container::parse(&file).unwrap();
    let ptx = container.entries().iter().filter(|entry| entry.kind == Kind::Ptx);
    let mut numbers: Vec<u32> = ptx.map(|entry| entry.architecture.number).collect();
    numbers.sort();
    assert!(numbers.len() > 1);
    for pair in numbers.windows(2) {
        assert_eq!(chosen("cuda130_multi_arch.fatbin", pair[1] - 1), Ok(pair[0].to_string()));
        assert_eq!(chosen("cuda130_multi_arch.fatbin", pair[1]), Ok(pair[1].to_string()));
    }
    assert_eq!(chosen("cuda130_multi_arch.fatbin", 30), Ok(numbers[0].to_string()));
}

#[test]
fn a_module_without_ptx_names_what_it_has_and_the_remedy() {
    let message = chosen("cuda130_cubin_only.fatbin", 86).unwrap_err();
    assert!(message.contains("sm_80") && message.contains("-gencode arch=compute_80,code=compute_80"), "{message}");
    assert!(chosen("cuda130_lto_only.fatbin", 86).unwrap_err().contains("lto_80"));
}

#[test]
fn a_cubin_tells_its_architecture() {
    for name in ["cuda121_default.fatbin", "cuda130_default.fatbin"] {
        let file = sample(name);
        let cubin = Container::parse(&file).unwrap().entries()[0].unpack().unwrap();
        assert_eq!(Format::of(&cubin), Format::Elf);
        assert_eq!(fatbin::cubin_architecture(&cubin).unwrap().number, 80, "{name}");
    }
    assert_eq!(fatbin::cubin_architecture(&sample("cuda130_host.so.bin")), None);
}

/// A PE image with one section, padded on disk with bytes that are no container.
fn pe_with(name: &[u8; 8], contents: &[u8]) -> Vec<u8> {
    let mut file = vec![0; 0x200];
    let mut put = |offset: usize, bytes: &[u8]| file[offset..][..bytes.len()].copy_from_slice(bytes);
    put(0, b"MZ");
    put(60, &0x80u32.to_le_bytes());
    put(0x80, b"PE\0\0\x64\x86\x01\0");
    put(0x98, name);
    put(0x98 + 8, &(contents.len() as u32).to_le_bytes());
    put(0x98 + 16, &(contents.len() as u32 + 64).to_le_bytes());
    put(0x98 + 20, &0x200u32.to_le_bytes());
    [&file, contents, &[0xcc; 64]].concat()
}

#[test]
fn containers_are_found_in_a_pe_host() {
    let (first, second) = (sample("cuda130_default.fatbin"), sample("cuda121_default.fatbin"));
    let file = pe_with(b".nv_fatb", &[&first[..], &[0; 8], &second].concat());
    let found: Vec<&[u8]> = scan(&file).unwrap().containers.iter().map(|found| found.container.bytes()).collect();
    assert_eq!(found, [first, second]);
    assert!(scan(&pe_with(b".rdata\0\0", found[0])).unwrap().containers.is_empty());
}

#[test]
fn containers_are_found_in_every_member_of_an_archive() {
    let mut archive = b"!<arch>\n".to_vec();
    let members = [
        ("a.o/", sample("cuda130_host.so.bin")),
        ("notes/", b"text".to_vec()),
        ("a.o/", sample("cuda121_host_rdc.so.bin")),
    ];
    for (name, bytes) in &members {
        archive.extend(format!("{name:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, bytes.len()).bytes());
        archive.extend(bytes);
    }
    let host = scan(&archive).unwrap();
    let found: Vec<_> =
        host.containers.iter().map(|found| (found.member.as_deref().unwrap(), found.is_relocatable())).collect();
    let alone = scan(&members[0].1).unwrap().containers.len();
    assert_eq!(found[..alone], vec![("a.o", false); alone]);
    assert_eq!(found[alone..], [("a.o", true), ("a.o", true), ("a.o", false)]);
}
