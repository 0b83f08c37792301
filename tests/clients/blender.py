"""Blender's renderer, Cycles, on its CUDA device against its CPU device. The pictures are left in target/clients/blender."""

import os
import threading
from pathlib import Path

from kit.cases import case, equal
from kit.programs import BUILT, ZLUDA, run, verdict

BLENDER = Path(os.environ["CLIENT_BLENDER"])
[KERNELS] = BLENDER.glob("lib/python*/site-packages/bpy/*/scripts/addons_core/cycles/lib")
SCRIPT, PICTURES = Path(__file__).with_name("programs") / "with_cycles.py", BUILT.parent / "clients/blender"
SCENES = "textures subsurface volume hair motion_blur".split()
# Two processes would compile the same kernels.
ONE_AT_A_TIME = threading.Lock()


@case
def every_kernel_compiles(folder):
    with ONE_AT_A_TIME:
        done = run(ZLUDA, "precompile", KERNELS / "kernel_compute_75.ptx.zst", timeout=7200)
    assert "74" in done.stdout, done.stdout


@case(each={scene: scene for scene in SCENES})
def agrees_with_the_cpu(folder, scene):
    PICTURES.mkdir(parents=True, exist_ok=True)
    with ONE_AT_A_TIME:
        done = run(ZLUDA, "run", "--", BLENDER / "bin/python", SCRIPT, scene, PICTURES, env={"BLENDER_USER_RESOURCES": folder}, timeout=7200)
    print(*(line for line in done.stdout.splitlines() if line.startswith(scene)))
    assert "right" in done.stdout.splitlines() and "zluda: error" not in done.stderr, done.stderr


@case
def without_its_profile_the_message_names_the_setting(folder):
    done = run(ZLUDA, "run", "--no-profile", "--", BLENDER / "bin/python", SCRIPT, SCENES[0], folder, status=None)
    assert "ZLUDA_CC=8.0" in done.stderr, done.stderr


@case
def check_agrees(folder):
    report = verdict(BLENDER)
    assert report["verdict"] in ("yes", "probably"), report["findings"]
    equal(report["profiles"], ["blender"])
