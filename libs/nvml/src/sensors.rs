//! The files in which Linux's amdgpu driver reports on a GPU. Where one is missing, its reading is not supported.

use std::path::PathBuf;

use config::{Device, settings};
use shim::inventory::Gpu;
use shim::prelude::*;

/// AMD's number as a PCI vendor.
pub const AMD: u64 = 0x1002;
/// The gigatransfers a second of each generation of PCI Express, from the first.
const LINK_SPEEDS: [f32; 6] = [2.5, 5.0, 8.0, 16.0, 32.0, 64.0];

/// Each has the number of its sensor.
pub enum Clock {
    Processor = 1,
    Memory = 2,
}

pub struct Sensors {
    dir: Option<PathBuf>,
}

impl Sensors {
    pub fn of(gpu: &Gpu) -> Self {
        let [domain, bus, device] = gpu.pci;
        // The software GPU's address may be that of a real device.
        let is_real = settings::DEVICE.get() != Device::Sim;
        Self { dir: is_real.then(|| format!("/sys/bus/pci/devices/{domain:04x}:{bus:02x}:{device:02x}.0").into()) }
    }

    /// The first word of a file of the device, or of its hardware monitor.
    fn word(&self, name: &str) -> Result<String> {
        let dir = self.dir.as_ref().ok_or(Kind::NotSupported)?;
        let monitors = std::fs::read_dir(dir.join("hwmon")).into_iter().flatten().flatten().map(|entry| entry.path());
        let text =
            [dir.clone()].into_iter().chain(monitors).find_map(|dir| std::fs::read_to_string(dir.join(name)).ok());
        text.and_then(|text| text.split_whitespace().next().map(str::to_owned)).ok_or(Kind::NotSupported.into())
    }

    pub fn number(&self, name: &str) -> Result<u64> {
        let word = self.word(name)?;
        let number = word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| u64::from_str_radix(digits, 16));
        number.map_err(|_| Kind::NotSupported.into())
    }

    /// At the chip's edge, or on GPUs without that sensor at its hottest point.
    pub fn celsius(&self) -> Result<u64> {
        Ok(self.number("temp1_input").or_else(|_| self.number("temp2_input"))? / 1000)
    }

    pub fn milliwatts(&self) -> Result<u64> {
        Ok(self.number("power1_average").or_else(|_| self.number("power1_input"))? / 1000)
    }

    pub fn milliwatt_limit(&self) -> Result<u64> {
        Ok(self.number("power1_cap")? / 1000)
    }

    pub fn fan_percent(&self) -> Result<u64> {
        Ok(self.number("pwm1")?.saturating_mul(100) / 255)
    }

    pub fn megahertz(&self, clock: Clock) -> Result<u64> {
        Ok(self.number(&format!("freq{}_input", clock as u32))? / 1_000_000)
    }

    pub fn link_generation(&self, name: &str) -> Result<u64> {
        let speed = self.word(name)?.parse().ok();
        (1..)
            .zip(LINK_SPEEDS)
            .find(|(_, known)| Some(*known) == speed)
            .map(|(generation, _)| generation)
            .ok_or(Kind::NotSupported.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readings_come_in_nvmls_units_and_a_missing_one_is_not_supported() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(dir.path().join("hwmon/hwmon3")).unwrap();
        for (name, text) in [
            ("vendor", "0x1002\n"),
            ("current_link_speed", "16.0 GT/s PCIe\n"),
            ("max_link_speed", "Unknown\n"),
            ("hwmon/hwmon3/temp2_input", "61500\n"),
            ("hwmon/hwmon3/power1_input", "287000000\n"),
            ("hwmon/hwmon3/pwm1", "102\n"),
            ("hwmon/hwmon3/freq2_input", "1249000000\n"),
        ] {
            std::fs::write(dir.path().join(name), text).unwrap();
        }
        let it = Sensors { dir: Some(dir.path().into()) };
        let present = [
            it.number("vendor"),
            it.link_generation("current_link_speed"),
            it.celsius(),
            it.milliwatts(),
            it.fan_percent(),
            it.megahertz(Clock::Memory),
        ];
        assert_eq!(present.map(Result::unwrap), [AMD, 4, 61, 287_000, 40, 1249]);
        for missing in [it.link_generation("max_link_speed"), it.milliwatt_limit(), it.megahertz(Clock::Processor)] {
            assert_eq!(missing.unwrap_err().kind, Kind::NotSupported);
        }
    }
}
