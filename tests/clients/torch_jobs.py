"""Training and inference in conda-forge's PyTorch, with Triton, Transformers and CTranslate2."""

import os
from pathlib import Path

from kit.cases import case, equal
from kit.programs import ZLUDA, run, verdict
from kit.recorded import LOOPBACK

TORCH = Path(os.environ["CLIENT_TORCH"])
JOBS = "resnet lstm transformer compiled distilgpt2 whisper ctranslate2 triton deterministic_convolution many_dimensions out_of_memory".split()
CACHES = "PYTORCH_KERNEL_CACHE_PATH", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"


def succeeds(folder, job, **variables):
    libraries = ["rocblas", "miopen-hip", *["rccl"] * (job == "two_ranks")]
    run(ZLUDA, "setup", f"--hip={os.environ.get('ZLUDA_SIM_HIP', 6)}", *(f"--library={name}" for name in libraries), timeout=3600)
    variables |= {"PATH": f"{TORCH / 'bin'}:{os.environ['PATH']}", "CONDA_PREFIX": TORCH, **dict.fromkeys(CACHES, folder)}
    done = run(ZLUDA, "run", "--", "python", Path(__file__).with_name("programs") / "with_torch.py", job, env=variables, cwd=folder, timeout=3600)
    print(done.stdout, end="")
    equal(done.stdout.splitlines()[-1], "right")


@case(each={job: job for job in JOBS})
def results(folder, job):
    succeeds(folder, job)


@case(each={f"{job}_on_{gpu}": (job, gpu) for gpu in ("gfx1201", "gfx942") for job in ("lstm", "transformer", "compiled")})
def other_processors(folder, pair):
    succeeds(folder, pair[0], ZLUDA_SIM_GPU=pair[1])


@case
def two_ranks(folder):
    succeeds(folder, "two_ranks", ZLUDA_SIM_DEVICES="2", **LOOPBACK)


@case
def check_agrees(folder):
    [library] = TORCH.glob("lib/libtorch_cuda.so")
    report = verdict(library)
    assert report["verdict"] in ("yes", "probably"), report["findings"]


@case(each={name: name for name in ("triton", "ctranslate2")})
def check_agrees_on(folder, name):
    report = verdict(*TORCH.glob(f"lib/python3.13/site-packages/{name}"), *TORCH.glob(f"lib/python3.13/site-packages/{name}.libs"))
    assert report["verdict"] in ("yes", "probably"), report["findings"]
