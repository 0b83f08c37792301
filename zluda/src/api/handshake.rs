//! The answer by which the CUDA runtime recognises a driver at start-up.

use hmac::{Hmac, KeyInit, Mac};
use md2::Md2;

use crate::gpu::driver;
use crate::prelude::*;

const KEY: u128 = 0x146addae53a9a752aa0841360bf55a9f;

/// `addresses` are those of the modules table, the handshake table and its function, as the runtime was given them.
pub fn answer(request: u32, unix_seconds: u64, addresses: [usize; 3]) -> Result<[u8; 16]> {
    match request % 10 {
        0 => return Ok(0x5c67cb031c184133e8d14c1faa83d38e_u128.to_be_bytes()),
        1 => return Ok(0x5c67cb031c184118e8d14c1faa83d38e_u128.to_be_bytes()),
        _ => {}
    }
    let words = [driver::version(), request, std::process::id(), platform::c_thread_id() as u32];
    let mut message: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    message.extend(addresses.into_iter().flat_map(usize::to_le_bytes));
    message.extend(unix_seconds.to_le_bytes());
    for device in &driver::get()?.devices {
        message.extend(device.identity.uuid);
        message.extend(device.identity.pci.into_iter().flat_map(u32::to_le_bytes));
    }
    Ok(sign(&message))
}

fn sign(message: &[u8]) -> [u8; 16] {
    let mac = Hmac::<Md2>::new(&KEY.to_be_bytes().into());
    mac.chain_update(message).finalize().into_bytes().into()
}

#[test]
fn signs_as_the_runtime_expects() {
    let hex = "c8320000ca320000f03d0000004007e5c0b6a0e4227f0000c0c6a0e4227f0000b84482e4227f0000\
               91412e6b00000000101112131415161718191a1b1c1d1e1f070000000300000005000000";
    let byte = |start| u8::from_str_radix(&hex[start..start + 2], 16).unwrap();
    let message: Vec<_> = (0..hex.len()).step_by(2).map(byte).collect();
    assert_eq!(sign(&message), 0x55e0fd412dfd474fbc274f0c79a3a4b6_u128.to_be_bytes());
}
