"""The CPU time of llama.cpp's prompt on the software GPU, against the release's: with the same machine code, and in all."""

import array
import operator
import os
import resource
import shutil
import statistics
import tempfile
from pathlib import Path

import release
from llama import MODELS, PROMPT, SENTENCES, WORKLOADS
from verdicts import Verdicts

from kit.programs import DIST, SOFTWARE_GPU, run

MODEL, LIMIT = "Q8_0", 0.25


def cpu_time(dist: Path, folder: Path, program: str, *arguments: object) -> float:
    """Of the whole program, on one thread of a gfx1100. The kernel cache is in `folder`."""
    variables = {"ZLUDA_SIM_GPU": "gfx1100", "ZLUDA_SIM_THREADS": 1, "ZLUDA_SIM_STATS": None, "ZLUDA_CACHE_DIR": folder / "cache"}
    command = [Path(os.environ["CLIENT_LLAMA"], "bin", program), "-m", Path(os.environ["CLIENT_MODEL"], f"{MODEL}.gguf"), "-ngl", 99, "-t", 1, "--no-warmup"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run(dist / "bin/zluda", "run", "--device", "sim", "--", *command, *arguments, env=variables, timeout=3600)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def prompt(dist: Path, folder: Path) -> float:
    return cpu_time(dist, folder, "llama-bench", *WORKLOADS[PROMPT][0], "-fa", 1, "-r", 1)


def logits(dist: Path, folder: Path) -> bytes:
    """`llama-bench` gives none, so these are of a shorter prompt, which also takes the matrix instructions."""
    cpu_time(dist, folder, "llama-debug", "-p", SENTENCES, "-fa", "on", "--save-logits", "--logits-output-dir", folder)
    return (folder / f"llamacpp-{MODEL}.bin").read_bytes()


def warm(dist: Path, folder: Path) -> tuple[float, bytes]:
    prompt(dist, folder)
    return prompt(dist, folder), logits(dist, folder)


def main() -> None:
    with tempfile.TemporaryDirectory() as old_folder, tempfile.TemporaryDirectory() as new_folder:
        # The release's driver runs on our software GPU first, which also fills its cache.
        folder, mixed, library = Path(old_folder), Path(old_folder, "dist"), SOFTWARE_GPU.relative_to(DIST)
        shutil.copytree(release.dist(), mixed, symlinks=True)
        shutil.copy(SOFTWARE_GPU, mixed / library)
        same_time, same_logits = warm(mixed, folder)
        shutil.copy(release.dist() / library, mixed / library)
        old_time, old_logits = prompt(mixed, folder), logits(mixed, folder)
        new_time, new_logits = warm(DIST, Path(new_folder))

    old, same, new = (array.array("f", values) for values in (old_logits, same_logits, new_logits))
    verdicts = Verdicts()
    verdicts.judge("the release's machine code: CPU time", same_time / old_time, LIMIT, f"{same_time:.1f} against {old_time:.1f} s")
    verdicts.judge("the release's machine code: logits that differ at all", sum(map(operator.ne, same, old)), 0)
    verdicts.judge("this build's machine code: CPU time", new_time / old_time, LIMIT, f"{new_time:.1f} against {old_time:.1f} s")
    verdicts.judge("this build's machine code: logits differ by", statistics.pstdev(map(operator.sub, new, old)), MODELS[MODEL])
    verdicts.exit()


if __name__ == "__main__":
    main()
