"""Mitsuba and Dr.Jit on our OptiX. The pictures are left in target/clients/mitsuba."""

import os
from pathlib import Path

from kit.cases import case, equal
from kit.programs import BUILT, ZLUDA, run, verdict

MITSUBA = Path(os.environ["CLIENT_MITSUBA"])
SCRIPT, PICTURES = Path(__file__).with_name("programs") / "with_mitsuba.py", BUILT.parent / "clients/mitsuba"
JOBS = "forced_optix cooperative_vectors cornell all_shapes rays inverse_rendering".split()


@case(each={job: job for job in JOBS})
def results(folder, job):
    (PICTURES / job).mkdir(parents=True, exist_ok=True)
    done = run(ZLUDA, "run", "--", MITSUBA / "bin/python", SCRIPT, job, PICTURES / job, env={"DRJIT_CACHE_DIR": folder})
    *figures, last = done.stdout.splitlines()
    print("".join(f"{job}: {line}\n" for line in figures), end="")
    equal((last, done.stderr), ("right", ""))


@case
def the_denoiser_is_refused(folder):
    code = "import mitsuba as mi; mi.set_variant('cuda_ad_rgb'); mi.OptixDenoiser([8, 8])"
    done = run(ZLUDA, "run", "--", MITSUBA / "bin/python", "-c", code, env={"DRJIT_CACHE_DIR": folder}, status=None, cwd=folder)
    assert done.returncode != 0 and "Open Image Denoise" in done.stderr, done.stderr


@case
def check_agrees(folder):
    report = verdict(MITSUBA)
    assert report["verdict"] in ("yes", "probably"), report["findings"]
    equal(report["profiles"], [])
