"""What the dump layer writes, and that it never harms the program."""

import json
import os
import re
import resource
import signal
import struct
import subprocess
import textwrap
import time

from kit.cases import case, equal, one_line
from kit.programs import DIST, TESTS, ZLUDA, nvcc, run

from .dumps import ALL_EQUAL, description, launches, lines, only_dump, program, record, verdict

WORDS = [0 if index < 5 else index * 2654435761 % 2**32 for index in range(64)]
OUTPUT = f"cudaSuccess {sum(2 * bin(word).count('1') + word % 2 for word in WORDS)}\n"
FOLDERS = ["fill", "scale", "count", "count_1", "follow"]


def folders(dump):
    return [launch.get("folder") for launch in launches(dump)]


def record_script(folder, script, **keywords):
    """Records Python that has ctypes' names, and the driver as `cuda` with a context."""
    start = "from ctypes import *; cuda = CDLL('libcuda.so.1'); cuda.cuInit(0); cuda.cuCtxCreate_v2(byref(c_void_p()), 0, 0)\n"
    return run(ZLUDA, "run", "--dump", folder, "--", "python3", "-c", start + textwrap.dedent(script), **keywords)


def stored_bytes(dump):
    return sum({file.stat().st_ino: file.stat().st_size for file in dump.rglob("*") if file.is_file()}.values())


@case
def a_launch_has_its_arguments_and_buffers(folder):
    dump, done = record(folder)
    equal((done.stdout, done.stderr, folders(dump)), (OUTPUT, "", FOLDERS))
    launch = description(dump / "count")
    equal((launch["name"], launch["parameters"]["blockDimX"], launch["parameters"]["sharedMemBytes"]), ("count", 64, 0))
    words, counts = (argument["pointers"][0] for argument in launch["arguments"])
    equal((words["offset"], counts["offset"]), (0, 16))
    equal((dump / f"count/pre/{words['allocation']}").read_bytes(), struct.pack("64I", *WORDS))
    equal((dump / f"count/pre/{counts['allocation']}").read_bytes(), bytes(272))
    equal((dump / f"count/post/{counts['allocation']}").read_bytes()[16:], struct.pack("64I", *(bin(word).count("1") for word in WORDS)))
    assert ".entry count" in (dump / "count/module.ptx").read_text()
    assert (dump / f"fill/post/{words['allocation']}").samefile(dump / f"count_1/pre/{words['allocation']}")

    # One is behind a structure and a table, and the other behind a variable.
    reached = description(dump / "follow")["allocations"]
    assert str(counts["allocation"]) in reached and str(words["allocation"]) in reached


@case
def calls_are_listed_shown_and_exported(folder):
    dump, _ = record(folder, "--calls-only", mode="fault")
    equal(sorted(path.name for path in dump.iterdir() if path.stat().st_size and path.is_file()), ["calls.jsonl", "manifest.json"])
    calls = lines(dump / "calls.jsonl")
    first = next(call for call in calls if call["function"] == "cuMemAlloc_v2")
    equal((first["arguments"]["bytesize"], first["result"]), (256, 0))
    shown = run(ZLUDA, "show", dump, "--perfetto", folder / "trace.json").stdout
    assert "CUDA_ERROR_LAUNCH_FAILED" in shown and "Costliest calls" in shown, shown
    events = [event["name"] for event in json.loads((folder / "trace.json").read_text())["traceEvents"] if event["ph"] == "X"]
    equal(events, [call["function"] for call in calls])


@case
def preloading_is_enough(folder):
    done = run(program(), "", env={"LD_PRELOAD": DIST / "lib/dump/libcuda.so.1", "ZLUDA_DUMP_DIR": folder})
    equal((done.stdout, folders(only_dump(folder))), (OUTPUT, FOLDERS))


@case
def each_process_and_run_gets_a_dump(folder):
    for _ in range(2):
        run(ZLUDA, "run", "--dump", folder, "--", program(), "children")
    equal([folders(dump) for dump in folder.iterdir()], [FOLDERS] * 4)


@case
def the_child_of_a_fork_has_its_own_thread(folder):
    record_script(
        folder,
        """
        import os
        if os.fork():
            os.wait()
        else:
            cuda.cuDriverGetVersion(byref(c_int()))
    """,
    )
    dumps = list(folder.iterdir())
    equal(len(dumps), 2)
    for dump in dumps:
        equal({call["thread"] for call in lines(dump / "calls.jsonl")}, {json.loads((dump / "manifest.json").read_text())["process_id"]})


