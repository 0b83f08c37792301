"""DLLs with the Windows names of ROCm's libraries, which call the Linux libraries over the software GPU.

They are Winelib libraries: Linux code that Wine loads as a DLL. Each function takes sixteen words by Windows' convention
and passes them on by Linux's, which fits every function whose arguments are integers and pointers.
"""

import os
import re
import tempfile
from pathlib import Path

from kit.programs import SOFTWARE_GPU, build, run

LIBRARIES = Path(os.environ["HSA_PATH"]) / "lib"
WORDS = [f"word{index}" for index in range(16)]
PARAMETERS = ", ".join(f"long {word}" for word in WORDS)
# These take a structure by value.
LEFT_OUT = {"hipIpcOpenMemHandle", "hipIpcOpenEventHandle"}


def bridge(library, prefix, *first, only=r"\w+"):
    symbols = run("nm", "--dynamic", "--defined-only", library).stdout
    names = sorted(set(re.findall(rf" T ({prefix}{only})\b", symbols)) - LEFT_OUT)
    with tempfile.TemporaryDirectory() as work:
        source, exports = Path(work, "bridge.c"), Path(work, f"{prefix}.spec")
        source.write_text(
            "".join(f"long {name}();\n__attribute__((ms_abi)) long bridge_{name}({PARAMETERS}) {{ return {name}({', '.join(WORDS)}); }}\n" for name in names)
        )
        exports.write_text("".join(f"@ cdecl {name}() bridge_{name}\n" for name in names))
        search = ":".join(str(file.parent) for file in [*first, library])
        script = 'for last; do :; done; winegcc -shared -O1 "$@" && mv "$last.dll.so" "$last"'
        linked = ",".join(map(str, [*first, library]))
        return build("sh", "-c", script, "sh", source, exports, f"-Wl,--no-as-needed,{linked},-rpath,{search}")


def hip():
    return bridge(LIBRARIES / "libamdhip64.so.6", "hip", SOFTWARE_GPU)


def comgr():
    return bridge(LIBRARIES / "libamd_comgr.so.2", "amd_comgr_")


def rocblas(library):
    return bridge(library, "rocblas_", SOFTWARE_GPU, LIBRARIES / "libamdhip64.so.6", only=r"(?:sgemm|\w+_handle|[gs]et_\w+)")
