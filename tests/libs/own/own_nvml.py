"""NVML beyond the recorded scenarios. Each checks itself."""

import os
import subprocess
import tempfile
from pathlib import Path

from libkit import area, ints
from reference import on_host

from kit.cuda import I, P, U
from kit.memory import host
from kit.scenario import do, in_process, raw, scenario

recorded = area("nvml")

# What Linux's amdgpu driver has in a device's folder.
FILES = {
    "gpu_busy_percent": "37", "mem_busy_percent": "12", "current_link_width": "8", "max_link_width": "16",
    "current_link_speed": "8.0 GT/s PCIe", "max_link_speed": "16.0 GT/s PCIe", "hwmon/hwmon2/temp1_input": "61500",
    "hwmon/hwmon2/power1_average": "287000000", "hwmon/hwmon2/power1_cap": "339000000", "hwmon/hwmon2/pwm1": "102",
    "hwmon/hwmon2/freq1_input": "2304000000",
}  # fmt: skip
READINGS = {
    ("Temperature", 0): 61, ("PowerUsage",): 287_000, ("PowerManagementLimit",): 339_000, ("EnforcedPowerLimit",): 339_000,
    ("FanSpeed",): 40, ("FanSpeed_v2", 0): 40, ("ClockInfo", 1): 2304, ("CurrPcieLinkWidth",): 8, ("MaxPcieLinkWidth",): 16,
    ("CurrPcieLinkGeneration",): 3, ("MaxPcieLinkGeneration",): 4,
}  # fmt: skip


def read_sensors():
    handle, rates = recorded.device(), host(8)
    # The software GPU has no sensors, so from here on it is taken for a card.
    os.environ["ZLUDA_DEVICE"] = "amd"
    assert {key: do[f"nvmlDeviceGet{key[0]}"](handle, *key[1:], U) for key in READINGS} == READINGS
    do.nvmlDeviceGetUtilizationRates(handle, rates)
    assert on_host("u32", rates, 2) == [37, 12]


@scenario(start="nothing")
def sensors_give_what_the_kernel_reports():
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text + "\n")
        subprocess.run(
            ["cc", "-shared", "-fPIC", f'-DSYSFS="{folder}"', Path(__file__).resolve().parents[1] / "sysfs.c", "-o", f"{folder}/sysfs.so"], check=True
        )
        in_process("a card", read_sensors, env={"LD_PRELOAD": f"{folder}/sysfs.so"})


@scenario(start="init")
def older_versions_agree_with_the_newest_and_with_the_driver():
    handle, newest = recorded.device(), recorded.Pci()
    do.nvmlDeviceGetPciInfo_v3(handle, newest)
    for suffix in ("", "_v2"):
        older = recorded.Pci()
        do[f"nvmlDeviceGetPciInfo{suffix}"](handle, older)
        assert bytes(older) == bytes(newest)[:36] + bytes(32)
    assert do.nvmlDeviceGetHandleByIndex(0, P) == do.nvmlDeviceGetHandleByPciBusId(bytes(newest.legacy), P) == handle
    width, clock, mode = (do.cuDeviceGetAttribute(I, number, 0) for number in (37, 13, 20))
    assert (do.nvmlDeviceGetMemoryBusWidth(handle, U), do.nvmlDeviceGetMaxClockInfo(handle, 1, U)) == (width, clock // 1000)
    assert (do.nvmlDeviceGetComputeMode(handle, I), do.nvmlDeviceGetBrand(handle, I)) == (mode, 0)
    assert recorded.fetch(do.nvmlSystemGetNVMLVersion) == f"{do.cuDriverGetVersion(I) // 1000}.{recorded.fetch(do.nvmlSystemGetDriverVersion)}"


@scenario
def this_process_is_listed_with_its_memory():
    handle, size = recorded.device(), 64 << 20
    for name, width in (("", 16), ("_v2", 24), ("_v3", 24)):
        function, count, found = f"nvmlDeviceGetComputeRunningProcesses{name}", ints(0), host(width)
        assert (raw[function](handle, count, 0), on_host("u32", count)) == (7, [1])
        do[function](handle, count, found)
        pid, before = on_host("u32", found)[0], on_host("u64", found, 2)[1]
        do.cuMemAlloc(P, size)
        do[function](handle, count, found)
        assert pid == os.getpid() and on_host("u64", found, 2)[1] >= before + size


@scenario(start="nothing")
def there_is_no_link_and_no_fabric():
    handle, info = recorded.device(), ints(3 << 24 | 40, *[7] * 10)
    assert (do.nvmlDeviceGetNvLinkState(handle, 0, U), raw.nvmlDeviceGetNvLinkState(handle, 18, U)) == (0, 2)
    do.nvmlDeviceGetGpuFabricInfoV(handle, info)
    assert on_host("i32", info, 11) == [3 << 24 | 40, *[0] * 9, 7]
