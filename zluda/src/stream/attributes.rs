//! The attributes of streams and kernel nodes. Most tune NVIDIA's caches and scheduler, so they are only kept.

use super::get;
use crate::prelude::*;

#[derive(Clone, Default)]
pub struct Attributes(Vec<(CUlaunchAttributeID, CUlaunchAttributeValue)>);

const OF_STREAMS: &[CUlaunchAttributeID] = &[
    CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW,
    CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY,
    CU_LAUNCH_ATTRIBUTE_PRIORITY,
    CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP,
    CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN,
    CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING,
];

/// The first 32 bits, which are the whole of most values.
pub fn attribute_number(value: CUlaunchAttributeValue) -> i32 {
    // SAFETY: the union is plain data.
    unsafe { value.priority }
}

pub fn attribute_value(number: i32) -> CUlaunchAttributeValue {
    let mut value = CUlaunchAttributeValue::default();
    value.priority = number;
    value
}

impl Attributes {
    pub fn get(&self, id: CUlaunchAttributeID) -> CUlaunchAttributeValue {
        let default = if id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY { CU_SYNC_POLICY_AUTO.0 } else { 0 };
        let found = self.0.iter().find(|(own, _)| *own == id);
        found.map_or(attribute_value(default as i32), |(_, value)| *value)
    }

    pub fn set(&mut self, id: CUlaunchAttributeID, value: CUlaunchAttributeValue) {
        self.0.retain(|(own, _)| *own != id);
        self.0.push((id, value));
    }
}

pub fn cuStreamGetAttribute(handle: CUstream, id: CUlaunchAttributeID, out: Out<CUlaunchAttributeValue>) -> Result {
    let stream = get(handle)?;
    require(OF_STREAMS.contains(&id))?;
    let is_priority = id == CU_LAUNCH_ATTRIBUTE_PRIORITY;
    out.write(if is_priority { attribute_value(stream.priority) } else { stream.attributes.lock().get(id) })
}

pub fn cuStreamSetAttribute(handle: CUstream, id: CUlaunchAttributeID, value: In<CUlaunchAttributeValue>) -> Result {
    let (stream, value) = (get(handle)?, value.read()?);
    require(OF_STREAMS.contains(&id))?;
    let number = attribute_number(value);
    match id {
        CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY => require(CUsynchronizationPolicy(number as u32).name().is_some())?,
        CU_LAUNCH_ATTRIBUTE_PRIORITY if number != stream.priority => {
            return Err(Error::unsupported("changing a stream's priority"));
        }
        _ => {}
    }
    stream.attributes.lock().set(id, value);
    Ok(())
}

pub fn cuStreamCopyAttributes(target: CUstream, source: CUstream) -> Result {
    let (target, source) = (get(target)?, get(source)?);
    require(target.context.id == source.context.id)?;
    let attributes = source.attributes.lock().clone();
    *target.attributes.lock() = attributes;
    Ok(())
}
