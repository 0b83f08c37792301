//! Compares our declarations with AMD's headers, by handing a C++ compiler one assertion for each fact.

use std::mem::offset_of;
use std::process::Command;

use crate::device::ATTRIBUTES;
use crate::hsa::{self, HsaEvent};
use crate::sys::*;

/// The size of a structure and the offsets of some fields, as C expressions with their values.
macro_rules! layout {
    ($name:ident: $($field:ident),*) => {[
        (format!("sizeof({})", stringify!($name)), size_of::<$name>()),
        $((
            format!("offsetof({}, {})", stringify!($name), stringify!($field).trim_start_matches("r#")),
            offset_of!($name, $field),
        )),*
    ]};
}

fn check(prefix: &str, header: &str, facts: &[(String, usize)]) {
    let Ok(root) = std::env::var(prefix) else {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{prefix} names no folder with {header}");
        return eprintln!("skipped: {prefix} names no folder with {header}");
    };
    let mut source = format!(
        "#define __HIP_PLATFORM_AMD__\n#define __HIP_DISABLE_CPP_FUNCTIONS__\n#include <cstddef>\n#include <{header}>\n\
         template <class R, class... T> constexpr size_t sizes(R (*)(T...)) {{\n\
             size_t sum = 0; ((sum = sum * 7 + sizeof(T)), ...); return sum; }}\n"
    );
    source.extend(facts.iter().map(|(fact, value)| format!("static_assert({fact} == {value}ull);\n")));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("check.cpp"), source).unwrap();
    let output = Command::new("c++")
        .args(["-std=c++17", "-fsyntax-only", "-w", "-idirafter", &format!("{root}/include"), "check.cpp"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn hip_declarations_match_the_headers() {
    let mut facts: Vec<_> = CONSTANTS.iter().map(|(name, value)| (name.to_string(), *value as usize)).collect();
    facts.extend(ATTRIBUTES.iter().map(|&it| (format!("hipDeviceAttribute{it:?}"), it as usize)));
    facts.extend(layout!(hipDeviceProp_tR0600: luid, luidDeviceNodeMask, gcnArchName));
    facts.extend(layout!(hipMemLocation: r#type, id));
    facts.extend(layout!(hipMemAllocationProp: r#type, requestedHandleType, location, allocFlags));
    facts.extend(layout!(hipMemAccessDesc: location, flags));
    facts.extend(layout!(hipKernelNodeParams: blockDim, extra, func, gridDim, kernelParams, sharedMemBytes));
    facts.extend(layout!(hipExternalMemoryHandleDesc: r#type, handle, size, flags));
    facts.extend(layout!(hipExternalMemoryBufferDesc: offset, size, flags));
    facts.push(("sizeof(hipIpcMemHandle_t)".into(), size_of::<IpcHandle>()));
    for (name, arguments) in Api::SIGNATURES {
        facts.push((format!("sizes({name})"), arguments.iter().fold(0, |sum, (_, size)| sum * 7 + size)));
    }
    check("HIP_PATH", "hip/hip_runtime_api.h", &facts);
}

#[test]
fn hsa_declarations_match_the_headers() {
    let facts = [
        ("HSA_AMD_GPU_MEMORY_FAULT_EVENT", hsa::HSA_AMD_GPU_MEMORY_FAULT_EVENT as usize),
        ("HSA_AMD_AGENT_INFO_BDFID", hsa::HSA_AMD_AGENT_INFO_BDFID as usize),
        ("HSA_AMD_AGENT_INFO_DOMAIN", hsa::HSA_AMD_AGENT_INFO_DOMAIN as usize),
        ("HSA_SIGNAL_CONDITION_EQ", hsa::HSA_SIGNAL_CONDITION_EQ as usize),
        ("HSA_AGENT_INFO_DEVICE", hsa::HSA_AGENT_INFO_DEVICE as usize),
        ("HSA_DEVICE_TYPE_GPU", hsa::HSA_DEVICE_TYPE_GPU as usize),
        ("HSA_ACCESS_PERMISSION_RO", crate::Access::Read as usize),
        ("HSA_ACCESS_PERMISSION_RW", crate::Access::ReadWrite as usize),
        ("offsetof(hsa_amd_memory_access_desc_t, agent_handle)", offset_of!(hsa::HsaAccess, agent_handle)),
        ("HSA_STATUS_ERROR", hsa::HSA_STATUS_ERROR as usize),
        ("offsetof(hsa_amd_event_t, event_type)", offset_of!(HsaEvent, event_type)),
        ("offsetof(hsa_amd_event_t, memory_fault.agent)", offset_of!(HsaEvent, agent)),
        ("offsetof(hsa_amd_event_t, memory_fault.virtual_address)", offset_of!(HsaEvent, virtual_address)),
    ];
    check("HSA_PATH", "hsa/hsa_ext_amd.h", &facts.map(|(fact, value)| (fact.to_owned(), value)));
}
