"""Jobs in PyTorch, each checked against its CPU path: with_torch.py JOB. The last line of output is `right`."""

import copy
import math
import sys
import tempfile

import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel


def agree(what, got, want, limit):
    """The error is measured against the whole of what is wanted."""
    got, want = (torch.cat([part.detach().cpu().double().flatten() for part in it]) for it in (got, want))
    error = float((got - want).norm() / want.norm())
    print(f"{what}: relative error {error:.1e}")
    assert error < limit, what


def train(model, loss_of, inputs, limit, dtype=torch.float32, wrap=lambda model: model, on_cpu=torch.float32):
    """Two steps. The second step's gradients depend on the first's update."""
    outcomes = []
    for own in (copy.deepcopy(model).to("cuda", dtype), model.to(dtype).to(on_cpu)):
        device, history = next(own.parameters()).device, []
        optimiser, forward = torch.optim.SGD(own.parameters(), 0.001, momentum=0.9), wrap(own) if device.type == "cuda" else own
        given = [it.to(dtype).to(device, next(own.parameters()).dtype) if it.is_floating_point() else it.to(device) for it in inputs]
        for _ in range(2):
            optimiser.zero_grad()
            loss = loss_of(forward, *given)
            loss.backward()
            history.append([loss, *(it.grad.cpu().clone() for it in own.parameters())])
            optimiser.step()
        outcomes.append(history)
    for step, (got, want) in enumerate(zip(*outcomes)):
        agree(f"step {step}, loss", got[:1], want[:1], limit)
        agree(f"step {step}, gradients", got[1:], want[1:], limit)


def resnet():
    from transformers import ResNetConfig, ResNetForImageClassification

    model = ResNetForImageClassification(ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], num_labels=10))
    # In float32 the CPU's own gradients can stray from those in float64 by 5e-3, on a change of the input's last bits.
    train(model, lambda model, x, y: model(x, labels=y).loss, [torch.randn(2, 3, 64, 64), torch.tensor([3, 7])], 1e-3, on_cpu=torch.float64)


def lstm():
    def loss_of(model, x):
        out, (hidden, cell) = model(nn.utils.rnn.pack_padded_sequence(x, [12, 9, 4]))
        return out.data.square().mean() + hidden.abs().mean() + cell.square().mean()

    train(nn.LSTM(16, 32, 2, bidirectional=True), loss_of, [torch.randn(12, 3, 16)], 1e-4)


def transformer():
    """The backward kernel for heads of 64 asks for 72 KiB of shared memory."""
    layer = nn.TransformerEncoderLayer(128, 2, 256, dropout=0, activation="gelu", batch_first=True, norm_first=True)
    model = nn.Sequential(nn.Embedding(50, 128), layer, copy.deepcopy(layer), nn.Linear(128, 50))
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        train(model, lambda model, x: F.cross_entropy(model(x)[0, :-1].float(), x[0, 1:]), [torch.randint(50, (1, 160))], 3e-2, torch.bfloat16)


def compiled():
    model = nn.Sequential(nn.Linear(32, 64), nn.LayerNorm(64), nn.GELU(), nn.Linear(64, 10), nn.LogSoftmax(1))
    train(model, lambda model, x, y: F.nll_loss(model(x), y), [torch.randn(16, 32), torch.randint(10, (16,))], 1e-4, wrap=torch.compile)
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] > 0


def decode(model, count, **inputs):
    """Greedy decoding in float16 on the GPU must give the tokens of float32 on the CPU."""
    options = dict(max_new_tokens=count, min_new_tokens=count, do_sample=False, output_logits=True, return_dict_in_generate=True)
    want = model.generate(**inputs, **options)
    on_gpu = {name: it.to("cuda", torch.float16 if it.is_floating_point() else None) for name, it in inputs.items()}
    got = model.to("cuda", torch.float16).generate(**on_gpu, **options)
    agree("logits", *([step - step.mean() for step in it.logits] for it in (got, want)), 3e-2)
    assert got.sequences.tolist() == want.sequences.tolist()


def distilgpt2():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "distilbert/distilgpt2"
    tokens = AutoTokenizer.from_pretrained(name)(" ".join(f"Day {day} was cold." for day in range(70)), return_tensors="pt").input_ids[:, :301]
    assert tokens.shape[1] == 301
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        decode(AutoModelForCausalLM.from_pretrained(name), 5, input_ids=tokens)


