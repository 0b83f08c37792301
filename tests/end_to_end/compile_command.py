"""`zluda compile`"""

import os
import re

from kit.cases import case, equal, line_of, one_line
from kit.programs import TESTS, ZLUDA, run

from .fixtures import HEADER, kernel

LLVM = os.environ["LLVM_BIN"]
SAXPY = TESTS / "kernels/saxpy.ptx"


def functions_in(code_object):
    listing = run(f"{LLVM}/llvm-objdump", "-d", code_object).stdout
    assert "s_endpgm" in listing and "<unknown>" not in listing and ".long" not in listing, listing
    return re.findall(r"^[0-9a-f]+ <(.+)>:$", listing, re.M)


@case(each={target: target for target in ("gfx1010", "gfx1030", "gfx1100", "gfx1201", "gfx908", "gfx90a", "gfx942")})
def makes_a_code_object(folder, target):
    run(ZLUDA, "compile", SAXPY, "--target", target, cwd=folder)
    equal(functions_in(folder / "saxpy.hsaco"), ["saxpy"])
    assert f"amdgcn-amd-amdhsa--{target}" in run(f"{LLVM}/llvm-readelf", "--notes", folder / "saxpy.hsaco").stdout


@case(
    each={
        name: name
        for name in ("cuda121_default.fatbin", "cuda130_multi_arch.fatbin", "cuda130_host.so.bin", "cuda130_host_rdc.so.bin", "cuda121_host_dlto.so.bin")
    }
)
def reads_fatbins_and_host_files(folder, name):
    run(ZLUDA, "compile", TESTS / "fatbin" / name, "-o", folder / "out")
    assert functions_in(folder / "out")


@case
def takes_all_kernels_or_the_named_ones(folder):
    (folder / "in.ptx").write_text(HEADER + kernel("first") + kernel("second") + kernel("third"))
    run(ZLUDA, "compile", "in.ptx", cwd=folder)
    equal(sorted(functions_in(folder / "in.hsaco")), ["first", "second", "third"])
    run(ZLUDA, "compile", "in.ptx", "--kernel", "second", cwd=folder)
    equal(functions_in(folder / "in.hsaco"), ["second"])
    one_line(run(ZLUDA, "compile", "in.ptx", "--kernel", "sec", cwd=folder, status=1).stderr, "no kernel sec", "second")


@case
def emits_text_that_llvm_accepts(folder):
    run(f"{LLVM}/llvm-as", "-o", folder / "out.bc", input=run(ZLUDA, "compile", SAXPY, "--emit", "llvm").stdout)
    # The assembler here is LLVM 19, and so is this comgr.
    assembly = run(ZLUDA, "compile", SAXPY, "--emit", "asm", env={"ZLUDA_COMGR": os.environ["HSA_PATH"] + "/lib/libamd_comgr.so.2"}).stdout
    assert "s_endpgm" in run(f"{LLVM}/llvm-mc", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", input=assembly).stdout


@case(each={encoding: encoding for encoding in ("utf-8-sig", "utf-16", "latin-1")})
def reads_ptx_as_windows_saves_it(folder, encoding):
    (folder / "saved.ptx").write_bytes(("// Größe\n" + SAXPY.read_text()).replace("\n", "\r\n").rstrip().encode(encoding))
    equal(*(run(ZLUDA, "compile", file, "--emit", "asm").stdout for file in (folder / "saved.ptx", SAXPY)))


@case
def shows_each_error_in_its_line_and_writes_nothing(folder):
    first, second = "add.u64 %a, %a, %nothing;", "frobnicate.u64 %a;"
    ptx = HEADER + kernel("one", first) + kernel("good") + kernel("two", second)
    (folder / "in.ptx").write_text(ptx)
    (folder / "in.hsaco").write_text("earlier")
    messages = run(ZLUDA, "compile", "in.ptx", cwd=folder, status=1).stderr
    assert f"in.ptx:{line_of(ptx, first)}:{first.index('%nothing') + 1}: " in messages and f"in.ptx:{line_of(ptx, second)}:1: " in messages, messages
    assert first in messages and second in messages, messages
    equal((folder / "in.hsaco").read_text(), "earlier")


@case
def names_what_is_wrong_with_a_file(folder):
    def refusal(*arguments, status=1):
        return run(ZLUDA, "compile", *arguments, cwd=folder, status=status).stderr

    (folder / "cut.fatbin").write_bytes((TESTS / "fatbin/cuda130_default.fatbin").read_bytes()[:-9])
    (folder / "empty.ptx").write_text("")
    (folder / "own.ptx").write_text(SAXPY.read_text())
    one_line(refusal("absent.ptx"), "absent.ptx", "No such file")
    one_line(refusal("cut.fatbin"), "cut.fatbin", "cut short")
    one_line(refusal("empty.ptx"), "empty.ptx", ".version")
    one_line(refusal("/bin/sh"), "/bin/sh", "no CUDA kernel")
    one_line(refusal(TESTS / "fatbin/cuda130_cubin_only.fatbin"), "sm_80", "-gencode")
    one_line(refusal(SAXPY, "--target", "gfx803", status=2), "gfx803", "gfx110x")
    one_line(refusal("own.ptx", "-o", "./own.ptx"), "overwritten")
    equal((folder / "own.ptx").read_text(), SAXPY.read_text())
