"""cuDNN's recurrent networks, and its CTC loss."""

import ctypes as C
import math

from libkit import Array, area, draw, entries, ints, num, report, scratch, show, width

from kit.cuda import D, I, P
from kit.memory import host, words
from kit.scenario import do, rc, scenario, see, val

base = area("cudnn")
DATA, tensor = base.DATA, base.tensor
RELU, TANH, LSTM, GRU = range(4)
UNPACKED, PACKED, BATCH_FIRST = range(3)
CLOSE = {"S": 2e-4, "D": 1e-9, "H": 6e-2, "B": 0.4}
FMA_MATH = 3  # Without it, floats are rounded to TF32.


def small(kind, *shape):
    return tensor(kind, shape, values=lambda *_: draw(kind) / 8)


def network(handle, kind, cell, bias=2, directions=1, skips=0, inputs=3, hidden=4, projected=None, layers=1, dropout=0, padded=1):
    dropper, it = do.cudnnCreateDropoutDescriptor(P), do.cudnnCreateRNNDescriptor(P)
    size = do.cudnnDropoutGetStatesSize(handle, P)
    do.cudnnSetDropoutDescriptor(dropper, handle, C.c_float(dropout), scratch(size), size, 7)
    precision, math_type = int(kind == "D"), FMA_MATH * (kind == "S")
    do.cudnnSetRNNDescriptor_v8(
        it, 0, cell, bias, directions - 1, skips, DATA[kind], precision, math_type, inputs, hidden, projected or hidden, layers, dropper, padded
    )
    return it


def sequences(kind, layout, lengths, size, fill=0):
    steps, batch = max(lengths), len(lengths)
    shape = {UNPACKED: (steps, batch, size), PACKED: (1, sum(lengths), size), BATCH_FIRST: (batch, steps, size)}[layout]
    array = small(kind, *shape)
    array.d = do.cudnnCreateRNNDataDescriptor(P)
    do.cudnnSetRNNDataDescriptor(array.d, DATA[kind], layout, steps, batch, size, ints(*lengths), num(kind, fill))
    return array


