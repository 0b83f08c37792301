"""What several files of cases share. They do not import each other, since a file's cases run wherever it is imported."""

import os
import pwd
import shutil
import venv

from kit.cases import equal
from kit.programs import DIST, TESTS, build, nvcc, run

VECTOR_ADD = TESTS / "apps/basic/vector_add.cu"
EXPECTED = VECTOR_ADD.with_suffix(".expected").read_text().removesuffix("[exit 0]\n")
FLAGS = ["-arch=sm_80", f"-I{TESTS}/apps", VECTOR_ADD]
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"


def kernel(name, extra=""):
    return f".visible .entry {name}(.param .u64 p)\n{{\n.reg .u64 %a;\nld.param.u64 %a, [p];\n{extra}\nst.global.u32 [%a], 42;\nret;\n}}\n"


def compile_c(folder, name, source, *options):
    (folder / f"{name}.c").write_text(source)
    return shutil.copy(build("cc", folder / f"{name}.c", *options), folder / name)


def environment_with(folder, package):
    venv.create(folder / "env", symlinks=True)
    [packages] = folder.glob("env/lib/python*/site-packages")
    (packages / package).mkdir()
    return folder / "env/bin/python"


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


def unpack_archive(folder):
    archive = max(DIST.parent.glob("zluda-*-x86_64-linux.tar.gz"), key=os.path.getmtime)
    run("tar", "-xf", archive, cwd=folder)
    return folder / archive.name.removesuffix(".tar.gz") / "bin/zluda"
