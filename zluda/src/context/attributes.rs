//! The attributes of streams and kernel nodes. Most tune NVIDIA's caches and scheduler, so they are only kept.

use crate::prelude::*;

#[derive(Clone, Default)]
pub struct Attributes {
    values: Vec<(CUlaunchAttributeID, CUlaunchAttributeValue)>,
    /// One of the values, for the layers that cannot read a union.
    pub synchronization_policy: CUsynchronizationPolicy,
}

impl Attributes {
    pub fn get(&self, id: CUlaunchAttributeID) -> CUlaunchAttributeValue {
        let default = if id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY { CU_SYNC_POLICY_AUTO.0 } else { 0 };
        let found = self.values.iter().find(|(own, _)| *own == id);
        found.map_or(attribute_value(default as i32), |(_, value)| *value)
    }

    pub fn set(&mut self, id: CUlaunchAttributeID, value: CUlaunchAttributeValue) {
        self.values.retain(|(own, _)| *own != id);
        self.values.push((id, value));
    }
}

pub fn attribute_value(number: i32) -> CUlaunchAttributeValue {
    let mut value = CUlaunchAttributeValue::default();
    value.priority = number;
    value
}
