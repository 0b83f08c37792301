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
    /// The module of the `Compile` and `Outline` requests that follow. Real ones reach 27 MB, so it is sent once. There is no reply.
    Module(Vec<Source>),
    Compile {
        kernel: Cow<'a, str>,
        options: Cow<'a, ptx::Options>,
        output: Output,
    },
    Outline {
        kernel: Cow<'a, str>,
    },
    /// From one LLVM module of a kernel in parts to its object file.
    Translate {
        llvm: Cow<'a, str>,
        options: Cow<'a, ptx::Options>,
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
    Outline(ptx::Outline),
    /// In place of a large kernel's code object, what is yet to be translated and linked.
    Parts(ptx::Parts, ptx::abi::KernelAbi),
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

/// A module follows its request as plain text, which MessagePack would copy twice more.
pub(crate) fn send_module(mut to: impl Write, sources: &[Source]) -> io::Result<()> {
    send(&mut to, &Request::Module(sources.iter().map(|source| Source::new(&source.name, Vec::new())).collect()))?;
    sources.iter().try_for_each(|source| send_bytes(&mut to, source.text.as_bytes()))
}

pub(crate) fn receive_request(mut from: impl Read) -> io::Result<Request<'static>> {
    let mut request = receive(&mut from)?;
    if let Request::Module(sources) = &mut request {
        for source in sources {
            source.text = String::from_utf8(receive_bytes(&mut from)?).map_err(io::Error::other)?;
        }
    }
    Ok(request)
}

pub(crate) fn send(to: impl Write, message: &impl Serialize) -> io::Result<()> {
    send_bytes(to, &rmp_serde::to_vec(message).map_err(io::Error::other)?)
}

pub(crate) fn receive<T: DeserializeOwned>(from: impl Read) -> io::Result<T> {
    rmp_serde::from_slice(&receive_bytes(from)?).map_err(io::Error::other)
}

fn send_bytes(mut to: impl Write, bytes: &[u8]) -> io::Result<()> {
    to.write_all(&(bytes.len() as u64).to_le_bytes())?;
    to.write_all(bytes)
}

fn receive_bytes(mut from: impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    let (length, mut bytes) = (u64::from_le_bytes(length), Vec::new());
    bytes.try_reserve_exact(length as usize)?;
    let received = from.take(length).read_to_end(&mut bytes)?;
    if received as u64 == length { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
