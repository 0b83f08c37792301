"""Both ways to install, whole: with a build from nothing, the checkout gone, and `zluda setup`."""

import os
import shutil
from pathlib import Path

from kit.cases import case
from kit.programs import TESTS, run

from .fixtures import as_new_user, runs_a_program, unpack_archive

# The system's Python, since the new user cannot reach one in another's home.
PATH = "/usr/local/bin:/usr/bin:/bin"


def sets_up_and_runs(folder, command):
    as_new_user(folder, command, "setup", "--fetch", PATH=PATH)
    runs_a_program(folder, command, PATH=PATH)
    as_new_user(folder, command, "doctor", "--device", "sim", PATH=PATH)


@case
def from_the_archive(folder):
    sets_up_and_runs(folder, unpack_archive(folder))


@case
def with_cargo_install(folder):
    checkout = folder / "disposable-checkout"
    run("git", "clone", "--quiet", TESTS.parent, checkout)
    run("cargo", "install", "--locked", "--git", checkout.as_uri(), "zluda_installer", "--root", folder, cwd=folder, timeout=7200)
    for copy in checkout, *Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")).glob(f"git/*/{checkout.name}-*"):
        shutil.rmtree(copy)
    sets_up_and_runs(folder, folder / "bin/zluda")
