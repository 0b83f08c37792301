"""Whatever happens to the cache, a run gets the right kernels."""

import concurrent.futures
import os
import shutil
import signal
from pathlib import Path

from kit.cases import case, equal, one_line
from kit.programs import ZLUDA, build, mock_comgr, run

from .client import CLIENT, entries, launch, module, settings, work_in

HERE = Path(__file__).parent


def fault(kind):
    return {"LD_PRELOAD": build("cc", "-shared", "-fPIC", HERE / "faults.c"), "FAULT": kind}


@case
def the_key_has_the_text_and_the_options_but_no_path(folder):
    def compiles(path, *options, **env):
        return work_in(run(ZLUDA, "compile", path, *options, "-o", folder / "out", env=settings(folder, ZLUDA_LOG="debug", **env)).stderr)[1]

    first = module(folder / "first.ptx", 1)
    equal([compiles(first), compiles(shutil.copy(first, folder / "second.ptx"))], [1, 0])
    equal(work_in(launch(folder, first, 1, ZLUDA_SIM_MEMORY="1G"))[1], 0)
    equal([compiles(first, "--target", "gfx1101"), compiles(first, ZLUDA_WAVE=64), compiles(first, ZLUDA_SANITIZE=1)], [1, 1, 1])
    first.write_text(first.read_text().replace("], 1;", "], 2;"))
    equal(compiles(first), 1)


@case
def eight_processes_at_once_while_entries_are_evicted(folder):
    path, numbers = module(folder / "module.ptx", *range(4)), list(range(4))
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        logs = pool.map(lambda turn: launch(folder, path, *numbers[turn % 4 :], *numbers[: turn % 4], ZLUDA_CACHE_SIZE="24K"), range(8))
        assert not any("cannot write" in log for log in logs)
    launch(folder, module(folder / "other.ptx", 5, 6, 7), 5, 6, 7, ZLUDA_CACHE_SIZE="24K")
    assert 0 < sum(entry.stat().st_size for entry in entries(folder)) <= 24 << 10


@case
def a_kill_in_the_middle_of_a_write(folder):
    path = module(folder / "module.ptx", 1)
    run(*CLIENT, path, "gives_1", env=settings(folder, **fault("kill")), status=-signal.SIGKILL)
    assert any(entry.name.startswith("partial-") and entry.stat().st_size for entry in entries(folder))
    equal([work_in(launch(folder, path, 1))[1] for _ in range(2)], [1, 0])
    run(ZLUDA, "cache", "clear", env=settings(folder))
    equal(entries(folder), [])


@case
def a_full_disk(folder):
    one_line(launch(folder, module(folder / "module.ptx", 1, 2), 1, 2, **fault("full")), "cannot write", "No space left")
    equal(entries(folder), [])


@case
def entries_that_are_swapped_or_are_no_files(folder):
    path = module(folder / "module.ptx", 1, 2)
    launch(folder, path, 1, 2)
    *others, first, second = sorted(entries(folder), key=lambda entry: entry.stat().st_size)
    contents = first.read_bytes(), second.read_bytes()
    second.write_bytes(contents[0]), first.write_bytes(contents[1])
    for entry, make in zip(others, [os.mkfifo, os.mkdir]):
        entry.unlink(), make(entry)
    equal(work_in(launch(folder, path, 1, 2)), (2, 2))


@case
def it_is_private_and_serves_when_it_is_read_only(folder):
    path = module(folder / "module.ptx", 1, 2)
    launch(folder, path, 1)
    everything = [folder / "cache", *folder.glob("cache/??"), *entries(folder)]
    equal({item.stat().st_mode & 0o77 for item in everything}, {0})
    for item in everything:
        item.chmod(0o500)
    equal(work_in(launch(folder, path, 1, 2)), (0, 1))
    for item in everything:
        item.chmod(0o700)


@case
def a_slow_compile_is_announced_while_it_runs(folder):
    path = module(folder / "module.ptx", 1, prefix="hangs")
    env = settings(folder, ZLUDA_COMGR=mock_comgr(HERE.parent / "end_to_end/faulty_comgr.c"), ZLUDA_COMPILE_TIMEOUT=4)
    notice, failure = run(*CLIENT, path, "hangs_1", env=env, keep_delays=True).stderr.splitlines()[:2]
    one_line(notice, "waiting for the compiler", "hangs_1", "zluda precompile")
    one_line(failure, "did not finish")
