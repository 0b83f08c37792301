"""The archive, and the program that `cargo install` leaves, work far from the checkout."""

import os
import pwd
import shutil
import subprocess
from pathlib import Path

from kit.cases import case, equal
from kit.programs import BUILT, DIST, TESTS, run

from .fixtures import runs_a_program, unpack_archive


def with_our_hip(folder):
    """In place of `zluda setup`, which would fetch it again."""
    run("cp", "-a", Path(os.environ["HSA_PATH"], "lib"), folder / "hip")
    return {"ZLUDA_HIP_DIR": folder / "hip"}


@case
def from_the_archive(folder):
    runs_a_program(folder, unpack_archive(folder), **with_our_hip(folder))


@case
def from_the_installer(folder):
    install = ["cargo", "install", "--locked", "--debug", "--path", TESTS.parent / "cli/installer", "--root", folder, "--target-dir", BUILT / "cli/installer"]
    run(*install, env={"INSTALL_FROM_DIST": DIST})
    hip = with_our_hip(folder)
    runs_a_program(folder, folder / "bin/zluda", **hip)
    [driver] = folder.glob(".local/share/zluda/installed/*/lib/libcuda.so.1")
    driver.unlink()
    installed = driver.parents[2]
    earlier, running, notes = (installed / name for name in ("0" * 16, "1" * 16, "notes"))
    for other in (earlier, running, notes):
        other.mkdir()
        shutil.copy(shutil.which("cat"), other)
    # The installer sees only the processes of its own user.
    nobody = pwd.getpwnam("nobody")
    user = {"user": nobody.pw_uid, "group": nobody.pw_gid} if os.geteuid() == 0 else {}
    with subprocess.Popen([running / "cat"], stdin=subprocess.PIPE, **user):
        runs_a_program(folder, folder / "bin/zluda", **hip)
    equal(set(installed.iterdir()), {driver.parents[1], running, notes})
