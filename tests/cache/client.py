"""What the cache's cases share: modules whose kernels each give a number of their own, and a program that runs them."""

import sys

from kit.cases import equal
from kit.programs import TESTS, run

CLIENT = [sys.executable, TESTS / "end_to_end/client.py"]


def module(path, *numbers, prefix="gives"):
    kernels = (
        f".visible .entry {prefix}_{number}(.param .u64 p)\n{{\n.reg .u64 %a;\nld.param.u64 %a, [p];\nst.global.u32 [%a], {number};\nret;\n}}\n"
        for number in numbers
    )
    path.write_text("// Made by a test.\n.version 8.0\n.target sm_80\n.address_size 64\n" + "".join(kernels))
    return path


def settings(folder, **more):
    return {"ZLUDA_CACHE_DIR": folder / "cache", **more}


def work_in(log):
    """How many texts a debug log says were parsed, and how many kernels compiled."""
    return log.count("debug: parsing "), log.count("debug: compiling ")


def launch(folder, path, *numbers, **env):
    """Checks what each kernel gives, and returns the debug log."""
    done = run(*CLIENT, path, *(f"gives_{number}" for number in numbers), env=settings(folder, ZLUDA_LOG="debug", **env))
    equal(done.stdout, "".join(f"gives_{number} {number}\n" for number in numbers))
    return done.stderr


def entries(folder):
    return sorted(folder.glob("cache/*/*"))
