//! Which devices a program sees, and in what order: `CUDA_DEVICE_ORDER` and `CUDA_VISIBLE_DEVICES`.

use std::cmp::Reverse;

use hip::Attribute;

use crate::prelude::*;

/// What tells devices apart and ranks them.
#[derive(Clone, Debug)]
pub struct Identity {
    pub uuid: [u8; 16],
    /// Domain, bus and device.
    pub pci: [u32; 3],
    is_integrated: bool,
    /// Multiprocessors times their clock.
    speed: u64,
}

impl Identity {
    pub fn of(device: hip::Device) -> Result<Self> {
        let number = |attribute| device.attribute(attribute).map(|value| value as u32);
        let pci = device.pci()?;
        // Programs find their card by comparing this with Vulkan's, which is the domain, bus, device and function.
        let uuid = pci.iter().rev().fold(0, |uuid, &part| uuid << 32 | u128::from(part)).to_le_bytes();
        let speed = u64::from(number(Attribute::MultiprocessorCount)?) * u64::from(number(Attribute::ClockRate)?);
        Ok(Self { uuid, pci, is_integrated: number(Attribute::Integrated)? != 0, speed })
    }

    /// `prefix` is what follows `GPU-`.
    fn has_uuid(&self, prefix: &str) -> bool {
        let digits: String = self.uuid.iter().map(|byte| format!("{byte:02x}")).collect();
        !prefix.is_empty() && digits.starts_with(&prefix.replace('-', "").to_ascii_lowercase())
    }
}

/// Sorts the devices, then picks those that `list` names. The list ends at its first entry that names no device.
pub fn arrange<T: Clone>(mut all: Vec<(Identity, T)>, by_bus: bool, list: Option<&str>) -> Result<Vec<(Identity, T)>> {
    all.sort_by_key(|(identity, _)| identity.pci);
    if !by_bus {
        all.sort_by_key(|(identity, _)| (identity.is_integrated, Reverse(identity.speed)));
    }
    let Some(list) = list else {
        // A program that uses every device would put work on the processor's own GPU, at a fraction of a card's speed.
        let has_card = all.iter().any(|(identity, _)| !identity.is_integrated);
        all.retain(|(identity, _)| !(has_card && identity.is_integrated));
        return Ok(all);
    };
    let complain = |code, problem| Error::quiet(code, format!("CUDA_VISIBLE_DEVICES={list:?} names {problem}"));
    let mut chosen = Vec::new();
    for index in list.split(',').map_while(|entry| find(&all, entry.trim())) {
        if chosen.contains(&index) {
            return Err(complain(CUDA_ERROR_INVALID_DEVICE, "a device twice".into()));
        }
        chosen.push(index);
    }
    if chosen.is_empty() {
        return Err(complain(CUDA_ERROR_NO_DEVICE, format!("none of the {} devices; unset it", all.len())));
    }
    Ok(chosen.into_iter().map(|index| all[index].clone()).collect())
}

fn find<T>(all: &[(Identity, T)], entry: &str) -> Option<usize> {
    if let Some(prefix) = entry.strip_prefix("GPU-") {
        let mut matches = (0..all.len()).filter(|&index| all[index].0.has_uuid(prefix));
        return matches.next().filter(|_| matches.next().is_none());
    }
    // Like `strtol`, NVIDIA's driver reads as far as there are digits.
    let digits = entry.strip_prefix('+').unwrap_or(entry).split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok().filter(|&index| index < all.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An integrated GPU with a high clock on the first bus, then a slow and a fast card.
    fn buses(by_bus: bool, list: Option<&str>) -> std::result::Result<Vec<u32>, CUresult> {
        let device = |bus, is_integrated, speed| {
            (Identity { uuid: [0xa0 + bus as u8; 16], pci: [0, bus, 0], is_integrated, speed }, bus)
        };
        let all = vec![device(2, false, 10), device(1, true, 99), device(3, false, 50)];
        let visible = arrange(all, by_bus, list).map_err(|error| error.code())?;
        Ok(visible.into_iter().map(|(_, bus)| bus).collect())
    }

    #[test]
    fn the_fastest_card_is_first_and_an_integrated_gpu_must_be_asked_for() {
        assert_eq!(buses(false, None), Ok(vec![3, 2]));
        assert_eq!(buses(true, None), Ok(vec![2, 3]));
        assert_eq!(buses(false, Some("0,1,2")), Ok(vec![3, 2, 1]));
    }

    #[test]
    fn the_list_picks_from_the_sorted_devices() {
        assert_eq!(buses(false, Some("2,0")), Ok(vec![1, 3]));
        assert_eq!(buses(true, Some("2, GPU-A1a1a1a1-a1,7,1")), Ok(vec![3, 1]));
        assert_eq!(buses(false, Some("GPU-a")), Err(CUDA_ERROR_NO_DEVICE));
        assert_eq!(buses(false, Some("0,GPU-a3")), Err(CUDA_ERROR_INVALID_DEVICE));
    }
}
