#!/usr/bin/env python3
"""Runs seeded random programs, in CUDA C++ and in PTX, and compares their results with the host's.

A program's name, as `cuda_17`, is all that is needed to make it again. The first few that fail are reduced to small files.
"""

import argparse
import concurrent.futures
import itertools
import json
import lzma
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from generator import grow, host, shrink, write

from kit.report import Report

BATCH = 100


def defined(name):
    """The first program for this name that the host can finish."""
    for attempt in itertools.count():
        program = grow.program(name, name.split("_")[0], f"{name} {attempt}")
        try:
            return program, host.run(program)
        except host.Undefined:
            pass


def source(programs):
    header, writer = (write.CUDA_HEADER, write.Cuda) if programs[0].language == "cuda" else (write.PTX_HEADER, write.Ptx)
    return header + "".join(writer(program).text() for program in programs)


def prepare(pairs):
    """One module, from programs of one language and one flag, each with its results."""
    programs = [program for program, _ in pairs]
    text, is_cuda = source(programs), programs[0].language == "cuda"
    if is_cuda:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "batch.cu").write_text(text)
            subprocess.run([os.environ["NVCC"], "-arch=sm_80", "-ptx", "-w", programs[0].flag, "batch.cu"], cwd=folder, check=True)
            text = Path(folder, "batch.ptx").read_text()
    cases = [{"name": it.name, "block": it.block, "arguments": it.arguments, "hashes": hashes, "sums": sums} for it, (hashes, sums) in pairs]
    return {"ptx": text, "is_debug": is_cuda and programs[0].flag == "-G", "cases": cases}


def modules(names):
    """The names are of one language."""
    kinds = {}
    for pair in map(defined, names):
        program = pair[0]
        kinds.setdefault((program.flag if program.language == "cuda" else "", "call_through_pointer" in repr(program)), []).append(pair)
    # A call through a pointer may reach the functions of every program in its module.
    sizes = {kind: 3 if kind[1] else BATCH for kind in kinds}
    return [prepare(pairs[start : start + sizes[kind]]) for kind, pairs in kinds.items() for start in range(0, len(pairs), sizes[kind])]


def batches(prepared):
    """Groups of modules, each for one process."""
    found = []
    for module in sorted(prepared, key=lambda it: it["is_debug"]):
        if not found or found[-1]["is_debug"] != module["is_debug"] or len(found[-1]["cases"]) >= BATCH:
            found.append({"is_debug": module["is_debug"], "modules": [], "cases": []})
        found[-1]["cases"] += [{**case, "module": len(found[-1]["modules"])} for case in module["cases"]]
        found[-1]["modules"].append(module["ptx"])
    return found


def failures(batch, wave, options):
    """What is wrong with each case, or an empty text."""
    found, command = [], [sys.executable, Path(__file__).with_name("launch.py"), options.lib, str(options.timeout)]
    while rest := batch["cases"][len(found) :]:
        done = subprocess.run(command, input=json.dumps({**batch, "cases": rest}), capture_output=True, text=True, env={**os.environ, "ZLUDA_WAVE": wave})
        lines = done.stdout.splitlines()
        if done.returncode:
            lines.append("it hangs" if done.returncode == -signal.SIGALRM else f"the process ended with {done.returncode}")
        if lines[-1]:
            lines[-1] += "".join(f"\n{line}" for line in done.stderr.splitlines() if "error" in line.lower())
        found += lines
    return found


def reduce(name, wave, options):
    def still_fails(program):
        try:
            return any(failures(*batches([prepare([(program, host.run(program))])]), wave, options))
        except host.Undefined:
            return False

    program, _ = defined(name)
    shrink.shrink(program, still_fails)
    hashes, sums = host.run(program)
    flag = f"// flags: {program.flag}\n" if program.language == "cuda" else ""
    launch = f"// In waves of {wave}, with a block of {program.block}, g zeroed, and (x, y) = {program.arguments}.\n"
    file = options.out / f"{name}.{'cu' if program.language == 'cuda' else 'ptx'}"
    options.out.mkdir(parents=True, exist_ok=True)
    file.write_text(f"{flag}{launch}// out must be {hashes}, and g must start with {sums}.\n{source([program])}")
    return file


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--lib", help="the libcuda; without it nothing runs")
    parser.add_argument("--cuda", type=int, default=0, help="how many programs in CUDA C++")
    parser.add_argument("--ptx", type=int, default=0, help="how many in PTX")
    parser.add_argument("--first", type=int, default=0, help="the number of the first")
    parser.add_argument("--wave", action="append", choices=["32", "64"], help="by default both")
    parser.add_argument("--timeout", type=int, default=120, help="seconds for one program")
    parser.add_argument("--reduce", type=int, default=2, help="how many failures to reduce")
    parser.add_argument("--out", type=Path, default=Path(__file__).resolve().parents[2] / "target/differential", help="for the reduced files")
    parser.add_argument("--cases", type=Path, help="run the prepared cases in this file, which is first made if it is missing")
    options = parser.parse_args()

    counts = {"cuda": options.cuda, "ptx": options.ptx}
    names = [[f"{language}_{options.first + index}" for index in range(count)] for language, count in counts.items()]
    groups = [own[start : start + BATCH] for own in names for start in range(0, len(own), BATCH)]
    report, failed = Report("programs"), []
    with concurrent.futures.ProcessPoolExecutor() as pool:
        is_kept = options.cases and options.cases.exists()
        prepared = json.loads(lzma.decompress(options.cases.read_bytes())) if is_kept else [it for own in pool.map(modules, groups) for it in own]
        if options.cases and not is_kept:
            options.cases.parent.mkdir(parents=True, exist_ok=True)
            options.cases.write_bytes(lzma.compress(json.dumps(prepared).encode(), preset=1))
        runs = [(batch, wave) for batch in batches(prepared) for wave in options.wave or ["32", "64"] if options.lib]
        for (batch, wave), outcome in [(run, pool.submit(failures, *run, options)) for run in runs]:
            for case, failure in zip(batch["cases"], outcome.result()):
                report.add(f"{case['name']}/wave{wave}", failure, f"{case['name'].split('_')[0]}, wave{wave}")
                failed += [(case["name"], wave)] if failure else []
    for name, wave in list(dict(failed).items())[: options.reduce]:
        print(f"{name} is reduced in {reduce(name, wave, options)}", flush=True)
    return report.close() if options.lib else 0


if __name__ == "__main__":
    sys.exit(main())
