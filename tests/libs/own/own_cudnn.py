"""cuDNN beyond the recorded scenarios. Each checks itself."""
from libkit import *

recorded = area("cudnn")
DATA = {**recorded.DATA, "i8": 3, "i32": 4, "u8": 6}


def described(kind, values, step=1):
    array, descriptor = vector(kind, len(values), step, values), do.cudnnCreateTensorDescriptor(P)
    do.cudnnSetTensor4dDescriptorEx(descriptor, DATA[kind], 1, 1, 1, len(values), 64, 64, 64, step)
    return descriptor, array


@scenario
def every_type_converts_to_every_other():
    handle = do.cudnnCreate(P)
    for source, target in zip(DATA, [*DATA][1:] + ["S"]):
        for one, other in ((source, target), (target, source)):
            (x, y), scalar = (described(one, [1, 6, 100], 2), described(other, [0] * 3)), "D" if other == "D" else "S"
            do.cudnnTransformTensor(handle, num(scalar, 2), *x, num(scalar, 0), *y)
            assert y[1].pull() == [2, 12, 127 if other == "i8" else 200], (one, other)


@scenario
def a_layer_takes_bfloat16_and_gaps():
    handle, x, y = do.cudnnCreate(P), described("B", [-1, 2, -3], 2), described("B", [5] * 3, 3)
    gaps = y[1].flat[1:3]
    do.cudnnActivationForward(handle, recorded.activation_descriptor(1), num("S", 1), *x, num("S", 0), *y)
    assert (y[1].pull()[::3], y[1].flat[1:3]) == ([0, 2, 0], gaps)


@scenario
def a_blended_layer_can_be_captured():
    handle, queue, x, y = do.cudnnCreate(P), stream(NON_BLOCKING), described("S", [-1, 2, 3]), described("S", [1] * 3)
    relu = recorded.activation_descriptor(1)
    do.cudnnSetStream(handle, queue)
    executable = instantiate(capture(queue, lambda: do.cudnnActivationForward(handle, relu, num("S", 1), *x, num("S", 1), *y)))
    for _ in range(2):
        do.cuGraphLaunch(executable, queue)
    assert y[1].pull() == [1, 5, 7]
