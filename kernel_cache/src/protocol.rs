//! What passes between a program and its workers: one MessagePack value each way for each kernel.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{Kernel, Source};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Output {
    CodeObject,
    Assembly,
    Relocatable,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request<'a> {
    /// The module of the `Compile` requests that follow. Real ones reach 27 MB, so it is sent once. There is no reply.
    Module(Cow<'a, [Source]>),
    Compile {
        kernel: Cow<'a, str>,
        options: Cow<'a, ptx::Options>,
        output: Output,
    },
    Link {
        target: ptx::Target,
        objects: Vec<ByteBuf>,
    },
}

pub(crate) type Reply = Result<Product, Refusal>;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Product {
    Kernel(Kernel),
    /// Assembly, an object file, or the result of linking.
    Bytes(ByteBuf),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Refusal {
    BadPtx(ptx::Error),
    /// LLVM refused what was made of the PTX, with this log.
    Llvm(String),
    /// No kernel can be compiled, for this reason.
    Unavailable(String),
}

pub(crate) fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = rmp_serde::to_vec(message).map_err(io::Error::other)?;
    to.write_all(&(bytes.len() as u64).to_le_bytes())?;
    to.write_all(&bytes)
}

pub(crate) fn receive<T: DeserializeOwned>(mut from: impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    let mut bytes = Vec::new();
    from.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
    rmp_serde::from_slice(&bytes).map_err(io::Error::other)
}
