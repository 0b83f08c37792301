"""Compares every signature, enumeration value and structure size of the libraries with NVIDIA's and AMD's headers."""

import os
import re
from typing import NamedTuple

from kit.cases import case, equal
from kit.programs import run

from .notes import LIBRARIES, notes_of

NVIDIA = [f"-I{os.environ['NVIDIA_LIBRARIES']}/nvidia/{part}/include" for part in ("cu13", "cudnn", "nccl")]
NVIDIA += [f"-I{os.environ['CUDA_HOME']}/include", "-DNVML_NO_UNVERSIONED_FUNC_DEFS"]
AMD = ["-D__HIP_PLATFORM_AMD__", f"-I{os.environ['ROCM_HEADERS']}/include", "-idirafter", f"{os.environ['HIP_PATH']}/include"]
HEADERS = {
    "cuBLAS": ("cublas_v2.h", "rocblas/rocblas.h rocsolver/rocsolver.h"),
    "cuBLASLt": ("cublasLt.h", "rocblas/rocblas.h hipblaslt/hipblaslt.h"),
    "cuFFT": ("cufftXt.h", "rocfft/rocfft.h"),
    "cuSPARSE": ("cusparse.h", "rocsparse/rocsparse.h"),
    "cuDNN": ("cudnn.h cublas_v2.h", "miopen/miopen.h rocblas/rocblas.h"),
    "NCCL": ("nccl.h", "rccl/rccl.h"),
    "NVML": ("nvml.h library_types.h", ""),
}
# rocSOLVER exports these without declaring them. The scenario least_squares_and_qr calls one.
UNDECLARED = {f"rocsolver_{kind}geqrf_ptr_batched" for kind in "sdcz"}
# cuSOLVER calls it, and no header declares it.
PRIVATE = {"cublasSetEnvironmentMode"}
POINTERS = ("Ptr", "Answer", "In", "Out", "Handle", "Descriptor", "Info", "Backend", "Scalar", "Device", "Raw", "CUstream", "Option", "&")
NUMBERS = {"i32": 4, "u32": 4, "i64": 8, "u64": 8, "usize": 8, "bool": 1, "cufftHandle": 4}
ALIASES = {"DataType": "cudaDataType", "cudaDataType_t": "cudaDataType"}

DESCRIBE = """
#include <cstdio>
#include <type_traits>
template <class T, class = void> constexpr size_t size = 0;
template <class T> constexpr size_t size<T, std::enable_if_t<!std::is_void_v<T> && sizeof(T)>> = sizeof(T);
template <class T> void describe() {
    using Target = std::remove_pointer_t<T>;
    const char *kind = std::is_pointer_v<T> ? "pointer" : std::is_enum_v<T> ? "enum" : std::is_integral_v<T> ? "integer" : "other";
    printf("%s %zu %zu %d\\n", kind, sizeof(T), std::is_pointer_v<T> ? size<Target> : 0, std::is_floating_point_v<Target>);
}
"""


class Type(NamedTuple):
    name: str
    kind: str
    size: int
    target_size: int  # 0 for void and for what is opaque
    is_float: bool


class Vendor:
    """The functions and constants of some headers, as a C++ compiler sees them."""

    def __init__(self, folder, headers, flags, functions, constants):
        includes = "".join(f"#include <{header}>\n" for header in headers.split())
        text = run("c++", "-E", "-P", "-dD", "-w", "-x", "c++", "-", *flags, input=includes).stdout
        words = set(re.findall(r"\w+", text))
        code = re.sub(r'(?m)^#.*|__attribute__\s*\(\((?:[^()"]|"[^"]*"|\((?:[^()"]|"[^"]*")*\))*\)\)', "", text)
        # The first declaration is the C function. Later ones are overloads for C++.
        declared = dict(reversed(re.findall(r"\b(\w+)\s*\(([^()]*)\)\s*;", code)))
        signatures = {name: self.parameters(declared[name]) for name in functions if name in declared}
        types = sorted({spelling for signature in signatures.values() for spelling in signature})
        known = [name for name in constants if name.removeprefix("sizeof(").removesuffix(")") in words]
        body = [f"describe<{spelling}>();" for spelling in types] + [f'printf("%lld\\n", (long long){name});' for name in known]
        run("c++", "-std=c++17", "-w", "-x", "c++", "-", "-o", folder / "facts", *flags, input=f"{includes}{DESCRIBE}int main() {{{''.join(body)}}}")
        lines = run(folder / "facts").stdout.splitlines()
        described = {spelling: self.described(spelling, *line.split()) for spelling, line in zip(types, lines)}
        self.functions = {name: [described[spelling] for spelling in signature] for name, signature in signatures.items()}
        self.constants = dict(zip(known, map(int, lines[len(types) :])))

    @staticmethod
    def parameters(text):
        parts = [" ".join(part.split("=")[0].split()) for part in text.split(",")]
        return [re.sub(r"\w+ ?(\[.*\])?$", lambda name: "*" if name[1] else "", part) for part in parts if part not in ("", "void")]

    @staticmethod
    def described(spelling, kind, size, target_size, is_float):
        name = spelling.replace("const", "").strip()
        return Type(ALIASES.get(name, name), kind, int(size), int(target_size), is_float == "1")