@case
def memory_that_the_driver_refuses_to_unmap_is_still_recorded(folder):
    done = record_script(
        folder,
        """
        import struct
        size, none = c_size_t(2 << 20), c_uint64(0)
        address, memory, module, function = c_uint64(), c_uint64(), c_void_p(), c_void_p()
        pinned_on_the_device, read_write = struct.pack("<4I16x", 1, 0, 1, 0), struct.pack("<3I", 1, 0, 3)
        assert not cuda.cuMemAddressReserve(byref(address), size, none, none, none)
        assert not cuda.cuMemCreate(byref(memory), size, pinned_on_the_device, none)
        assert not cuda.cuMemMap(address, size, none, memory, none)
        assert not cuda.cuMemSetAccess(address, size, read_write, c_size_t(1))
        assert cuda.cuMemUnmap(address, c_size_t(4096))
        assert not cuda.cuModuleLoadData(byref(module), b".version 8.0 .target sm_80 .address_size 64 .entry k(.param .u64 p) { ret; }")
        assert not cuda.cuModuleGetFunction(byref(function), module, b"k")
        assert not cuda.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, byref(pointer(address)), None)
        print(address.value)
    """,
    )
    equal(description(only_dump(folder) / "k")["allocations"], {done.stdout.strip(): {"size": 2 << 20, "kind": "device", "order": 0}})


@case
def the_compute_capability_can_be_overridden(folder):
    equal(record(folder, "--cc", "8.0", mode="capability")[1].stdout, "8.0\n" + OUTPUT)


@case
def filters_choose_launches(folder):
    equal(folders(record(folder / "a", "--kernels", "f*")[0]), ["fill", None, None, None, "follow"])
    dump, _ = record(folder / "b", "--launches", "2,4-")
    equal(folders(dump), [None, "scale", None, "count", "follow"])
    equal(verdict("replay", dump, "--launches", "2,4-"), "3 equal, 0 not compared, 0 different")
    equal(verdict("diff", dump, dump, status=3), "3 equal, 2 not compared, 0 different")
    equal(verdict("replay", dump, status=3), "3 equal, 2 not compared, 0 different")


@case
def chunks_are_smaller_and_expand_to_the_plain_form(folder):
    plain, _ = record(folder / "plain", mode="big")
    chunked, _ = record(folder / "chunked", "--chunks", mode="big")
    assert stored_bytes(chunked) < 1e6 < 8e6 < stored_bytes(plain)
    equal(verdict("diff", plain, chunked), ALL_EQUAL)
    run(ZLUDA, "expand", chunked / "fill", folder / "alone")
    words = description(folder / "alone")["arguments"][0]["pointers"][0]["allocation"]
    equal((folder / f"alone/post/{words}").read_bytes(), struct.pack("64I", *WORDS).ljust(4 << 20, b"\0"))
    equal(verdict("replay", folder / "alone"), "1 equal, 0 not compared, 0 different")


@case
def the_size_limit_says_what_it_left_out(folder):
    dump, done = record(folder, "--limit", "1M", mode="big")
    equal(done.stdout, OUTPUT)
    one_line(done.stderr, "launch 1, fill", "ZLUDA_DUMP_LIMIT")
    assert "size limit" in launches(dump)[2]["left_out"]


@case
def an_unwritable_folder_does_no_harm(folder):
    (folder / "file").touch()
    done = run(program(), "", env={"LD_PRELOAD": DIST / "lib/dump/libcuda.so.1", "ZLUDA_DUMP_DIR": folder / "file/dumps"})
    equal(done.stdout, OUTPUT)
    one_line(done.stderr, "nothing is recorded", "Not a directory")


@case
def a_full_disk_does_no_harm(folder):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 20, 3 << 20))

    dump, done = record(folder, mode="big", preexec_fn=limit_files, restore_signals=False)
    equal(done.stdout, OUTPUT)
    one_line(done.stderr, "launch 1, fill", "File too large")
    run(ZLUDA, "show", dump)


@case
def an_unknown_function_does_no_harm(folder):
    done = record_script(folder, "print(cuda.cuLaunchKernel(c_void_p(8), 1, 1, 1, 1, 1, 1, 0, None, None, None))")
    equal(done.stdout, "400\n")
    one_line(done.stderr, "launch 1", "unknown")


