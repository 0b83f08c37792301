//! One workgroup passes a message to another. It arrives only with the release and the acquire of LLVM's memory model.

use crate::kernel::Device;

/// A processor's spellings. The data are at byte 0, the flag at 256, and the receiver's answers at 512 and 768.
struct Model {
    machine: &'static str,
    workgroup: &'static str,
    /// The width of an access, and the name of the atomic exchange.
    word: &'static str,
    swap: &'static str,
    coherent: &'static str,
    wait: &'static str,
    release: &'static str,
    acquire: &'static str,
    /// An acquire that does not reach beyond the workgroup.
    narrow_acquire: &'static str,
}

#[rustfmt::skip]
const MODELS: [Model; 5] = [
    Model { machine: "gfx1030", workgroup: "s2", word: "dword", swap: "swap", coherent: "glc dlc", wait: "s_waitcnt 0", release: "s_waitcnt_vscnt null, 0", acquire: "buffer_gl1_inv; buffer_gl0_inv", narrow_acquire: "buffer_gl0_inv" },
    Model { machine: "gfx1100", workgroup: "s2", word: "b32", swap: "swap_b32", coherent: "glc", wait: "s_waitcnt 0", release: "s_waitcnt_vscnt null, 0", acquire: "buffer_gl1_inv; buffer_gl0_inv", narrow_acquire: "buffer_gl0_inv" },
    Model { machine: "gfx1201", workgroup: "ttmp9", word: "b32", swap: "swap_b32", coherent: "scope:SCOPE_DEV", wait: "s_wait_loadcnt 0", release: "s_wait_storecnt 0", acquire: "global_inv scope:SCOPE_DEV", narrow_acquire: "global_inv scope:SCOPE_SE" },
    Model { machine: "gfx90a", workgroup: "s2", word: "dword", swap: "swap", coherent: "glc", wait: "s_waitcnt 0", release: "s_waitcnt vmcnt(0)", acquire: "buffer_wbinvl1_vol", narrow_acquire: "" },
    Model { machine: "gfx942", workgroup: "s2", word: "dword", swap: "swap", coherent: "sc1", wait: "s_waitcnt 0", release: "buffer_wbl2 sc1; s_waitcnt vmcnt(0)", acquire: "buffer_inv sc1", narrow_acquire: "buffer_inv sc0" },
];

/// What the receiver reads after the flag. It has read the data before, and the sender stays until it is done.
fn received(model: &Model, release: &str, acquire: &str) -> u32 {
    let Model { workgroup, word, swap, coherent, wait, .. } = model;
    let load =
        |offset: u32, policy: &str| format!("global_load_{word} v3, v1, s[0:1] offset:{offset} {policy}; {wait}");
    let signal = |offset: u32, value: &str| format!("global_atomic_{swap} v1, {value}, s[0:1] offset:{offset}");
    let await_flag = |label: u32, offset: u32| {
        format!("{label}: {}; v_cmp_eq_u32 $vcc, 0, v3; s_cbranch_vccnz {label}b", load(offset, coherent))
    };
    // The sender only sleeps after its flag, since on CDNA2 a wait for a load would release its store too.
    let sender = format!(
        "{}; global_store_{word} v1, v2, s[0:1]; {release}; {}; {}",
        await_flag(1, 512),
        signal(256, "v2"),
        "s_sleep 1;".repeat(8)
    );
    let receiver = format!(
        "{}; {}; {}; {acquire}; {}; {}",
        load(0, ""),
        signal(512, "v2"),
        await_flag(2, 256),
        load(0, ""),
        signal(768, "v3")
    );

    let device = Device::strict(model.machine);
    let kernel = device.kernel(&format!("v_mov_b32 v1, 0; v_mov_b32 v2, 42; s_cmp_eq_u32 {workgroup}, 1; s_cbranch_scc1 3f; {sender}; s_endpgm; 3: {receiver}"));
    let buffer = device.zeros(256);
    assert_eq!(device.run(&kernel.dispatch(2, 1, buffer.address())).findings, []);
    assert_eq!(buffer.words()[0], 42, "the store arrives in the end");
    buffer.words()[768 / 4]
}

#[test]
fn a_message_needs_both_a_release_and_an_acquire() {
    for model @ Model { machine, release, acquire, narrow_acquire, .. } in &MODELS {
        let outcomes = [(*release, *acquire), ("", *acquire), (*release, *narrow_acquire)]
            .map(|(release, acquire)| received(model, release, acquire));
        assert_eq!(outcomes, [42, 0, 0], "{machine}");
    }
}
