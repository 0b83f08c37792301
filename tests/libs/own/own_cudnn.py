"""cuDNN beyond the recorded scenarios. Each checks itself."""

import itertools
import math

from libkit import area, num, vector

from kit.cuda import P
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
def a_layer_is_not_captured_by_a_hip_that_would_drop_its_last_elements():
    handle, queue, x, y = do.cudnnCreate(P), stream(NON_BLOCKING), described("S", [2] * 1503), described("S", [1] * 1503)
    relu, statuses = recorded.activation_descriptor(1), []
    do.cudnnSetStream(handle, queue)

    def work():
        statuses.append(raw.cudnnActivationForward(handle, relu, num("S", 1), *x, num("S", 0), *y))
        statuses.append(raw.cudnnAddTensor(handle, num("S", 1), *x, num("S", 1), *y))

    do.cuGraphLaunch(instantiate(capture(queue, work)), queue)
    assert (statuses, y[1].pull()) == ([3000, 0], [3] * 1503)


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
