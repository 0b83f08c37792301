"""The GPU under test: how to run a command on our driver there, and what the baseline is."""

import os
import re
import subprocess
import sys
from pathlib import Path

from kit.cuda import Driver
from kit.report import Failure

BUNDLE = Path(__file__).resolve().parents[2]
TESTS, PROGRAMS = BUNDLE / "tests", BUNDLE / "programs"
ZLUDA, LIBCUDA = BUNDLE / "dist/bin/zluda", BUNDLE / "dist/lib/libcuda.so.1"


def run(command, env=None, timeout=3600):
    """Its status, and stdout with stderr after it. A status of None means that it took too long."""
    variables = {name: str(value) for name, value in {**os.environ, **(env or {})}.items()}
    try:
        done = subprocess.run(list(map(str, command)), env=variables, capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired as late:
        return None, (late.stdout or b"").decode(errors="replace")
    return done.returncode, (done.stdout + done.stderr).decode(errors="replace")


def search_path(*folders):
    return os.pathsep.join([*map(str, folders), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])])


def nvidia_driver():
    try:
        Driver("libcuda.so.1").cuInit(0)
    except Failure:
        return None
    return re.search(r"/\S*libcuda\.so\S*", Path("/proc/self/maps").read_text())[0]


class Machine:
    def __init__(self, device, work):
        nvidia = nvidia_driver() if device == "auto" else None
        self.is_nvidia, self.is_software = bool(nvidia), device == "sim"
        self.env = {"ZLUDA_DEVICE": "sim" if self.is_software else "amd", "ZLUDA_CACHE_DIR": work / "cache"}
        self.native_env = {"LD_PRELOAD": BUNDLE / "dist/lib/sim/libhsa-runtime64.so.1"} if self.is_software else {}
        if nvidia:
            # Under its own name, our launcher would put ours in its place.
            alias = work / "nvidia-driver.so"
            alias.symlink_to(nvidia)
            self.env |= {"ZLUDA_HIP_DIR": BUNDLE / "nvidia", "ZLUDA_COMGR": BUNDLE / "nvidia/libamd_comgr.so.3", "RIG_NVIDIA_DRIVER": alias}
            # As many hardware queues as our driver asks of HIP.
            self.env["CUDA_DEVICE_MAX_CONNECTIONS"] = 16
        start = f"import ctypes; ctypes.CDLL({str(LIBCUDA)!r}).cuInit(0)"
        log = run([sys.executable, "-c", start], {**self.env, "ZLUDA_LOG": "info"})[1]
        hip, gpu = re.search(r"HIP \S+ from (.*)", log), re.search(r"device 0 is (.*) \((\w+)\)", log)
        if not (hip and gpu):
            sys.exit(f"our driver finds no GPU:\n{log}")
        self.name, self.target = gpu.groups()
        self.native_library = nvidia or hip[1]
        self.native_code = PROGRAMS / self.target

    def describe(self):
        return {"gpu": self.name, "target": self.target, "baseline": Path(self.native_library).name, "cores": os.cpu_count()}

    def ours(self, *command, **options):
        return run(command, {**self.env, "LD_LIBRARY_PATH": search_path(LIBCUDA.parent, PROGRAMS / "lib")}, **options)

    def launched(self, *command, **options):
        """Under the launcher, as users run a program."""
        return run([ZLUDA, "run", "--", *command], self.env, **options)

    def native(self, *command, **options):
        return run(command, {**self.native_env, "LD_LIBRARY_PATH": search_path(PROGRAMS / "lib")}, **options)
