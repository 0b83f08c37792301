"""Writes each processor's table of opcode numbers, by asking LLVM's disassembler about every number of every format.

python3 generate.py LLVM_MC
"""

import struct
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Format(NamedTuple):
    name: str
    bits: int  # The first word, with its opcode field 0.
    position: int  # Of the opcode field.
    numbers: range
    # The opcode is known if any of these operands suit it. Each is ORed into the instruction's words.
    operands: tuple[int, ...] = (0,)
    first: int = 0  # Added to the numbers, where `bits` holds a further bit of the opcode.


def sources(*codes: int) -> int:
    return sum(code << (32 + 9 * position) for position, code in enumerate(codes))


V = 256
SHORT = (0, V)
LONG = (0, sources(V), sources(V, V), sources(V, V, V), sources(V, 0), sources(V, V, 0))
PACKED = tuple(selects | more for selects in (0, 1 << 14 | 3 << 59) for more in LONG)


def alu(vop3: int, vop3p: int) -> list[Format]:
    return [
        Format("sop1", 0xBE800000, 8, range(256)),
        Format("sop2", 0x80000000, 23, range(96)),
        Format("sopc", 0xBF000000, 16, range(128)),
        Format("sopk", 0xB0000000, 23, range(29)),
        Format("sopp", 0xBF800000, 16, range(128)),
        Format("vop1", 0x7E000000, 9, range(256), SHORT),
        Format("vop2", 0x00000000, 25, range(62), SHORT),
        Format("vopc", 0x7C000000, 17, range(256), SHORT),
        # The lower numbers repeat the three formats above, and on gfx9 the highest are VOP3P.
        Format("vop3", vop3, 16, range(448, 896) if vop3 == 0xD0000000 else range(512, 1024), LONG),
        Format("vop3p", vop3p, 16, range(128), PACKED),
    ]


def flat(segment_position: int, off: int, returns: int) -> list[Format]:
    operands = (0, returns, off << 48, off << 48 | returns)
    return [Format(name, 0xDC000000 | segment << segment_position, 18, range(128), operands) for segment, name in enumerate(["flat", "scratch", "global"])]


GFX9 = [
    *alu(0xD0000000, 0xD3800000),
    Format("smem", 0xC0000000, 18, range(256), (0, 1 << 17)),
    Format("ds", 0xD8000000, 17, range(256), (0, 1 << 16)),
    *flat(14, 0x7F, 1 << 16),
    Format("mubuf", 0xE0000000, 18, range(128), (0, 1 << 16)),
    Format("mtbuf", 0xE8000000, 15, range(16)),
    Format("mimg", 0xF0000000, 18, range(128), (0x100, 0x1100, 0x1300)),
]
GFX10 = [
    *alu(0xD4000000, 0xCC000000),
    Format("vop3", 0xD4000000, 16, range(320, 384), LONG),
    Format("smem", 0xF4000000, 18, range(256)),
    Format("ds", 0xD8000000, 18, range(256), (0, 1 << 17)),
    *flat(14, 0x7D, 1 << 16),
    Format("mubuf", 0xE0000000, 18, range(128), (0, 1 << 14)),
    Format("mtbuf", 0xE8000000, 16, range(8)),
    Format("mtbuf", 0xE8000000 | 1 << 53, 16, range(8), first=8),
    Format("mimg", 0xF0000000, 18, range(128), (0x100, 0x108, 0x300, 0x9F00)),
    Format("mimg", 0xF0000001, 18, range(128), (0x100, 0x108, 0x300, 0x9F00), first=128),
    Format("exp", 0xF8000000, 0, range(1)),
    Format("vinterp", 0xC8000000, 16, range(4)),
]
DUAL = Format("vopd", 0xC8000000, 17, range(32))
GFX11 = [
    *alu(0xD4000000, 0xCC000000),
    DUAL,
    Format("smem", 0xF4000000, 18, range(256)),
    Format("ds", 0xD8000000, 18, range(256), (0, 1 << 17)),
    *flat(16, 0x7C, 1 << 14),
    Format("mubuf", 0xE0000000, 18, range(128), (0, 1 << 14)),
    Format("mtbuf", 0xE8000000, 15, range(16)),
    Format("mimg", 0xF0000000, 18, range(256), (0x100, 0x104, 0x300, 0x118, 0x8F80)),
    Format("exp", 0xF8000000, 0, range(1)),
    Format("vinterp", 0xCD000000, 16, range(128), (sources(V, V, V),)),
    Format("ldsdir", 0xCE000000, 20, range(4)),
]
RETURNS_12 = (0, 0x7C, 1 << 52, 0x7C | 1 << 52)
GFX12 = [
    *alu(0xD4000000, 0xCC000000),
    DUAL,
    Format("smem", 0xF4000000, 13, range(64)),
    Format("ds", 0xD8000000, 18, range(256)),
    *(Format(name, 0xEC000000 | segment << 24, 14, range(256), RETURNS_12) for segment, name in enumerate(["flat", "scratch", "global"])),
    Format("mubuf", 0xC4000000, 14, range(128), RETURNS_12),
    Format("mtbuf", 0xC4200000, 14, range(16)),
    Format("mimg", 0xD0000000, 14, range(256), (1 << 22, 3 << 22, 15 << 22 | 16)),
    Format("vsample", 0xE4000000, 14, range(256), (1 << 22, 1 << 22 | 1, 1 << 22 | 6)),
    Format("exp", 0xF8000000, 0, range(1)),
    Format("vinterp", 0xCD000000, 16, range(32), (sources(V, V, V),)),
    Format("ldsdir", 0xCE000000, 20, range(4)),
]
PROCESSORS = {"gfx90a": GFX9, "gfx942": GFX9, "gfx950": GFX9, "gfx1030": GFX10, "gfx1100": GFX11, "gfx1151": GFX11, "gfx1201": GFX12}


def disassemble(llvm_mc: str, processor: str, instructions: list[int]) -> list[str]:
    """The text of each instruction of up to four words, or nothing."""
    marker = 0xBE800080 if processor.startswith(("gfx9", "gfx11", "gfx12")) else 0xBE800380
    lines = (instruction.to_bytes(16, "little") for instruction in instructions)
    text = "".join(f"[{' '.join(map(hex, line))}]\n[{' '.join(map(hex, struct.pack('<I', marker | 77 << 16)))}]\n" for line in lines)
    command = [llvm_mc, "-triple=amdgcn-amd-amdhsa", f"-mcpu={processor}", "-disassemble"]
    output = subprocess.run(command, input=text, capture_output=True, text=True, check=False).stdout
    return [answer.strip().split("\n")[0] for answer in output.replace("\t.text\n", "").split("s_mov_b32 s77, 0\n")[:-1]]


def table(llvm_mc: str, processor: str) -> str:
    tries = [(form, number, operands) for form in PROCESSORS[processor] for number in form.numbers for operands in form.operands]
    texts = disassemble(llvm_mc, processor, [form.bits | number << form.position | operands for form, number, operands in tries])
    names: dict[tuple[str, int], str] = {}
    for (form, number, _), text in zip(tries, texts, strict=True):
        if text and text != "v_illegal":
            names.setdefault((form.name, form.first + number), text.split(":: ")[-1].split()[0].removesuffix("_e32").removesuffix("_e64"))
    return "".join(f"{form} {number} {name}\n" for (form, number), name in names.items())


if __name__ == "__main__":
    for processor in PROCESSORS:
        Path(__file__).with_name(f"{processor}.txt").write_text(table(sys.argv[1], processor))
