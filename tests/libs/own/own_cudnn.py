"""cuDNN beyond the recorded scenarios. Each checks itself."""

import ctypes as C
import itertools
import math
import os

from libkit import area, ints, num, returned, scratch, vector
from reference import holds, on_host, refuses_a_second_end

from kit.cuda import I, P
from kit.memory import host, text
from kit.scenario import do, family, raw, scenario
from kit.streams import capture, instantiate, stream
from kit.structures import NON_BLOCKING

recorded = area("cudnn")
DATA = {**recorded.DATA, "i8": 3, "i32": 4, "u8": 6}


def described(kind, values, step=1):
    array, descriptor = vector(kind, len(values), step, values), do.cudnnCreateTensorDescriptor(P)
    do.cudnnSetTensor4dDescriptorEx(descriptor, DATA[kind], 1, 1, 1, len(values), *[len(values) * step] * 3, step)
    return descriptor, array


@scenario
def every_type_converts_to_every_other():
    handle = do.cudnnCreate(P)
    for source, target in zip(DATA, [*[*DATA][1:], "S"]):
        for one, other in ((source, target), (target, source)):
            (x, y), scalar = (described(one, [1, 6, 100], 2), described(other, [0] * 3)), "D" if other == "D" else "S"
            do.cudnnTransformTensor(handle, num(scalar, 2), *x, num(scalar, 0), *y)
            assert y[1].pull() == [2, 12, 127 if other == "i8" else 200], (one, other)


@scenario
def a_maximum_keeps_nan_when_asked():
    handle, operation = do.cudnnCreate(P), do.cudnnCreateOpTensorDescriptor(P)
    for kind, propagates in itertools.product("SD", (0, 1)):
        a, b, c = described(kind, [math.nan, 1, 5]), described(kind, [2, math.nan, 3]), described(kind, [0] * 3)
        do.cudnnSetOpTensorDescriptor(operation, 3, DATA[kind], propagates)
        do.cudnnOpTensor(handle, operation, num(kind, 1), *a, num(kind, 1), *b, num(kind, 0), *c)
        assert str(c[1].pull()) == ("[nan, nan, 5.0]" if propagates else "[2.0, 1.0, 5.0]"), (kind, c[1].flat)


@scenario
def a_layer_takes_bfloat16_and_gaps():
    handle, x, y = do.cudnnCreate(P), described("B", [-1, 2, -3], 2), described("B", [5] * 3, 3)
    gaps = y[1].flat[1:3]
    do.cudnnActivationForward(handle, recorded.activation_descriptor(1), num("S", 1), *x, num("S", 0), *y)
    assert (y[1].pull()[::3], y[1].flat[1:3]) == ([0, 2, 0], gaps)


@scenario
def a_layer_is_captured_whole_or_refused():
    """The fetched HIP 6 would drop the last elements of MIOpen's kernels, but not of ours."""
    handle, queue, x, y = do.cudnnCreate(P), stream(NON_BLOCKING), described("S", [2] * 1503), described("S", [1] * 1503)
    relu, statuses = recorded.activation_descriptor(1), []
    do.cudnnSetStream(handle, queue)

    def work():
        statuses.append(raw.cudnnActivationForward(handle, relu, num("S", 1), *x, num("S", 0), *y))
        statuses.append(raw.cudnnAddTensor(handle, num("S", 1), *x, num("S", 1), *y))
        statuses.append(convolve())

    p = recorded.Convolution("S")
    shape = p.descriptor()

    def convolve():
        return raw.cudnnConvolutionForward(handle, num("S", 1), p.x.d, p.x, p.w.d, p.w, shape, 0, 0, 0, num("S", 0), p.y.d, p.y)

    assert convolve() == 0
    do.cuGraphLaunch(instantiate(capture(queue, work)), queue)
    is_whole = os.environ.get("ZLUDA_SIM_HIP") == "7"
    assert (statuses, y[1].pull()) == ([0, 0, 0 if is_whole else 3000], [4] * 1503)


