//! Files and streams that gzip or Zstandard has packed, as programs ship their PTX.

use std::io::{self, Read};

use fatbin::MAX_UNPACKED_SIZE;
use flate2::bufread::GzDecoder;
use ruzstd::decoding::StreamingDecoder;

pub const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 8];
pub const ZSTANDARD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// The contents of the one stream that `bytes` start with, or `None` if they start with no such stream.
pub fn decompress(bytes: &[u8]) -> Option<io::Result<Vec<u8>>> {
    if bytes.starts_with(&GZIP_MAGIC) {
        Some(read_all(GzDecoder::new(bytes)))
    } else if bytes.starts_with(&ZSTANDARD_MAGIC) {
        Some(StreamingDecoder::new(bytes).map_err(io::Error::other).and_then(read_all))
    } else {
        None
    }
}

fn read_all(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut contents = Vec::new();
    if stream.take(MAX_UNPACKED_SIZE + 1).read_to_end(&mut contents)? as u64 > MAX_UNPACKED_SIZE {
        return Err(io::Error::other(format!("it unpacks to more than the limit of {MAX_UNPACKED_SIZE} bytes")));
    }
    Ok(contents)
}