def fits(ours, theirs):
    """Whether a Rust type is passed as a C type is."""
    if ours.startswith(POINTERS) and ours not in NUMBERS:
        target = NUMBERS.get(re.sub(r"^(In<|Out<|Option<&|&)|>$", "", ours))
        return theirs.kind == "pointer" and (not target or theirs.target_size in (0, target))
    if ours in NUMBERS:
        return theirs.kind in ("integer", "enum") and theirs.size == NUMBERS[ours]
    if ours == "f32" or ours == "f64":
        return theirs.is_float and theirs.kind != "pointer" and theirs.size * 8 == int(ours[1:])
    return ALIASES.get(ours, ours) == theirs.name


def is_twin(nvidia, amd, pairs):
    if nvidia.kind == "enum":
        return pairs.get(nvidia.name) == amd.name
    is_handle = "*" not in nvidia.name
    return nvidia[1:3] == amd[1:3] and (is_handle or nvidia[3:] == amd[3:])


def mismatches(name, ours, theirs, agree):
    if theirs is None:
        return [f"{name} is in no header"]
    if len(ours) != len(theirs):
        return [f"{name} has {len(theirs)} arguments, not {len(ours)}"]
    return [f"{name}, argument {index}: {one} against {other}" for index, (one, other) in enumerate(zip(ours, theirs)) if not agree(one, other)]


def compare(notes, nvidia, amd):
    problems = []
    for name, types in notes.exports.items():
        integer = "i64" if name.endswith("_64") else "i32"
        types = [re.sub(r"Leading<Int>|\bInt\b", integer, spelling) for spelling in types]
        problems += mismatches(name, types, nvidia.functions.get(name), fits) if name not in PRIVATE else []
    for name, twin in notes.forwarded.items():
        problems += mismatches(twin, nvidia.functions[name], amd.functions.get(twin), lambda one, other: is_twin(one, other, notes.pairs))
    for name, types in notes.twins.items():
        # RCCL follows NCCL, and the one whose header is here is older than some of the functions.
        theirs = amd.functions.get(name, nvidia.functions.get(name))
        problems += mismatches(name, types, theirs, fits) if name not in UNDECLARED else []
    for name, value in notes.constants.items():
        values = {vendor.constants[name] for vendor in (nvidia, amd) if name in vendor.constants}
        problems += [f"{name} is {values or 'in no header'}, not {value}"] if values != {value} else []
    return problems


def vendors(folder, library):
    notes = notes_of(library)
    functions = {*notes.exports, *notes.twins, *notes.forwarded.values()}
    return [Vendor(folder, headers, flags, functions, notes.constants) for headers, flags in zip(HEADERS[library], (NVIDIA, AMD))]


@case(each={name: name for name in LIBRARIES})
def agree(folder, library):
    problems = compare(notes_of(library), *vendors(folder, library))
    assert not problems, "\n".join(problems)


@case
def each_kind_of_mistake_is_found(folder):
    notes = notes_of("cuBLAS")
    wrong = notes._replace(
        exports={**notes.exports, "cublasSetMathMode": ["Handle<Blas>", "i64"]},
        forwarded={**notes.forwarded, "cublasDaxpy_v2": "rocblas_caxpy"},
        twins={**notes.twins, "rocblas_set_stream": ["Raw"]},
        constants={**notes.constants, "rocblas_side_left": 142},
    )
    named = {re.match(r"\w+", problem)[0] for problem in compare(wrong, *vendors(folder, "cuBLAS"))}
    equal(named, {"cublasSetMathMode", "rocblas_caxpy", "rocblas_set_stream", "rocblas_side_left"})
