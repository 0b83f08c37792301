"""Every case compiles for the GPUs that the software GPU does not model."""

from pathlib import Path

from kit.cases import case
from kit.programs import ZLUDA, run

from . import check

DATA = str(Path(__file__).with_name("data"))
TARGETS = "gfx1030", "gfx1201", "gfx90a", "gfx942"


@case(each={f"{target}/{family}": (target, family) for target in TARGETS for family in check.families_in(DATA)})
def compiles(folder, subject):
    target, family = subject
    for index, group in enumerate(check.grouped(check.load_family(DATA, family), 256)):
        module = folder / f"{family}{index}.ptx"
        module.write_text(check.module_text(group))
        run(ZLUDA, "compile", module, "--target", target, "-o", folder / "out.hsaco", timeout=3600)
