#!/usr/bin/env python3
"""Wine, with a decoy `nvcuda.dll` in `system32`. As a command it runs a Windows program: wine.py PROGRAM ARGS"""

import fcntl
import functools
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from kit import programs

HERE = Path(__file__).resolve().parent
DIST = programs.DIST.parent / "dist-windows/zluda"
PREFIX = programs.DIST.parent / "wine"
SYSTEM32 = PREFIX / "drive_c/windows/system32"
VARIABLES = {"WINEPREFIX": PREFIX, "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mshtml=;winedbg.exe=", "LC_ALL": "C.UTF-8"}
# Those of the tests on Linux.
VARIABLES |= dict.fromkeys(["ZLUDA_DEVICE", "ZLUDA_CACHE_DIR", "HIP_PATH", "DISPLAY", "WAYLAND_DISPLAY"])
LOCK = threading.RLock()


def mingw(source, *options):
    """Builds a program or a DLL. MinGW adds `.exe` to a name without an extension, so the name is put right."""
    script = 'for last; do :; done; x86_64-w64-mingw32-gcc -O1 -Wall -Werror "$@" && mv "$last.exe" "$last"'
    return programs.build("sh", "-c", script, "sh", HERE / source, *options)


def import_library(dll, *functions, option="-l"):
    """With the option `-y`, the DLL is loaded at the first call."""
    script = f'printf "%s\\n" EXPORTS {" ".join(functions)} > "$2.def" && x86_64-w64-mingw32-dlltool -d "$2.def" -D {dll} -t "$2" {option} "$2"'
    return programs.build("sh", "-c", script, "sh")


def place(file, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, destination)
    return destination


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def environment(more):
    return {name: str(value) for name, value in {**os.environ, **VARIABLES, **more}.items() if value is not None}


@functools.cache
def prepare():
    PREFIX.mkdir(parents=True, exist_ok=True)
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with open(PREFIX / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # The server stays between the cases, and then ends by itself.
        subprocess.run(["wineserver", "-p10"], env=environment({}), **quiet)
        no_installers = environment({"WINEDLLOVERRIDES": "mscoree,mshtml="})
        subprocess.run(["wine", "wineboot"], env=no_installers, check=True, timeout=600, **quiet)
        if not (SYSTEM32 / "bcryptprimitives.dll").exists():
            place(mingw("random.c", "-shared", "-ladvapi32"), SYSTEM32 / "bcryptprimitives.dll")
        place(mingw("decoy.c", "-shared"), SYSTEM32 / "nvcuda.dll")


def run(*command, env=None, status=0, input="", cwd=None):
    """As `programs.run`. The output goes through files, since Wine's own processes would keep a pipe open."""
    with LOCK:
        prepare()
    words = [windows_path(word) if isinstance(word, Path) else str(word) for word in command]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+", errors="replace") as err:
        streams = {"input": input.encode(), "stdout": out, "stderr": err}
        done = subprocess.run(["wine", *words], env=environment(env or {}), cwd=cwd, timeout=300, **streams)
        out.seek(0), err.seek(0)
        done.stdout = out.read()
        # Debian's script asks for its 32-bit half.
        done.stderr = "".join(line for line in err if not any(word in line for word in ("wine32", "multiarch", "dpkg")))
    assert status is None or done.returncode == status, f"{words} ended with {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def launch(*command, options=(), dist=DIST, **more):
    return run(dist / "zluda.exe", "run", *options, "--", *command, **more)


def probe(folder, *options, name="probe.exe"):
    return place(mingw("probe.c", "-municode", *options), folder / name)


if __name__ == "__main__":
    result = run(Path(sys.argv[1]).resolve(), *sys.argv[2:], status=None)
    print(result.stdout, result.stderr, sep="", end="")
    sys.exit(result.returncode)
