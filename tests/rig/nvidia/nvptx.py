"""Compiles LLVM IR for NVIDIA's GPUs with llvmlite, for comgr.c.

A request is a line `GPU SIZE` and then the IR. A reply is a line `HAS_FAILED SIZE` and then LLVM's message, or a code
object: an ELF file with AMD's metadata as its note, and with the offset of the PTX as its entry point.
"""

import functools
import re
import struct
import sys

import llvmlite.binding as llvm

ELF_HEADERS = 64 + 56
NT_AMDGPU_METADATA = 32


@functools.cache
def machine(gpu):
    # PTX 8.3 has large parameters and every fence. Newer GPUs bring their own version.
    features = "+ptx83" if int(gpu.removeprefix("sm_")) < 100 else ""
    return llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(cpu=gpu, features=features, opt=3)


def translate(gpu, text):
    module = llvm.parse_assembly(f'target datalayout = "{machine(gpu).target_data}"\n{text}')
    module.verify()
    builder = llvm.create_pass_builder(machine(gpu), llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    return machine(gpu).emit_assembly(module)


def metadata(ptx):
    """In MessagePack. PTX does not say how many registers it will take, so this gives the most that it may."""

    def total(space):
        arrays = re.findall(rf"^\s*\.{space} \.align \d+ \.[a-z](\d+) [\w$]+(?:\[(\d+)\])?;", ptx, re.M)
        return sum(int(bits) // 8 * int(count or 1) for bits, count in arrays)

    def text(word):
        return bytes([0xA0 + len(word)]) + word.encode()

    bound = re.search(r"^\.maxntid (\d+)", ptx, re.M)
    threads = int(bound[1]) if bound else 1024
    fields = {
        ".vgpr_count": min(255, 65536 // threads),
        ".sgpr_count": 0,
        ".private_segment_fixed_size": total("local"),
        ".group_segment_fixed_size": total("shared"),
        ".wavefront_size": 32,
        ".max_flat_workgroup_size": threads,
    }
    kernel = b"".join(text(name) + struct.pack(">BI", 0xCE, value) for name, value in fields.items())
    return b"\x81" + text("amdhsa.kernels") + bytes([0x91, 0x80 + len(fields)]) + kernel


def code_object(ptx):
    described = metadata(ptx)
    note = struct.pack("<III8s", 7, len(described), NT_AMDGPU_METADATA, b"AMDGPU") + described + bytes(-len(described) % 4)
    header = struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\x02\x01\x01", 3, 190, 1, ELF_HEADERS + len(note), 64, 0, 0, 64, 56, 1, 64, 0, 0)
    segment = struct.pack("<IIQQQQQQ", 4, 4, ELF_HEADERS, 0, 0, len(note), len(note), 4)
    return header + segment + note + ptx.encode() + b"\0"


def main():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for option in ["-nvptx-short-ptr", "-nvptx-approx-log2f32"]:
        llvm.set_option("", option)
    while request := sys.stdin.buffer.readline():
        gpu, size = request.decode().split()
        try:
            has_failed, reply = 0, code_object(translate(gpu, sys.stdin.buffer.read(int(size)).decode()))
        except RuntimeError as error:
            has_failed, reply = 1, str(error).encode()
        sys.stdout.buffer.write(f"{has_failed} {len(reply)}\n".encode() + reply)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
