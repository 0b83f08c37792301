"""llama.cpp with every layer of SmolLM2-135M-Instruct on the GPU, against its own CPU path.

The two paths round activations differently, so where two tokens all but tie they may part. Then both paths' logits
are compared at that place, and both go on from the CPU's choice.
"""

import array
import json
import operator
import os
import statistics
from pathlib import Path
from unittest import mock

from kit.cases import case, equal
from kit.programs import ZLUDA, run, verdict

PROGRAMS, MODELS = Path(os.environ["CLIENT_LLAMA"], "bin"), Path(os.environ["CLIENT_MODEL"])
TOKENS = 16
# The most for the standard deviation of the logits' differences, and for the gap between two tokens that tie.
# Flash attention alone moves the CPU path by 0.13. The CUDA kernels for Q4_0 take the weights' offset of 8 from the
# activations before they are rounded, and the rest after, which triples the noise of that rounding.
LIMITS = {"Q8_0": (0.3, 0.5), "Q4_0": (0.75, 1.0)}
SHORT = "The capital of France is"
LONG = "Water boils at a lower temperature on a mountain than it does at the sea, because the pressure of air is lower there. That is why it takes longer to"


def llama(path, program, model, *arguments):
    layers, variables = (0, {"CUDA_VISIBLE_DEVICES": ""}) if path == "cpu" else (99, {"ZLUDA_LOG": "info"})
    done = run(ZLUDA, "run", "--", PROGRAMS / program, "-m", MODELS / f"{model}.gguf", "-ngl", layers, *arguments, env=variables, timeout=3600)
    assert path == "cpu" or "offloaded 31/31 layers to GPU" in done.stderr, done.stderr
    assert path == "cpu" or "off" not in arguments or "rocBLAS from" in done.stderr, done.stderr
    return done


def text(path, model, prompt, count):
    return llama(path, "llama-simple", model, "-n", count, prompt).stdout.removesuffix("\n") if count else prompt


def logits(folder, path, model, prompt, *options):
    llama(path, "llama-debug", model, "-p", prompt, "--no-warmup", "--save-logits", "--logits-output-dir", folder / path, *options)
    return array.array("f", (folder / path / f"llamacpp-{model}.bin").read_bytes())


def compare_logits(folder, model, prompt, *options):
    cpu, gpu = (logits(folder, path, model, prompt, *options) for path in ("cpu", "gpu"))
    difference, gap = statistics.pstdev(map(operator.sub, cpu, gpu)), max(cpu) - cpu[gpu.index(max(gpu))]
    print(f"{model} after {prompt[-30:]!r}: the logits differ by {difference:.3f}, and the GPU's choice is {gap:.3f} below the CPU's best")
    assert difference < LIMITS[model][0] and gap < LIMITS[model][1], (difference, gap)


def generate(folder, model, prompt, count):
    while count and (gpu := text("gpu", model, prompt, count)) != text("cpu", model, prompt, count):
        alike = next(tokens for tokens in range(count) if not gpu.startswith(text("cpu", model, prompt, tokens + 1)) or tokens == count - 1)
        compare_logits(folder, model, text("cpu", model, prompt, alike))
        prompt, count = text("cpu", model, prompt, alike + 1), count - alike - 1


@case(each={model: model for model in ("Q8_0", "Q4_0")})
def greedy_tokens(folder, model):
    generate(folder, model, SHORT, TOKENS)


@case
def a_long_prompt_with_flash_attention(folder):
    tokens = run(ZLUDA, "run", "--", PROGRAMS / "llama-tokenize", "-m", MODELS / "Q8_0.gguf", "--log-disable", "-p", LONG).stdout
    equal(len(tokens.splitlines()), 32)
    with mock.patch.dict(os.environ, ZLUDA_SIM_STATS=str(folder / "dispatches")):
        compare_logits(folder, "Q8_0", LONG, "-fa", "on")
    products = sum(json.loads(line)["matrix_instructions"] for line in (folder / "dispatches").read_text().splitlines())
    print(f"{products} matrix instructions ran")
    equal(products > 0, os.environ.get("ZLUDA_SIM_GPU") != "gfx1030")


@case(each={"short": LONG.split(" That")[0], "past_32_tokens": LONG + " cook there"})
def a_prompt_through_cublas(folder, prompt):
    run(ZLUDA, "setup", "--library", "rocblas")
    compare_logits(folder, "Q8_0", prompt, "-fa", "off")


@case
def check_agrees(folder):
    run(ZLUDA, "setup", "--library", "rocblas")
    report = verdict(PROGRAMS / "llama-simple")
    equal((report["verdict"], sum(file["kernels"] for file in report["files"])), ("yes", 5618))
