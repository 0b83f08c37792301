//! The backend interface: descriptors made of attributes, from which a program builds a graph, asks for an engine and
//! runs a plan. [`reading`] makes a [`Graph`] of them, which [`run`] carries out.
//!
//! A descriptor that is given as an attribute is copied, so the program may destroy it afterwards.

mod attributes;
mod engine;
mod graph;
mod pointwise;
mod reading;
mod run;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::attributes::*;
use self::graph::Graph;
use crate::handle::{
    CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED, CUDNN_STATUS_NOT_INITIALIZED,
};
use crate::prelude::*;

#[derive(Clone)]
struct Node {
    kind: cudnnBackendDescriptorType_t,
    is_finalized: bool,
    attributes: BTreeMap<i32, Values>,
    /// What a finalized descriptor of a graph stands for.
    graph: Option<Arc<Graph>>,
}

#[derive(Clone)]
enum Values {
    /// Whole numbers, and floats as the bits of a double.
    Numbers(Vec<i64>),
    Addresses(Vec<Ptr>),
    Nodes(Vec<Arc<Node>>),
}

type Backend = Handle<Arc<Node>>;

impl Node {
    fn numbers(&self, attribute: i32) -> Result<&[i64]> {
        match self.attributes.get(&attribute) {
            Some(Values::Numbers(numbers)) => Ok(numbers),
            _ => Err(Kind::InvalidValue.into()),
        }
    }

    fn number(&self, attribute: i32) -> Result<i64> {
        self.numbers(attribute)?.first().copied().ok_or(Kind::InvalidValue.into())
    }

    fn addresses(&self, attribute: i32) -> Result<&[Ptr]> {
        match self.attributes.get(&attribute) {
            Some(Values::Addresses(addresses)) => Ok(addresses),
            _ => Err(Kind::InvalidValue.into()),
        }
    }

    fn children(&self, attribute: i32) -> Result<&[Arc<Node>]> {
        match self.attributes.get(&attribute) {
            Some(Values::Nodes(nodes)) if !nodes.is_empty() => Ok(nodes),
            _ => Err(Kind::InvalidValue.into()),
        }
    }

    fn child(&self, attribute: i32) -> Result<&Arc<Node>> {
        Ok(&self.children(attribute)?[0])
    }

    /// A finalized descriptor that the library makes itself.
    fn made<const N: usize>(kind: cudnnBackendDescriptorType_t, attributes: [(i32, Values); N]) -> Arc<Self> {
        Arc::new(Self { kind, is_finalized: true, attributes: attributes.into(), graph: None })
    }

    fn check_type(&self, attribute: i32, given: cudnnBackendAttributeType_t) -> Result {
        match type_of(self.kind, attribute).ok_or(Kind::InvalidValue)? {
            own if own == given || (own, given) == (CUDNN_TYPE_FLOAT, CUDNN_TYPE_DOUBLE) => Ok(()),
            _ => Err(Kind::Status(CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE).into()),
        }
    }
}

impl Values {
    fn read(kind: cudnnBackendAttributeType_t, count: i64, source: In<u8>) -> Result<Self> {
        fn each<T: Copy>(source: In<u8>, count: i64, convert: impl Fn(T) -> i64) -> Result<Values> {
            Ok(Values::Numbers(source.cast().list(count)?.into_iter().map(convert).collect()))
        }
        let finalized = |handle: Backend| {
            let node = handle.get()?;
            if node.is_finalized { Ok(node) } else { Err(Kind::Status(CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED).into()) }
        };
        match kind {
            CUDNN_TYPE_BACKEND_DESCRIPTOR => {
                source.cast().list(count)?.into_iter().map(finalized).collect::<Result<_>>().map(Self::Nodes)
            }
            CUDNN_TYPE_VOID_PTR => source.cast().list(count).map(Self::Addresses),
            CUDNN_TYPE_FLOAT => each(source, count, |number: f32| f64::from(number).to_bits() as i64),
            CUDNN_TYPE_INT64 | CUDNN_TYPE_DOUBLE | CUDNN_TYPE_HANDLE => each(source, count, |number: i64| number),
            CUDNN_TYPE_BOOLEAN => each::<u8>(source, count, i64::from),
            _ => each::<i32>(source, count, i64::from),
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Addresses(addresses) => addresses.len(),
            Self::Nodes(nodes) => nodes.len(),
        }
    }