def larger_convolution(kind, x, w):
    """It takes many workgroups. A sample of the outputs is checked."""
    handle, p = do.cudnnCreate(P), recorded.Convolution(kind, x=x, w=w)
    do.cudnnConvolutionForward(handle, num("S", 1), p.x.d, p.x, p.w.d, p.w, p.descriptor(), 0, 0, 0, num("S", 0), p.y.d, p.y)

    def at(array, *index):
        is_inside = all(0 <= i < size for i, size in zip(index, array.shape))
        return array.flat[sum(i * stride for i, stride in zip(index, array.strides))] if is_inside else 0

    p.y.pull()
    for n, k, i, j in list(itertools.product(*map(range, p.y.shape)))[::97]:
        want = sum(at(p.x, n, c, i + r - 1, j + s - 1) * at(p.w, k, c, r, s) for c, r, s in itertools.product(*map(range, w[1:])))
        assert abs(at(p.y, n, k, i, j) - want) <= recorded.CLOSE[kind], (n, k, i, j)


family(larger_convolution, larger_convolution_float=("S", (2, 32, 24, 24), (32, 32, 3, 3)), larger_convolution_half=("H", (2, 32, 24, 24), (32, 32, 3, 3)))


@scenario
def nothing_can_be_destroyed_twice():
    refuses_a_second_end(recorded.create, "cudnnDestroy", 2000)
    for name in ("Tensor", "Filter", "Convolution", "Activation", "Pooling", "OpTensor"):
        refuses_a_second_end(lambda: do[f"cudnnCreate{name}Descriptor"](P), f"cudnnDestroy{name}Descriptor", 2000)
    refuses_a_second_end(lambda: recorded.unfinished(17), "cudnnBackendDestroyDescriptor", 2000)


@scenario
def each_descriptor_gives_back_what_it_was_given():
    x, w, shape, pooling, operation = (do[f"cudnnCreate{name}Descriptor"](P) for name in ("Tensor", "Filter", "Convolution", "Pooling", "OpTensor"))
    cells = ints(*[0] * 6)
    do.cudnnSetTensorNdDescriptorEx(x, 1, 0, 4, ints(2, 3, 8, 9))
    assert do.cudnnGetTensor4dDescriptor(x, *[I] * 9) == (0, 2, 3, 8, 9, 216, 1, 27, 3)
    do.cudnnSetFilter4dDescriptor(w, 2, 1, 5, 3, 2, 1)
    assert (do.cudnnGetFilterNdDescriptor(w, 4, I, I, I, cells), on_host("i32", cells, 4), do.cudnnGetFilterSizeInBytes(w, P)) == ((2, 1, 4), [5, 3, 2, 1], 60)
    do.cudnnSetConvolution2dDescriptor(shape, 1, 0, 2, 3, 1, 4, 1, 0)
    assert (do.cudnnGetConvolutionNdDescriptor(shape, 2, I, cells, cells + 8, cells + 16, I, I), on_host("i32", cells, 6)) == ((2, 1, 0), [1, 0, 2, 3, 1, 4])
    assert do.cudnnGetConvolution2dForwardOutputDim(shape, x, w, I, I, I, I) == (2, 5, 5, 3)
    do.cudnnSetPoolingNdDescriptor(pooling, 2, 1, 2, ints(3, 2), ints(1, 0), ints(2, 4))
    assert do.cudnnGetPooling2dDescriptor(pooling, *[I] * 8) == (2, 1, 3, 2, 1, 0, 2, 4)
    assert (do.cudnnGetPoolingNdDescriptor(pooling, 2, I, I, I, cells, cells + 8, cells + 16), on_host("i32", cells, 6)) == ((2, 1, 2), [3, 2, 1, 0, 2, 4])
    do.cudnnGetPoolingNdForwardOutputDim(pooling, x, 4, cells)
    assert on_host("i32", cells, 4) == [2, 3, 4, 2]
    do.cudnnSetOpTensorDescriptor(operation, 3, 1, 1)
    assert do.cudnnGetOpTensorDescriptor(operation, I, I, I) == (3, 1, 1)


@scenario
def a_tensor_is_filled():
    descriptor, y = described("H", [1, 2, 3], 2)
    do.cudnnSetTensor(recorded.create(), descriptor, y, num("H", 2.5))
    holds("filled", y, [2.5] * 3)


