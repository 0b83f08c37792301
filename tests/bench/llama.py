"""llama.cpp's CUDA build from conda-forge on our driver, beside Debian's build for HIP, with SmolLM2-135M."""

import array
import operator
import os
import statistics
import tempfile
from pathlib import Path

import dispatches
import llama_kernels
from dispatches import Profile
from verdicts import Verdicts

from kit.programs import SOFTWARE_GPU, ZLUDA, build, run

# The most for the standard deviation of the differences between the two builds' logits. The client's test explains Q4_0's.
MODELS = {"Q8_0": 0.3, "Q4_0": 0.75, "f16": 0.3}
# Of 32 tokens.
SENTENCES = (
    "Water boils at a lower temperature on a mountain than it does at the sea, because the pressure of air is lower there. That is why it takes longer to"
)
PROMPT, GENERATION = "a prompt of 128 tokens", "generating 2 tokens"
# What `llama-bench` is told, and a text for which `llama-debug` takes the same way.
WORKLOADS = {PROMPT: (["-p", 128, "-n", 0], " ".join([SENTENCES] * 4)), GENERATION: (["-p", 0, "-n", 2], "Water")}
PROMPT_LIMITS, TENSOR_LIMIT, GENERATION_LIMIT = {"gfx1100": 0.95, "gfx1201": 1.10, "gfx942": 1.10}, 1.25, 0.80
TENSOR_KERNELS = ["mul_mat_q", "flash_attn_ext_f16"]
# The one GPU here for which Debian has built ggml and its rocBLAS.
PACKAGED = "gfx1100"


def start(side: str, gpu: str, program: str, model: str, *arguments: object, stats: Path | None = None) -> None:
    variables: dict[str, object] = {"ZLUDA_SIM_GPU": gpu, "ZLUDA_SIM_STATS": stats}
    arguments = ("-m", Path(os.environ["CLIENT_MODEL"], f"{model}.gguf"), "-ngl", 99, "--no-warmup", *arguments)
    if side == "ours":
        run(ZLUDA, "run", "--device", "sim", "--", Path(os.environ["CLIENT_LLAMA"], "bin", program), *arguments, env=variables, timeout=3600)
        return
    root, hip, preloaded = Path(os.environ["CLIENT_LLAMA_HIP"]), Path(os.environ["HSA_PATH"]), [SOFTWARE_GPU]
    if gpu != PACKAGED:
        variables["KERNEL_BUNDLE"] = llama_kernels.bundle(gpu)
        preloaded.append(build("cc", "-shared", "-fPIC", Path(__file__).with_name("other_kernels.c")))
    folders = [root / "lib", root / "lib/llama", SOFTWARE_GPU.parent, hip.parent / "rocblas-sim/lib", hip / "lib"]
    loader = [root / "lib/ld-linux-x86-64.so.2", "--library-path", ":".join(map(str, folders)), "--preload", ":".join(map(str, preloaded))]
    # ggml looks for its back ends in the working folder.
    run(*loader, root / "usr/bin" / program, *arguments, env=variables, cwd=root / "lib/ggml/backends0", timeout=3600)


def profile(side: str, gpu: str, model: str, workload: str, folder: Path) -> Profile:
    start(side, gpu, "llama-bench", model, *WORKLOADS[workload][0], "-fa", 1, "-r", 1, stats=folder / f"{side}.jsonl")
    return dispatches.read(folder / f"{side}.jsonl")


def logits(side: str, gpu: str, model: str, workload: str, folder: Path) -> list[float]:
    """`llama-debug` is not the one that is counted, since conda-forge's fuses no kernels."""
    start(side, gpu, "llama-debug", model, "-p", WORKLOADS[workload][1], "-fa", "on", "-c", 256, "--save-logits", "--logits-output-dir", folder / side)
    return array.array("f", (folder / side / f"llamacpp-{model}.bin").read_bytes()).tolist()


def compare(gpu: str, model: str, workload: str, verdicts: Verdicts) -> None:
    title, sides = f"{gpu}, {model}, {workload}", ("ours", "native")
    if (model, workload) == ("f16", PROMPT) and gpu != PACKAGED:
        print(f"\nllama.cpp on {title}: not run, since the native build's rocBLAS has no kernels for this GPU")
        return
    with tempfile.TemporaryDirectory() as folder:
        ours, native = (profile(side, gpu, model, workload, Path(folder)) for side in sides)
        difference = statistics.pstdev(map(operator.sub, *(logits(side, gpu, model, workload, Path(folder)) for side in sides)))
    dispatches.show(f"llama.cpp on {title}", ours, native)
    verdicts.judge(f"{title}: logits differ by", difference, MODELS[model])
    ours_all, native_all = (dispatches.total(side.values()).instructions for side in (ours, native))
    verdicts.judge(f"{title}: instructions", ours_all / native_all, PROMPT_LIMITS[gpu] if workload == PROMPT else GENERATION_LIMIT)
    for kernel in TENSOR_KERNELS if workload == PROMPT and gpu == PACKAGED else []:
        if kernel in native:
            verdicts.judge(f"{title}: {kernel}", ours[kernel].instructions / native[kernel].instructions, TENSOR_LIMIT)


def bench(gpu: str, verdicts: Verdicts) -> None:
    run(ZLUDA, "setup", "--library", "rocblas")
    for model in MODELS:
        for workload in WORKLOADS:
            compare(gpu, model, workload, verdicts)
