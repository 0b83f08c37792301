"""llama.cpp's CUDA build from conda-forge on our driver, beside Debian's build for HIP, with SmolLM2-135M."""

import array
import operator
import os
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

import dispatches
from dispatches import Profile, Work
from verdicts import Verdicts

from kit.programs import SOFTWARE_GPU, ZLUDA, run

# The most for the standard deviation of the differences between the two builds' logits. The client's test explains Q4_0's.
MODELS = {"Q8_0": 0.3, "Q4_0": 0.75, "f16": 0.3}
SENTENCES = "Water boils at a lower temperature on a mountain than it does at the sea, because the pressure of air is lower there. That is why it takes longer to"
# A step of generation is a batch of one token.
WORKLOADS = {"a prompt of 128 tokens": " ".join([SENTENCES] * 4), "generating a token": "Water"}
PROMPT_LIMITS, TENSOR_LIMIT, GENERATION_LIMIT = {"gfx1100": 0.95, "gfx1201": 1.10, "gfx942": 1.10}, 1.25, 0.80
TENSOR_KERNELS = ["mul_mat_q", "flash_attn_ext_f16"]


class Outcome(NamedTuple):
    profile: Profile
    logits: "array.array[float]"


def command(side: str) -> tuple[list[object], Path | None]:
    """What starts a side's `llama-debug`, and in which folder."""
    if side == "ours":
        return [ZLUDA, "run", "--device", "sim", "--", Path(os.environ["CLIENT_LLAMA"], "bin/llama-debug")], None
    root, hip = Path(os.environ["CLIENT_LLAMA_HIP"]), Path(os.environ["HSA_PATH"])
    libraries = ":".join(map(str, [root / "lib", SOFTWARE_GPU.parent, hip.parent / "rocblas-sim/lib", hip / "lib"]))
    loader = [root / "lib/ld-linux-x86-64.so.2", "--library-path", libraries, "--preload", SOFTWARE_GPU]
    return [*loader, root / "usr/bin/llama-debug"], root / "lib/ggml/backends0"


def measure(side: str, gpu: str, model: str, prompt: str, folder: Path) -> Outcome:
    (start, where), stats = command(side), folder / f"{side}.jsonl"
    model_options = ["-m", Path(os.environ["CLIENT_MODEL"], f"{model}.gguf"), "-ngl", 99, "-fa", "on", "-c", 256, "--no-warmup"]
    variables = {"ZLUDA_SIM_GPU": gpu, "ZLUDA_SIM_STATS": stats}
    run(*start, *model_options, "-p", prompt, "--save-logits", "--logits-output-dir", folder / side, env=variables, cwd=where, timeout=3600)
    return Outcome(dispatches.read(stats), array.array("f", (folder / side / f"llamacpp-{model}.bin").read_bytes()))


def compare(gpu: str, model: str, workload: str, verdicts: Verdicts) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ours, native = (measure(side, gpu, model, WORKLOADS[workload], Path(folder)) for side in ("ours", "native"))
    title = f"{gpu}, {model}, {workload}"
    dispatches.show(f"llama.cpp on {title}", ours.profile, native.profile)
    verdicts.judge(f"{title}: the logits' difference", statistics.pstdev(map(operator.sub, ours.logits, native.logits)), MODELS[model])
    ours_all, native_all = (dispatches.total(side.profile.values()).instructions for side in (ours, native))
    is_prompt = " " in WORKLOADS[workload]
    verdicts.judge(f"{title}: instructions", ours_all / native_all, PROMPT_LIMITS[gpu] if is_prompt else GENERATION_LIMIT)
    for kernel in TENSOR_KERNELS if is_prompt and gpu == "gfx1100" else []:
        if kernel in native.profile:
            verdicts.judge(f"{title}: {kernel}", ours.profile.get(kernel, Work()).instructions / native.profile[kernel].instructions, TENSOR_LIMIT)


def bench(gpu: str, verdicts: Verdicts) -> None:
    run(ZLUDA, "setup", "--library", "rocblas")
    for model in MODELS:
        for workload in WORKLOADS:
            compare(gpu, model, workload, verdicts)