    /// For descriptors, the program gives its own of the right kind, which become copies.
    fn write(&self, kind: cudnnBackendAttributeType_t, room: usize, target: Out<u8>) -> Result {
        let numbers = match self {
            Self::Numbers(numbers) => numbers.iter().copied().take(room),
            Self::Addresses(addresses) => return target.cast().write_all(addresses.iter().copied().take(room)),
            Self::Nodes(nodes) => {
                return nodes.iter().take(room).enumerate().try_for_each(|(index, node)| {
                    let handle = target.cast::<Backend>().at(index).read()?;
                    require(handle.get()?.kind == node.kind).and_then(|()| handle.set(node.clone()))
                });
            }
        };
        match kind {
            CUDNN_TYPE_FLOAT => target.cast().write_all(numbers.map(|bits| f64::from_bits(bits as u64) as f32)),
            CUDNN_TYPE_INT64 | CUDNN_TYPE_DOUBLE | CUDNN_TYPE_HANDLE => target.cast().write_all(numbers),
            CUDNN_TYPE_BOOLEAN => target.write_all(numbers.map(|number| number as u8)),
            _ => target.cast().write_all(numbers.map(|number| number as i32)),
        }
    }
}

exports! {
    fn cudnnBackendCreateDescriptor(kind: cudnnBackendDescriptorType_t, out: Out<Backend>) {
        kind.known().map_err(|_| Error::unsupported(format_args!("a descriptor of type {kind:?}")))?;
        Handle::create(out, Arc::new(Node { kind, is_finalized: false, attributes: BTreeMap::new(), graph: None }))
    }

    fn cudnnBackendDestroyDescriptor(descriptor: Backend) {
        descriptor.destroy_if_any()
    }

    fn cudnnBackendSetAttribute(
        descriptor: Backend, attribute: i32, kind: cudnnBackendAttributeType_t, count: i64, values: In<u8>,
    ) {
        let mut node = Arc::unwrap_or_clone(descriptor.get()?);
        require(!node.is_finalized)?;
        node.check_type(attribute, kind)?;
        node.attributes.insert(attribute, Values::read(kind, count, values)?);
        descriptor.set(Arc::new(node))
    }

    /// With no room, it tells how many values there are.
    fn cudnnBackendGetAttribute(
        descriptor: Backend, attribute: i32, kind: cudnnBackendAttributeType_t, room: i64, count: Out<i64>,
        values: Out<u8>,
    ) {
        let node = descriptor.get()?;
        if !node.is_finalized {
            return Err(Kind::Status(CUDNN_STATUS_NOT_INITIALIZED).into());
        }
        node.check_type(attribute, kind)?;
        let (found, room) = (node.answer(attribute)?, usize::try_from(room).map_err(|_| Kind::InvalidValue)?);
        if room == 0 || values.is_null() {
            return count.write(found.len() as i64);
        }
        count.offer(found.len().min(room) as i64);
        found.write(kind, room, values)
    }

    fn cudnnBackendFinalize(descriptor: Backend) {
        let node = Arc::unwrap_or_clone(descriptor.get()?);
        descriptor.set(Arc::new(Node { is_finalized: true, graph: node.validate()?, ..node }))
    }

    fn cudnnBackendExecute(handle: Handle<Dnn>, plan: Backend, data: Backend) {
        let (plan, data) = (plan.get()?, data.get()?);
        require(plan.is_finalized && data.is_finalized)?;
        plan.execute(handle.get()?, &data)
    }
}