@scenario
def each_search_names_an_algorithm_that_runs():
    """With one element in each tensor, every pass is the product of its inputs."""
    handle, p = recorded.create(), recorded.Convolution(x=(1, 1, 1, 1), w=(1, 1, 1, 1), pad=(0, 0))
    shape, space = p.descriptor(), (scratch(1 << 20), 1 << 20)
    for name, (a, b, out) in {"Forward": (p.x, p.w, p.y), "BackwardData": (p.w, p.y, p.x), "BackwardFilter": (p.x, p.y, p.w)}.items():
        most, found = do[f"cudnnGetConvolution{name}AlgorithmMaxCount"](handle, I), (recorded.Performance * 16)()
        for ending, args, rest in (("", (a.d, b.d, shape, out.d), ()), ("Ex", (a.d, a, b.d, b, shape, out.d, out), space)):
            assert 1 <= do[f"cudnnFindConvolution{name}Algorithm{ending}"](handle, *args, most, I, found, *rest) <= most and found[0].status == 0
            for array, value in ((a, 2), (b, 3), (out, 0)):
                do.cuMemcpyHtoD(array, num("S", value), 4)
            do[f"cudnnConvolution{name}"](handle, num("S", 1), a.d, a, b.d, b, shape, found[0].algorithm, *space, num("S", 0), out.d, out)
            holds(name, out, [6], 1e-3)


@scenario
def what_the_library_says_about_itself():
    for part in ("Graph", "Ops", "Cnn", "Adv"):
        do[f"cudnn{part}VersionCheck"]()
    assert returned("cudnnGetVersion", C.c_size_t) // 10000 == do.cudnnGetProperty(0, I)
    assert returned("cudnnGetCudartVersion", C.c_size_t) == do.cuDriverGetVersion(I)
    assert returned("cudnnGetMaxDeviceVersion", C.c_size_t) >= 100 * do.cuDeviceGetAttribute(I, 75, 0)
    assert raw.cudnnSetTensor4dDescriptor(do.cudnnCreateTensorDescriptor(P), 2, 5, 1, 4, 1, 1) == 3000  # Four channels of int8.
    message = host(100)
    for word in ("a tensor with vectors", None):
        returned("cudnnGetLastErrorString", None, message, 100)
        assert word in text(message) if word else not text(message)


@scenario
def attention_spelled_out():
    """NVIDIA's takes only the one form that its front end writes."""
    graphs = area("cudnn_graphs")
    g, scores = graphs.Graph(), (1, 1, 4, 8)
    q, k, v, out = (g.array("H", (1, 1, count, 8), values=graphs.quarters) for count in (4, 8, 8, 4))

    def reduced(operator, x):
        it = recorded.backend(21, (1600, graphs.OPERATOR, operator), (1601, graphs.DATA_TYPE, 0))
        g.add(22, {1610: x, 1611: (out := g.virtual((1, 1, 4, 1))), 1612: it})
        return out

    x = g.pointwise(1, g.virtual(scores), g.product(g.virtual(scores), q.d, k.d), g.number(0.5, 4))
    x = g.pointwise(13, g.virtual(scores), g.pointwise(9, g.virtual(scores), x, reduced(3, x)))
    g.product(out.d, g.pointwise(6, g.virtual(scores, kind="H"), x, reduced(0, x)), v.d)
    g.run()
    weights = [[math.exp(sum(q.flat[i * 8 + n] * k.flat[n * 8 + j] for n in range(8)) / 2) for j in range(8)] for i in range(4)]
    want = [sum(row[n] * v.flat[n * 8 + j] for n in range(8)) / sum(row) for row in weights for j in range(8)]
    assert math.dist(out.pull(), want) < 5e-3


@scenario
def ctc_of_no_labels_is_that_of_all_blanks():
    """NVIDIA's gives 0."""
    x, costs, _ = area("cudnn_recurrent").loss_of(labels=((),), lengths=(6,))
    steps = [x.flat[at : at + 4] for at in range(0, 24, 4)]
    assert abs(costs.pull()[0] - sum(math.log(sum(map(math.exp, step))) - step[0] for step in steps)) < 1e-3
