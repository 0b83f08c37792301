"""llama.cpp's HIP kernels for the GPUs that Debian's package leaves out, built from the package's source.

Building all would take hours, so only those are kept that the benchmark's models can launch.
"""

import hashlib
import os
import re
import struct
import tarfile
import tempfile
import urllib.request
from pathlib import Path

from kit.programs import BUILT, run

VERSION, DIGEST = "0.27.0", "8721e92b96ac5c9526eb928d7e503cadc343ecd020d92146052026a4c49d2a6a"
# Of the type of the weights, Q4_0 is 2 and Q8_0 is 8. A head has 64 dimensions.
QUANTIZED = r"IL9ggml_type[28]E"
# Each source, or a text that stands for one, with a pattern for the symbols of its kernels that are kept.
SOURCES = {
    "template-instances/mmq-instance-q4_0.cu": QUANTIZED + "Li(64|128)E",
    "template-instances/mmq-instance-q8_0.cu": QUANTIZED + "Li(64|128)E",
    "mmvq.cu": QUANTIZED + "Li1E",
    "mmvf.cu": "I6__half.{1,3}Li1E",
    "template-instances/fattn-tile-instance-dkq64-dv64.cu": "ILi64ELi64ELi2ELi1ELb0|ILi64EE|mask",
    '#include "fattn-mma-f16.cuh"\nDECL_FATTN_MMA_F16_CASE(64, 64, 16, 4);': "",
    "quantize.cu": "q8_1",
    "norm.cu": "rms_norm_f32",
    "rope.cu": "rope_norm",
    "unary.cu": "gated.*silu",
    "binbcast.cu": "op_(add|mul)ffEEfffJPKfEE",
    "getrows.cu": "floatIff",
    "set-rows.cu": "Ifl6__half",
    "cpy.cu": "f6__half",
    "convert.cu": "convert_unary",
}


def source() -> Path:
    folder = BUILT / f"ggml-{VERSION}"
    if not folder.exists():
        mirror = re.findall(r"'(\S+/debian)/dists/", run("apt-get", "--print-uris", "update").stdout)[0]
        archive, _ = urllib.request.urlretrieve(f"{mirror}/pool/main/g/ggml/ggml_{VERSION}.orig.tar.gz")
        assert hashlib.sha256(Path(archive).read_bytes()).hexdigest() == DIGEST
        with tarfile.open(archive) as files:
            files.extractall(folder)
    return next(folder.iterdir())


def llvm(tool: str) -> Path:
    return Path(os.environ["CLANG_22"]).with_name(f"{tool}-22")


def kept_kernels(gpu: str, unit: str, pattern: str, output: Path) -> None:
    """Writes the unit's bitcode, not yet optimised."""
    ggml = source()
    folders = [
        ggml / "include",
        ggml / "src",
        ggml / "src/ggml-cuda",
        Path(os.environ["HIP7_PATH"], "include"),
        Path(os.environ["CLIENT_LLAMA_HIP"], "include"),
    ]
    flags = ["-x", "hip", f"--offload-arch={gpu}", "--cuda-device-only", "--no-gpu-bundle-output", "-std=c++17", "-O3", "-w", "-DNDEBUG", "-DGGML_USE_HIP"]
    flags += ["--hip-version=7.2.0", f"--rocm-device-lib-path={os.environ['HIP_DEVICE_LIB_PATH']}", "-mcode-object-version=5"]
    text = unit if unit.startswith("#") else f'#include "{unit}"'
    run(llvm("clang"), *flags, *(f"-I{it}" for it in folders), "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-", "-o", output, input=text)
    symbols = run(llvm("llvm-nm"), "--defined-only", "--extern-only", "-j", output).stdout.split()
    kept = ",".join(symbol for symbol in symbols if symbol.startswith("_ZL") and re.search(pattern, symbol))
    run(llvm("opt"), "-passes=internalize,globaldce", f"-internalize-public-api-list={kept}", output, "-o", output)


def bundle(gpu: str) -> Path:
    """The kernels, in the form in which clang puts them into a program."""
    path = BUILT / f"ggml-{gpu}-{hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:16]}"
    if not path.exists():
        with tempfile.TemporaryDirectory() as folder:
            units, linked, code = [Path(folder, f"{number}.bc") for number in range(len(SOURCES))], Path(folder, "all.bc"), Path(folder, "code")
            for (unit, pattern), output in zip(SOURCES.items(), units, strict=True):
                kept_kernels(gpu, unit, pattern, output)
            run(llvm("llvm-link"), units[0], *(f"--override={unit}" for unit in units[1:]), "-o", linked)
            run(llvm("clang"), "-target", "amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-O3", "-nogpulib", linked, "-o", code, timeout=3600)
            name, start = f"hipv4-amdgcn-amd-amdhsa--{gpu}".encode(), 4096
            header = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<4Q", 1, start, code.stat().st_size, len(name)) + name
            path.write_bytes(header.ljust(start, b"\0") + code.read_bytes())
    return path
