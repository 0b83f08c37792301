"""Cycles on its OptiX device against its CPU device. The pictures are left in target/clients/blender-optix."""

import os
import threading
from pathlib import Path

from kit.cases import case, one_line
from kit.programs import BUILT, ZLUDA, run

BLENDER = Path(os.environ["CLIENT_BLENDER"])
SCRIPT, PICTURES = Path(__file__).with_name("programs") / "with_cycles.py", BUILT.parent / "clients/blender-optix"
SCENES = "instances subsurface volume hair thick_hair linear_hair deformation occlusion".split()
# Two processes would compile the same kernels.
ONE_AT_A_TIME = threading.Lock()


def render(folder, scene, **options):
    PICTURES.mkdir(parents=True, exist_ok=True)
    with ONE_AT_A_TIME:
        return run(
            ZLUDA, "run", "--", BLENDER / "bin/python", SCRIPT, scene, PICTURES, "OPTIX", env={"BLENDER_USER_RESOURCES": folder}, timeout=7200, **options
        )


@case(each={scene: scene for scene in SCENES})
def agrees_with_the_cpu(folder, scene):
    done = render(folder, scene)
    print(*(line for line in done.stdout.splitlines() if line.startswith(scene)))
    assert "right" in done.stdout.splitlines() and "zluda: error" not in done.stderr, done.stderr


@case
def a_moving_object_is_refused(folder):
    done = render(folder, "motion_blur", status=1)
    one_line(done.stderr, "zluda: error: optixAccelBuild", "motion transform")
    assert "RuntimeError" in done.stderr, done.stderr