def parts(handle, it, kind, weights, size, pseudo_layers, count):
    """The offset and the shape of each matrix and bias, in elements."""
    found = []
    for layer in range(pseudo_layers):
        for number in range(count):
            descriptors = [do.cudnnCreateTensorDescriptor(P) for _ in range(2)]
            addresses = do.cudnnGetRNNWeightParams(handle, it, layer, size, weights, number, descriptors[0], P, descriptors[1], P)
            for descriptor, address in zip(descriptors, addresses):
                cells = ints(*[0] * 6)
                if address:
                    do.cudnnGetTensorNdDescriptor(descriptor, 3, I, I, cells, cells + 12)
                found.append([(address - weights) // width(kind), *words(cells, 3, "i")] if address else None)
    return found


def train(kind="S", cell=LSTM, layout=PACKED, lengths=(3, 2, 2), states=True, clip=None, **options):
    handle = base.create()
    it, tolerance = network(handle, kind, cell, padded=int(layout != PACKED), **options), CLOSE[kind]
    if clip:
        do.cudnnRNNSetClip_v9(it, 1, C.c_double(-clip), C.c_double(clip))
    directions, hidden, batch = options.get("directions", 1), options.get("hidden", 4), len(lengths)
    projected, pseudo_layers = options.get("projected", hidden), options.get("layers", 1) * directions
    size = do.cudnnGetRNNWeightSpaceSize(handle, it, P)
    weights, gradients = (Array(kind, size // width(kind), values=lambda _: draw(kind) / 8) for _ in range(2))
    see("weights", size // width(kind))
    see("their places", parts(handle, it, kind, weights, size, pseudo_layers, {LSTM: 8, GRU: 6}.get(cell, 2) + (projected != hidden)))

    x, dx = (sequences(kind, layout, lengths, options.get("inputs", 3)) for _ in range(2))
    y, dy = (sequences(kind, layout, lengths, projected * directions, 2) for _ in range(2))
    hx, hy, dhx, dhy = (small(kind, pseudo_layers, batch, projected) for _ in range(4))
    cx, cy, dcx, dcy = (small(kind, pseudo_layers, batch, hidden) for _ in range(4))
    on_device, given = Array("i32", batch, values=list(lengths)), lambda array: array if states else 0
    for mode, name in enumerate(("inference", "training")):
        work, reserve = do.cudnnGetRNNTempSpaceSizes(handle, it, mode, x.d, P, P)
        spaces = (work, scratch(work), reserve, scratch(reserve) if mode else 0)
        do.cudnnRNNForward(handle, it, mode, on_device, x.d, x, y.d, y, hx.d, given(hx), hy, cx.d, given(cx), cy, size, weights, *spaces)
        for label, array in (("y", y), ("hy", hy), ("cy", cy)):
            show(f"{name}: {label}", array, tolerance=tolerance)
    do.cudnnRNNBackwardData_v8(
        handle, it, on_device, y.d, y, dy, x.d, dx, hx.d, given(hx), given(dhy), dhx, cx.d, given(cx), given(dcy), dcx, size, weights, *spaces
    )
    do.cudnnRNNBackwardWeights_v8(handle, it, 0, on_device, x.d, x, hx.d, given(hx), y.d, y, size, gradients, *spaces)
    for label, array in (("dx", dx), ("dhx", dhx), ("dcx", dcx), ("dw", gradients)):
        show(label, array, tolerance=tolerance)
    do.cudnnDestroyRNNDataDescriptor(x.d)
    do.cudnnDestroyRNNDescriptor(it)


base.cases(
    train,
    lstm={},
    lstm_deep_in_both_directions=dict(layers=2, directions=2),
    lstm_projected=dict(projected=2, layers=2, directions=2),
    lstm_padded=dict(layout=UNPACKED, lengths=(1, 3, 2), directions=2),
    lstm_batch_first_with_no_states=dict(layout=BATCH_FIRST, lengths=(2, 3), states=False),
    lstm_clipped=dict(clip=0.1),
    lstm_half=dict(kind="H", inputs=8, hidden=8),
    lstm_double=dict(kind="D", bias=1),
    lstm_with_all_dropped=dict(layers=2, dropout=1),
    gru=dict(cell=GRU, layers=2, directions=2),
    gru_with_a_recurrent_bias=dict(cell=GRU, bias=3),
    gru_skips_its_input=dict(cell=GRU, skips=1, inputs=4),
    tanh_with_no_bias=dict(cell=TANH, bias=0, directions=2),
    relu=dict(cell=RELU, layers=2),
)


@scenario
def descriptors():
    handle = base.create()
    it = network(handle, "S", LSTM, projected=2, layers=3)
    see("network", do.cudnnGetRNNDescriptor_v8(it, *[I] * 12, host(8), I))
    rc.cudnnBuildRNNDynamic(handle, it, 2)
    val.cudnnRNNGetClip_v9(it, I, D, D)
    do.cudnnRNNSetClip_v8(it, 1, 1, C.c_double(-2), C.c_double(3))
    val.cudnnRNNGetClip_v8(it, I, I, D, D)
    rc("limits out of order").cudnnRNNSetClip_v9(it, 1, C.c_double(2), C.c_double(1))
    x, lengths, fill = sequences("S", UNPACKED, (1, 3), 5, 7), ints(0, 0), num("S", 0)
    val.cudnnGetRNNDataDescriptor(x.d, I, I, I, I, I, 2, lengths, fill)
    see("lengths and fill", [words(lengths, 2, "i"), words(fill, 1, "f")])
    rc("too long").cudnnSetRNNDataDescriptor(x.d, 0, UNPACKED, 2, 2, 5, ints(1, 3), 0)
    rc("packed, and not sorted").cudnnSetRNNDataDescriptor(x.d, 0, PACKED, 3, 2, 5, ints(1, 3), 0)
    loss = do.cudnnCreateCTCLossDescriptor(P)
    do.cudnnSetCTCLossDescriptor(loss, 0)
    val.cudnnGetCTCLossDescriptor(loss, I)
    do.cudnnSetCTCLossDescriptorEx(loss, 0, 1, 1)
    val.cudnnGetCTCLossDescriptorEx(loss, I, I, I)
    do.cudnnSetCTCLossDescriptor_v8(loss, 0, 0, 0, 9)
    val.cudnnGetCTCLossDescriptor_v8(loss, I, I, I, I)
    do.cudnnSetCTCLossDescriptor_v9(loss, 0, 1, 1, 11)
    val.cudnnGetCTCLossDescriptor_v9(loss, I, I, I, I)
    rc.cudnnDestroyCTCLossDescriptor(loss)


def loss_of(softmax=1, on_device=False, labels=((1, 2, 2), (3,), (1, 3)), lengths=(6, 4, 5), skips=0):
    handle, loss, shape = base.create(), do.cudnnCreateCTCLossDescriptor(P), (6, len(labels), 4)
    scores = [[math.exp(draw("S") / 2) for _ in range(4)] for _ in range(6 * len(labels))]
    x = tensor("S", shape, values=[math.log(it) if softmax else it / sum(row) for row in scores for it in row])
    gradients, costs = tensor("S", shape, values=5), Array("S", len(labels))
    do.cudnnSetCTCLossDescriptor_v9(loss, 0, softmax, skips, 8)
    lists = [label for row in labels for label in row], [len(row) for row in labels], list(lengths)
    if on_device:
        size = do.cudnnGetCTCLossWorkspaceSize_v8(handle, 0, loss, x.d, gradients.d, P)
        do.cudnnCTCLoss_v8(handle, 0, loss, x.d, x, *(Array("i32", len(it), values=it) for it in lists), costs, gradients.d, gradients, size, scratch(size))
    else:
        lists = [ints(*it) for it in lists]
        size = do.cudnnGetCTCLossWorkspaceSize(handle, x.d, gradients.d, *lists, 0, loss, P)
        do.cudnnCTCLoss(handle, x.d, x, *lists, costs, gradients.d, gradients, 0, loss, scratch(size), size)
    return x, costs, gradients


def ctc(**options):
    _, costs, gradients = loss_of(**options)
    show("costs", costs, tolerance=1e-3)
    report("gradients", entries(gradients), tolerance=1e-3)


base.cases(
    ctc,
    ctc={},
    ctc_of_probabilities=dict(softmax=0),
    ctc_with_labels_on_the_device=dict(on_device=True),
    ctc_with_too_many_labels=dict(labels=((1, 1, 1), (2,)), lengths=(4, 6)),
    ctc_skips_too_many_labels=dict(labels=((1, 1, 1), (2,)), lengths=(4, 6), skips=1),
)
