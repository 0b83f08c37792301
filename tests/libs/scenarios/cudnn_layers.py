"""cuDNN's dropout, reductions and spatial transformer, and its layers in 16 and 64 bits."""

import ctypes as C
import itertools

from libkit import NAN, Array, area, draw, entries, ints, np, scratch, show

from kit.cuda import D, I, P
from kit.memory import host, words
from kit.scenario import do, family, rc, scenario, see, val

base = area("cudnn")
DATA, create, scalar, tensor = base.DATA, base.create, base.scalar, base.tensor

base.cases(base.convolve, convolution_double=dict(kind="D", alpha=2, beta=-1), convolution_double_groups=dict(kind="D", x=(1, 4, 4, 4), w=(6, 2, 3, 3)))
base.cases(base.graph_convolution, graph_double=dict(kind="D", which="w"), graph_bfloat16=dict(kind="B", nhwc=True, x=(1, 8, 4, 3), w=(8, 8, 1, 1), pad=(0, 0)))
family(base.activations, activations_double=("D", False, 1e-9), activations_half=("H", True, 2e-2), activations_bfloat16=("B", True, 0.1))
family(base.pooling, pooling_double=("D", False, (3, 2), (1, 0), (2, 2), 1e-9), pooling_bfloat16=("B", True, (2, 2), (0, 0), (2, 2), 0.1))
family(base.softmax, softmax_double=("D", False, 1e-9), softmax_half=("H", True, 4e-2))
family(base.batch_norm, batch_norm_double=("D", False, 1, False, 1e-8), batch_norm_double_by_element=("D", False, 0, False, 1e-8))
family(base.batch_norm, batch_norm_bfloat16=("B", True, 1, True, 0.3))


@scenario
def nan_is_kept_when_asked():
    handle, one, zero = create(), scalar("S", 1), scalar("S", 0)
    for option in (0, 1):
        x, y = tensor("S", (1, 1, 2, 4), values=[NAN, 1, 2, -3, -1, -2, 5, NAN]), tensor("S", (1, 1, 2, 4))
        activation, pooling, pooled = do.cudnnCreateActivationDescriptor(P), do.cudnnCreatePoolingDescriptor(P), tensor("S", (1, 1, 1, 2))
        for mode in (1, 3):
            do.cudnnSetActivationDescriptor(activation, mode, option, C.c_double(2))
            do.cudnnActivationForward(handle, activation, one, x.d, x, zero, y.d, y)
            show(f"activation {mode}, option {option}", y)
        do.cudnnSetPooling2dDescriptor(pooling, 0, option, 2, 2, 0, 0, 2, 2)
        do.cudnnPoolingForward(handle, pooling, one, x.d, x, zero, pooled.d, pooled)
        show(f"pooling, option {option}", pooled)


@scenario
def slopes_at_the_corners():
    handle, one, zero = create(), scalar("S", 1), scalar("S", 0)
    x, y, dy, dx = (tensor("S", (1, 1, 1, 5), values=values) for values in ([-1, 0, 1, 2, 3], 0, 1, 0))
    for mode in (1, 3, 4):
        it = base.activation_descriptor(mode, 2)
        do.cudnnActivationForward(handle, it, one, x.d, x, zero, y.d, y)
        do.cudnnActivationBackward(handle, it, one, y.d, y, dy.d, dy, x.d, x, zero, dx.d, dx)
        show(f"mode {mode}", dx, tolerance=1e-4)


@scenario
def swish():
    handle, one, zero, it = create(), scalar("S", 1), scalar("S", 0), base.activation_descriptor(6)
    x, y, dy, dx = (tensor("S", (1, 2, 2, 2)) for _ in range(4))
    val("at first").cudnnGetActivationDescriptorSwishBeta(it, D)
    do.cudnnSetActivationDescriptorSwishBeta(it, C.c_double(0.5))
    val.cudnnGetActivationDescriptorSwishBeta(it, D)
    do.cudnnActivationForward(handle, it, one, x.d, x, zero, y.d, y)
    show("y", y, lambda: x.np / (1 + np.exp(-x.np / 2)), 1e-4)
    do.cudnnActivationBackward(handle, it, one, y.d, y, dy.d, dy, x.d, x, zero, dx.d, dx)
    show("dx", dx, tolerance=1e-4)


