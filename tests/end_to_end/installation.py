"""The archive, and the program that `cargo install` leaves, work far from the checkout."""
import os
import pwd
import shutil
from pathlib import Path

from blackbox import BUILT, DIST, TESTS, case, equal, nvcc, run
from programs import EXPECTED, FLAGS


def as_new_user(folder, *command, **variables):
    """Runs a command with `folder` as its home and none of our settings, and never as root."""
    kept = {name: None for name in os.environ if name.startswith(("ZLUDA_", "XDG_", "HIP_", "HSA_"))}
    if os.geteuid() != 0:
        return run(*command, env={**kept, "HOME": folder, **variables}, cwd=folder)
    nobody = pwd.getpwnam("nobody")
    run("chown", "-R", nobody.pw_name, folder)
    return run(*command, env={**kept, "HOME": folder, **variables}, cwd=folder, user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])


def runs_a_program(folder, command, **variables):
    program = shutil.copy(nvcc(*FLAGS), folder / "program")
    equal(as_new_user(folder, command, "run", "--device", "sim", "--", program, **variables).stdout, EXPECTED)


def with_our_hip(folder):
    """In place of `zluda setup`, which would fetch it again."""
    run("cp", "-a", Path(os.environ["HSA_PATH"], "lib"), folder / "hip")
    return {"ZLUDA_HIP_DIR": folder / "hip"}


def unpack_archive(folder):
    archive = max(DIST.parent.glob("zluda-*-x86_64-linux.tar.gz"), key=os.path.getmtime)
    run("tar", "-xf", archive, cwd=folder)
    return folder / archive.name.removesuffix(".tar.gz") / "bin/zluda"


@case
def from_the_archive(folder):
    runs_a_program(folder, unpack_archive(folder), **with_our_hip(folder))


@case
def from_the_installer(folder):
    install = ["cargo", "install", "--locked", "--debug", "--path", TESTS.parent / "installer", "--root", folder, "--target-dir", BUILT / "installer"]
    run(*install, env={"INSTALL_FROM_DIST": DIST})
    hip = with_our_hip(folder)
    runs_a_program(folder, folder / "bin/zluda", **hip)
    [driver] = folder.glob(".local/share/zluda/installed/*/lib/libcuda.so.1")
    driver.unlink()
    runs_a_program(folder, folder / "bin/zluda", **hip)
