"""`zluda precompile`: afterwards a run parses nothing and compiles nothing."""

import gzip
import os
import pty
import re
import signal
import subprocess
import time

from kit.cases import case, equal, one_line
from kit.programs import TESTS, ZLUDA, nvcc, run, verdict

from .client import entries, launch, module, settings, work_in

VECTOR_ADD = ["-arch=sm_80", f"-I{TESTS}/apps", TESTS / "apps/basic/vector_add.cu"]


def precompile(folder, *arguments, status=0, **env):
    """How many kernels were compiled, found and failed; and the messages."""
    done = run(ZLUDA, "precompile", *arguments, env=settings(folder, **env), status=status)
    return [int(number) for number in re.findall(r"(\d+) (?:kernels compiled|found|failed)", done.stdout)], done.stderr


@case(each={"whole": [], "linked": ["-rdc=true"]})
def a_program(folder, flags):
    program = nvcc(*VECTOR_ADD, *flags)
    equal([precompile(folder, program) for _ in range(2)], [([1, 0, 0], ""), ([0, 1, 0], "")])
    equal(work_in(run(ZLUDA, "run", "--", program, env=settings(folder, ZLUDA_LOG="debug")).stderr), (0, 0))


@case
def a_folder_with_files_strings_and_gzip_streams(folder):
    (inside := folder / "app/lib").mkdir(parents=True)
    (inside / "notes.txt").write_text("Not PTX.")
    as_file, as_string, as_stream = module(inside / "a b.ptx", 1, 2), module(folder / "string.ptx", 3), module(folder / "stream.ptx", 4)
    arrays = {"name": b"cuModuleLoadData", "string": as_string.read_bytes(), "stream": gzip.compress(as_stream.read_bytes())}
    (folder / "lib.c").write_text("".join(f"const char {name}[] = {{{','.join(map(str, data))}, 0}};\n" for name, data in arrays.items()))
    run("cc", "-shared", "-w", folder / "lib.c", "-o", inside / "libkernels.so")
    equal(precompile(folder, folder / "app"), ([4, 0, 0], ""))
    equal([work_in(launch(folder, path, number)) for path, number in [(as_file, 2), (as_string, 3), (as_stream, 4)]], [(0, 0)] * 3)


@case
def for_other_gpus(folder):
    path = module(folder / "module.ptx", 1)
    equal(precompile(folder, path, "--target", "gfx1201", "--target", "gfx942")[0], [2, 0, 0])
    equal(precompile(folder, path, "--target", "gfx942:sramecc+:xnack-", "--target", "gfx1100")[0], [1, 1, 0])


@case
def it_shows_progress_and_resumes_after_an_interrupt(folder):
    path, (screen, terminal) = module(folder / "module.ptx", *range(200)), pty.openpty()
    env = {**os.environ, "ZLUDA_CACHE_DIR": str(folder / "cache"), "TERM": "xterm"}
    child = subprocess.Popen([ZLUDA, "precompile", path], env=env, stderr=terminal, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    os.close(terminal)
    shown = b""
    while b"/200 kernels" not in shown:
        shown += os.read(screen, 4096)
    while len(entries(folder)) < 6 and child.poll() is None:
        time.sleep(0.01)
    child.send_signal(signal.SIGINT)
    equal(child.wait(), -signal.SIGINT)
    (compiled, found, failed), _ = precompile(folder, path)
    assert compiled > 0 and found > 0 and (compiled + found, failed) == (200, 0), (compiled, found, failed)


@case
def a_bad_kernel_leaves_the_others(folder):
    path = module(folder / "module.ptx", 1, 2)
    path.write_text(path.read_text().replace("st.global.u32 [%a], 1;", "nonsense %a;"))
    counts, messages = precompile(folder, path, status=1)
    equal(counts, [1, 0, 1])
    one_line(messages, "gives_1", "module.ptx:9", "nonsense")


@case
def it_says_what_keeps_it_from_working(folder):
    path = module(folder / "module.ptx", 1, 2, 3)
    one_line(precompile(folder, folder / "absent", status=1)[1], "cannot read", "absent")
    one_line(precompile(folder, TESTS / "fatbin/cuda130_cubin_only.fatbin", status=1)[1], "no kernel with PTX")
    one_line(precompile(folder, path, status=1, ZLUDA_CACHE_DIR=path / "cache")[1], "cannot write to the cache")
    one_line(precompile(folder, path, status=1, ZLUDA_CACHE_SIZE="12K")[1], "ZLUDA_CACHE_SIZE")


def zstandard(text):
    """A frame of one block, stored as it is."""
    return bytes.fromhex("28b52ffd20") + bytes([len(text)]) + (len(text) << 3 | 1).to_bytes(3, "little") + text


@case(each={"zst": ("zst", zstandard), "gz": ("gz", gzip.compress)})
def compressed_ptx_in_a_folder(folder, form):
    """Blender ships its kernels so, and unpacks them itself."""
    text = b".version 7.4\n.target sm_75\n.address_size 64\n.visible .entry empty(.param .u64 out) { ret; }\n"
    (folder / "lib").mkdir()
    file, variables = folder / f"lib/kernel_compute_75.ptx.{form[0]}", {"ZLUDA_CACHE_DIR": folder / "cache"}
    file.write_bytes(form[1](text))
    equal([(report["verdict"], report["files"][0]["kernels"]) for report in (verdict(folder / "lib"), verdict(file))], [("yes", 1)] * 2)
    one_line(run(ZLUDA, "precompile", folder / "lib", "--target", "gfx1100", env=variables).stdout, "1 kernels compiled")
    (folder / "unpacked.ptx").write_bytes(text)
    one_line(run(ZLUDA, "precompile", folder / "unpacked.ptx", "--target", "gfx1100", env=variables).stdout, "1 found in the cache")
    file.write_bytes(form[1](text)[:-20])
    one_line(run(ZLUDA, "check", file, status=2).stderr, "cannot read", file)