def dropout(kind):
    """Which elements are dropped is not compared."""
    handle, it, shape = create(), do.cudnnCreateDropoutDescriptor(P), (2, 4, 16, 32)
    size = do.cudnnDropoutGetStatesSize(handle, P)
    states, (x, y, dy, dx) = scratch(size), (tensor(kind, shape, values=value) for value in (3, 1, -6, 1))
    reserved = do.cudnnDropoutGetReserveSpaceSize(x.d, P)
    reserve = scratch(reserved)

    def forward():
        do.cudnnDropoutForward(handle, it, x.d, x, y.d, y, reserve, reserved)
        return entries(y)

    def seeded(seed, rate=0.25):
        do.cudnnSetDropoutDescriptor(it, handle, C.c_float(rate), states, size, seed)
        return forward()

    first, second = seeded(5), forward()
    see("values", sorted({round(value, 3) for value in first}))
    see("a quarter is dropped", abs(first.count(0) / len(first) - 0.25) < 0.03)
    do.cudnnDropoutBackward(handle, it, dy.d, dy, dx.d, dx, reserve, reserved)
    see("the gradient has the last mask", all(abs(a + 2 * b) < 1e-3 for a, b in zip(entries(dx), second)))
    see("equal: the next call, the same seed, another seed", [first == second, first == seeded(5), first == seeded(6)])
    seeded(5)
    do.cudnnRestoreDropoutDescriptor(it, handle, C.c_float(0.25), states, size, 5)
    see("restoring goes on where the states are", forward() == second)
    rate = host(4)
    address, seed = do.cudnnGetDropoutDescriptor(it, handle, rate, P, P)
    see("descriptor", [words(rate, 1, "f"), address == states, seed])
    see("at the ends", [set(seeded(1, 0)) == {3}, set(seeded(1, 1)) == {0}])
    rc("too few states").cudnnSetDropoutDescriptor(it, handle, C.c_float(0.5), states, 1, 0)
    rc.cudnnDestroyDropoutDescriptor(it)


family(dropout, dropout=("S",), dropout_half=("H",))


def reductions(kind, tolerance):
    handle, it, shape = create(), do.cudnnCreateReduceTensorDescriptor(P), (2, 3, 1, 4)
    for operator, kept in itertools.product(range(9), ((2, 1, 1, 1), (1, 3, 1, 4))):
        has_indices = operator in (2, 3, 4)
        # The sizes all differ, so no index is tied.
        values = [(i * 7 % 24 + 1) / 4 * (-1) ** i for i in range(24)] if has_indices else lambda *_: draw(kind) / 2
        a, c, indices = tensor(kind, shape, values=values), tensor(kind, kept), Array("u32", kept)
        do.cudnnSetReduceTensorDescriptor(it, operator, int(kind == "D"), 0, int(has_indices), 0)
        size, room = do.cudnnGetReductionWorkspaceSize(handle, it, a.d, c.d, P), do.cudnnGetReductionIndicesSize(handle, it, a.d, c.d, P)
        do.cudnnReduceTensor(handle, it, indices, room, scratch(size), size, scalar(kind, 2), a.d, a, scalar(kind, -1), c.d, c)
        show(f"{operator} to {kept}", c, tolerance=tolerance)
        see(f"{operator} to {kept}: indices", [room, entries(indices)])
    val.cudnnGetReduceTensorDescriptor(it, I, I, I, I, I)
    rc("shapes disagree").cudnnReduceTensor(handle, it, 0, 0, scratch(4096), 4096, scalar(kind, 1), a.d, a, scalar(kind, 0), tensor(kind, (1, 2, 1, 1)).d, c)
    rc.cudnnDestroyReduceTensorDescriptor(it)


family(reductions, reductions=("S", 1e-4), reductions_double=("D", 1e-9), reductions_half=("H", 5e-2))


def spatial_transformer(kind, tolerance):
    handle, it, shape = create(), do.cudnnCreateSpatialTransformerDescriptor(P), (2, 2, 3, 4)
    do.cudnnSetSpatialTransformerNdDescriptor(it, 0, DATA[kind], 4, ints(*shape))
    theta = Array(kind, (2, 2, 3), values=[0.9, 0.2, 0.07, -0.3, 1.1, 0.21, 0.45, -0.8, 0.31, 0.6, 0.35, -0.13])
    grid, dgrid, dtheta = Array(kind, (2, 3, 4, 2)), Array(kind, (2, 3, 4, 2)), Array(kind, (2, 2, 3))
    x, dx, y, dy = tensor(kind, (2, 2, 4, 3)), tensor(kind, (2, 2, 4, 3)), tensor(kind, shape), tensor(kind, shape)
    do.cudnnSpatialTfGridGeneratorForward(handle, it, theta, grid)
    show("grid", grid, tolerance=tolerance)
    for alpha, beta in ((1, 0), (2, -1)):
        alpha, beta = scalar(kind, alpha), scalar(kind, beta)
        do.cudnnSpatialTfSamplerForward(handle, it, alpha, x.d, x, grid, beta, y.d, y)
        do.cudnnSpatialTfSamplerBackward(handle, it, alpha, x.d, x, beta, dx.d, dx, alpha, dy.d, dy, grid, beta, dgrid)
        for label, array in (("y", y), ("dx", dx), ("dgrid", dgrid)):
            show(label, array, tolerance=tolerance)
    do.cudnnSpatialTfGridGeneratorBackward(handle, it, dgrid, dtheta)
    show("dtheta", dtheta, tolerance=tolerance)
    rc.cudnnDestroySpatialTransformerDescriptor(it)


family(spatial_transformer, spatial_transformer=("S", 1e-3), spatial_transformer_double=("D", 1e-9), spatial_transformer_half=("H", 0.25))