@case
def a_fault_leaves_a_reproducer(folder):
    dump, _ = record(folder, mode="fault")
    assert "CUDA_ERROR_LAUNCH_FAILED" in (dump / "fault/no_post.txt").read_text()
    one_line(run(ZLUDA, "replay", dump / "fault", status=1).stdout, "launch 2, fault:", "CUDA_ERROR_LAUNCH_FAILED")


@case
def a_kill_leaves_a_readable_dump(folder):
    child = subprocess.Popen([ZLUDA, "run", "--dump", folder, "--", program(), "spin"], start_new_session=True)
    try:
        deadline = time.monotonic() + 300
        while not any('"spin"' in index.read_text() for index in folder.glob("*/launches.jsonl")):
            assert child.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
    finally:
        os.killpg(child.pid, signal.SIGKILL)
        child.wait()
    dump = only_dump(folder)
    words = description(dump / "spin")["arguments"][0]["pointers"][0]["allocation"]
    equal((dump / f"spin/pre/{words}").read_bytes(), struct.pack("64I", *WORDS))
    equal(verdict("replay", dump, status=3), "1 equal, 1 not compared, 0 different")


@case
def no_two_kernels_share_a_folder(folder):
    dump, _ = record(folder, mode="names")
    names = folders(dump)
    equal(len({name.lower() for name in names}), 9)
    assert all(re.fullmatch(r"[\w-]{1,140}", name) for name in names), names
    equal([description(dump / name)["name"] for name in names], [launch["name"] for launch in launches(dump)])
    assert len(launches(dump)[-1]["name"]) > 400


@case
def separately_compiled_code_is_unpacked_unit_by_unit(folder):
    sources = [TESTS / "fatbin/twice.cu", TESTS / "dump/steps.cu"]
    run(ZLUDA, "run", "--dump", folder, "--", nvcc("-arch=sm_80", "-rdc=true", *sources), "")
    names = [path.name for path in only_dump(folder).glob("module_*")]
    assert "module_0001_main_01.elf" in names and sum(bool(re.fullmatch(r"module_0001_sub_\d{3}_\d\d.ptx", name)) for name in names) >= 2, names


@case
def refused_ptx_gets_a_log(folder):
    (folder / "bad.ptx").write_text(".version 8.0\n.target sm_80\n.address_size 64\n.entry k() {\n    wat;\n}\n")
    record_script(folder / "dumps", "cuda.cuModuleLoad(byref(c_void_p()), b'bad.ptx')", cwd=folder)
    one_line((only_dump(folder / "dumps") / "module_0001.log").read_text(), "module_0001.ptx:5:", "wat")


@case(each={"plain": [], "chunks": ["--chunks"]})
def only_its_owner_can_read_a_dump_or_what_is_made_of_it(folder, options):
    dump, _ = record(folder, *options, mode="fault", umask=0)
    run(ZLUDA, "show", dump, "--perfetto", folder / "trace.json", umask=0)
    run(ZLUDA, "replay", dump, "--html", folder / "page.html", status=3, umask=0)
    run(ZLUDA, "expand", dump / "fill", folder / "alone", umask=0)
    equal([path for path in folder.rglob("*") if path.stat().st_mode & 0o77], [])


@case
def packed_and_tagged_pointers_are_followed(folder):
    """The kernel gets a tagged pointer to a packed structure, and stores through the pointer in that."""
    done = record_script(
        folder,
        """
        import struct
        module, function, cells = c_void_p(), c_void_p(), [c_uint64() for _ in range(3)]
        assert not any(cuda.cuMemAlloc_v2(byref(cell), c_size_t(16)) for cell in cells)
        holder, _, target = cells
        assert not cuda.cuMemcpyHtoD_v2(holder, struct.pack("<IQI", 1, target.value, 2), c_size_t(16))
        assert not cuda.cuModuleLoadData(byref(module), b'''.version 8.0 .target sm_80 .address_size 64 .entry k(.param .u64 p) {
            .reg .b64 a; .reg .b32 low, high; ld.param.u64 a, [p]; and.b64 a, a, 0xffffffffffff;
            ld.global.b32 low, [a+4]; ld.global.b32 high, [a+8]; mov.b64 a, {low, high}; st.global.b32 [a], 7; }''')
        assert not cuda.cuModuleGetFunction(byref(function), module, b"k")
        assert not cuda.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, byref(pointer(c_uint64(holder.value | 0xAB << 56))), None)
        print(holder.value, target.value)
    """,
    )
    equal(set(description(only_dump(folder) / "k")["allocations"]), set(done.stdout.split()))
    equal(verdict("replay", folder), "1 equal, 0 not compared, 0 different")