def whisper():
    """The sound is a rising tone."""
    from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

    name, time = "openai/whisper-tiny", torch.arange(32000) / 16000
    features = WhisperFeatureExtractor.from_pretrained(name)(torch.sin(2 * math.pi * 300 * time * (1 + time)).numpy(), sampling_rate=16000, return_tensors="pt")
    decode(WhisperForConditionalGeneration.from_pretrained(name), 4, input_features=features.input_features)


def ctranslate2():
    import ctranslate2

    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter("distilbert/distilgpt2").convert(folder, force=True)
        generators = [ctranslate2.Generator(folder, device=device, compute_type="float32") for device in ("cuda", "cpu")]
        got, want = (it.generate_batch([["The", "Ġcapital", "Ġof"]], max_length=6, beam_size=2, return_scores=True)[0] for it in generators)
    assert got.sequences == want.sequences and math.isclose(got.scores[0], want.scores[0], rel_tol=1e-3), (got, want)


def triton():
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.autotune([triton.Config({"STEP": step}) for step in (16, 32)], key=["keys"], do_bench=lambda run, quantiles: (run(), [1.0] * 3)[1])
    @triton.jit
    def attend(q, k, v, out, keys, STEP: tl.constexpr):
        rows, width = tl.program_id(0) * 16 + tl.arange(0, 16), tl.arange(0, 32)
        queries = tl.load(q + rows[:, None] * 32 + width)
        top, total, sums = tl.full([16], -1e30, tl.float32), tl.zeros([16], tl.float32), tl.zeros([16, 32], tl.float32)
        for start in range(0, keys, STEP):
            places = (start + tl.arange(0, STEP))[:, None] * 32 + width
            scores = tl.dot(queries, tl.trans(tl.load(k + places)))
            higher = tl.maximum(top, tl.max(scores, 1))
            weights, fading = tl.exp(scores - higher[:, None]), tl.exp(top - higher)
            sums = sums * fading[:, None] + tl.dot(weights.to(tl.float16), tl.load(v + places))
            top, total = higher, total * fading + tl.sum(weights, 1)
        tl.store(out + rows[:, None] * 32 + width, sums / total[:, None])

    (q, k, v), out = (torch.randn(rows, 32).half() for rows in (48, 96, 96)), torch.empty(48, 32, device="cuda")
    attend[(3,)](q.cuda(), k.cuda(), v.cuda(), out, 96)
    agree("attention", [out], [F.scaled_dot_product_attention(q.float(), k.float(), v.float(), scale=1)], 2e-3)


def deterministic_convolution():
    torch.backends.cudnn.deterministic = True
    train(nn.Conv2d(4, 6, 3, padding=1), lambda model, x: model(x).square().mean(), [torch.randn(2, 4, 9, 9)], 1e-4)


def many_dimensions():
    """No two dimensions can be merged, so the kernels' index arithmetic runs as deep as the tensor is."""
    for rank in 5, 6, 11, 16:
        x = torch.randn([2] * rank).permute(*range(0, rank, 2), *reversed(range(1, rank, 2)))
        results = [[it.contiguous(), it * it.flip(0).mT, it.sum([*range(1, rank, 3)]), it.argmax(1).float()] for it in (x.cuda(), x)]
        agree(f"{rank} dimensions", *results, 1e-6)


def out_of_memory():
    try:
        torch.empty(1 << 42, dtype=torch.uint8, device="cuda")
    except torch.OutOfMemoryError:
        assert torch.ones(4, device="cuda").sum().item() == 4
    else:
        raise AssertionError("4 TiB were allocated")


def small_model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4)), torch.randn(8, 16)


def one_rank(rank, meeting):
    torch.cuda.set_device(rank)
    torch.distributed.init_process_group("nccl", f"file://{meeting}", world_size=2, rank=rank)
    model, x = small_model()
    model(x).square().mean().backward()
    # The other rank's weights must give way to the first's.
    own = small_model()[0] if rank == 0 else nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4))
    shared = nn.parallel.DistributedDataParallel(own.cuda(), [rank])
    shared(x.chunk(2)[rank].cuda()).square().mean().backward()
    agree(f"rank {rank}", *([it.grad for it in side.parameters()] for side in (own, model)), 1e-5)
    torch.distributed.destroy_process_group()


def two_ranks():
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(one_rank, (f"{folder}/meeting",), 2)


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]]()
    print("right")
