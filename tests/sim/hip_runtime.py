"""A native HIP program under `zluda run`, on HIP 6.3 and 6.4."""

import functools
import os
import signal
from pathlib import Path

from kit import hip
from kit.cases import case, equal, one_line
from kit.programs import ZLUDA, build, run

HIP_64 = os.environ["HIP_64"]
VERSIONS = {"6.3": {}, "6.4": {"ZLUDA_HIP_DIR": f"{HIP_64}/lib", "LD_LIBRARY_PATH": f"{HIP_64}/lib", "AMD_COMGR_CACHE": "0"}}
# What each part prints. The others check themselves, and print nothing.
PARTS = {"hostcall": "thread 7 says 49 and hello\n"} | dict.fromkeys(
    """copies fresh_memory host_memory concurrency idle cooperative peers virtual_memory ipc images textures migrating_memory
    graphs_and_pools many_launches""".split(),
    "",
)


@functools.cache
def program():
    source = Path(__file__).with_suffix(".hip")
    compiled = build(hip.CLANG, *hip.HIP_FLAGS, f"--rocm-path={HIP_64}", "--hip-version=6.4.0", "-O2", "-w", "-fPIC", "-c", source)
    return build("c++", compiled, hip.HIP_LIBRARY, "-Wl,--allow-shlib-undefined,--unresolved-symbols=ignore-in-shared-libs")


def run_part(part, env, status=0):
    return run(ZLUDA, "run", "--device", "sim", "--", program(), part, env=env, status=status)


@case(each={version: version for version in VERSIONS})
def is_loaded(folder, version):
    equal(run_part("version", VERSIONS[version]).stdout, f"{version}\n")


@case(each={f"{version}/{part}": (version, part) for version in VERSIONS for part in PARTS})
def works(folder, which):
    version, part = which
    done = run_part(part, {**VERSIONS[version], "ZLUDA_SIM_DEVICES": 2 if part == "peers" else None, "ZLUDA_SIM_HMM": int(part == "migrating_memory")})
    equal((done.stdout, done.stderr), (PARTS[part], ""))


@case
def allocations_are_not_limited_by_the_number_of_mappings(folder):
    run_part("many_allocations", {})


@case
def the_host_cannot_read_device_memory(folder):
    run_part("host_reads_device_memory", {}, -signal.SIGSEGV)


@case
def a_peer_needs_access(folder):
    one_line(run_part("peer_without_access", {"ZLUDA_SIM_DEVICES": 2}, -signal.SIGABRT).stderr, "increment", "this GPU has no access")


@case
def an_atomic_that_pcie_lacks_is_lost(folder):
    done = run_part("atomics_on_host_memory", {})
    equal(done.stdout, "0 1\n")
    one_line(done.stderr, "set_bit_and_count", "global_atomic_or_b32")


@case
def a_seed_decides_the_order_of_waves(folder):
    first, again, other = (run_part("wave_order", {"ZLUDA_SIM_SEED": seed, "ZLUDA_SIM_THREADS": 1}).stdout.split() for seed in (1, 1, 2))
    equal(sorted(map(int, other)), list(range(32)))
    assert first == again != other, (first, again, other)
