"""GROMACS: five steps of a box of water, with the forces and the update on the GPU, against the CPU."""

import os
from pathlib import Path

from kit.cases import case
from kit.programs import ZLUDA, run, verdict

GROMACS = Path(os.environ["CLIENT_GROMACS"])
GMX = GROMACS / "bin.SSE2/gmx"
TOPOLOGY = '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nWater\n[ molecules ]\nSOL 216\n'
SETTINGS = "nsteps = 5\ndt = 0.002\nnstcalcenergy = 1\nnstenergy = 1\nrcoulomb = 0.8\nrvdw = 0.8\ngen-vel = yes\ngen-seed = 1\n"
# The electrostatics, and what runs on the GPU.
METHODS = {"reaction_field": ("Reaction-Field", ["-nb", "-update"]), "pme": ("PME", ["-nb", "-pme", "-update"])}


def energies(folder, device, parts):
    """The potential and the kinetic energy of each step."""
    places = [word for part in parts for word in (part, device)]
    done = run(ZLUDA, "run", "--", GMX, "mdrun", "-s", "topol.tpr", "-deffnm", device, "-ntmpi", 1, "-ntomp", 1, *places, cwd=folder, timeout=3600)
    assert "zluda:" not in done.stderr and ("1 GPU selected" in done.stderr) == (device == "gpu"), done.stderr
    run(ZLUDA, "run", "--", GMX, "energy", "-f", device, "-o", device, input="Potential\nKinetic-En.\n", cwd=folder)
    return [float(word) for line in (folder / f"{device}.xvg").read_text().splitlines() if line[0] not in "#@" for word in line.split()[1:]]


@case(each=METHODS)
def agrees_with_the_cpu(folder, method):
    run(ZLUDA, "setup", "--library", "rocfft")
    (folder / "topol.top").write_text(TOPOLOGY)
    (folder / "grompp.mdp").write_text(f"{SETTINGS}coulombtype = {method[0]}\n")
    run(ZLUDA, "run", "--", GMX, "grompp", "-c", GROMACS / "share/gromacs/top/spc216.gro", cwd=folder)
    got, want = (energies(folder, device, method[1]) for device in ("gpu", "cpu"))
    assert len(want) == 12 and all(abs(a - b) < 1e-4 * abs(b) for a, b in zip(got, want, strict=True)), (got, want)


@case
def check_agrees(folder):
    report = verdict(GMX)
    assert report["verdict"] in ("yes", "probably"), report["findings"]
