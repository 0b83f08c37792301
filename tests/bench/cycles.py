"""Blender's Cycles on our driver, beside the same wheel's HIP device with AMD's own kernels."""

import array
import operator
import os
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

import dispatches
from dispatches import Profile
from verdicts import Verdicts

from kit.programs import SOFTWARE_GPU, TESTS, ZLUDA, run

SCENE = "still_life"
COST_LIMIT, SCRATCH_LIMIT = 1.00, 1.25
# Of the mean difference between the pictures, over their mean. Both take the same samples, but some paths round apart.
DIFFERENCE_LIMIT = 0.01


class Outcome(NamedTuple):
    profile: Profile
    picture: "array.array[float]"


def measure(device: str, gpu: str) -> Outcome:
    """The script also compares its picture with the CPU's."""
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder, "stats.jsonl")
        variables = {"ZLUDA_SIM_GPU": gpu, "ZLUDA_SIM_STATS": stats, "BLENDER_USER_RESOURCES": folder}
        command = [Path(os.environ["CLIENT_BLENDER"], "bin/python"), TESTS / "clients/programs/with_cycles.py", SCENE, folder, device]
        if device == "HIP":
            run(*command, env={**variables, "LD_PRELOAD": f"{SOFTWARE_GPU}:{os.environ['HSA_PATH']}/lib/libamdhip64.so.6"}, timeout=3600)
        else:
            run(ZLUDA, "run", "--device", "sim", "--", *command, env=variables, timeout=3600)
        return Outcome(dispatches.read(stats), array.array("f", Path(folder, f"{SCENE}-GPU.floats").read_bytes()))


def bench(gpu: str, verdicts: Verdicts) -> None:
    ours, title = measure("CUDA", gpu), f"Cycles on {gpu}"
    if not any(Path(os.environ["CLIENT_BLENDER"]).glob(f"lib/python*/site-packages/bpy/*/scripts/addons_core/cycles/lib/kernel_{gpu}.fatbin.zst")):
        dispatches.show(title, ours.profile, {})
        print(f"{title}: the wheel has no HIP kernels for this GPU, so only our picture is checked, against the CPU's")
        return
    native = measure("HIP", gpu)
    dispatches.show(title, ours.profile, native.profile)
    difference = statistics.fmean(map(abs, map(operator.sub, ours.picture, native.picture))) / statistics.fmean(native.picture)
    verdicts.judge(f"{title}: the pictures' difference, in percent", 100 * difference, 100 * DIFFERENCE_LIMIT)
    verdicts.judge(f"{title}: cost", dispatches.total(ours.profile.values()).cost / dispatches.total(native.profile.values()).cost, COST_LIMIT)
    # A queue's scratch memory is sized for the kernel that needs most.
    scratch = [dispatches.total(side.profile.values()).scratch for side in (ours, native)]
    verdicts.judge(f"{title}: scratch", scratch[0] / scratch[1], SCRATCH_LIMIT, "{} against {} bytes".format(*scratch))
