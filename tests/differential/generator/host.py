"""Runs a program on the host. Each thread is a coroutine that yields where it must wait, as PTX's manual describes that."""

import math

from . import floats
from .expressions import EDGES
from .statements import SUMS
from .write import DEPTH, Host


class Undefined(Exception):
    """The program waits for ever, or reads a lane that is not there."""


def signed(x, bits):
    return (x + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def harmless(x, bits):
    return x if (x + 1) % 2**bits > 1 else 5


def divide(a, b, bits):
    a, b = signed(a, bits), signed(b, bits)
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return quotient, a - quotient * b


def permute(both, selector):
    return sum((both >> 8 * (selector >> 4 * place & 7) & 255) << 8 * place for place in range(4))


def dot_product(a, b):
    return sum((a >> shift & 255) * (b >> shift & 255) for shift in range(0, 32, 8))


HELPERS = {
    **{helper.__name__: helper for helper in (signed, harmless, divide, permute, dot_product)},
    **{name: getattr(floats, name) for name in ("from_bits", "to_bits", "from_half", "to_half", "fma", "multiply")},
    "divide_floats": floats.divide,
    "EDGES": EDGES,
}


def run(program):
    """Gives each thread's hash, and the sums that they have made together."""
    count = math.prod(program.block)
    memory = {"sums": [0] * SUMS, "passed": {}, "slices": [[t] * 4 for t in range(count)], "global_slices": [[0] * 4 for _ in range(count)]}
    scope = {**HELPERS, **memory, "flushes": program.flushes}
    threads, waiting, hashes = [], {}, [None] * count

    def resume(t, answer):
        try:
            waiting[t] = threads[t].send(answer)
        except StopIteration as end:
            waiting.pop(t, None)
            hashes[t] = end.value

    try:
        exec(Host(program).text(), scope)
        threads += [scope[f"{program.name}_0"](t, *program.arguments, DEPTH) for t in range(count)]
        for t in range(count):
            resume(t, None)
        while waiting:
            for t, answer in next(filter(None, (release(t, waiting, memory["passed"]) for t in waiting)), None) or deadlock():
                resume(t, answer)
    except (KeyError, SyntaxError) as error:
        raise Undefined from error
    return hashes, [total % 2**32 for total in memory["sums"]]


def deadlock():
    raise Undefined


def release(t, waiting, passed):
    """The threads that can go on together with `t`, each with its answer. Those that have ended are not waited for."""
    kind, mask, _ = waiting[t]
    if kind == "wait":
        return [(t, passed[mask])] if mask in passed else []
    members = [other for other in waiting if kind == "barrier" or (other // 32 == t // 32 and mask >> other % 32 & 1)]
    if t not in members or any(waiting[other][:2] != (kind, mask) for other in members):
        return []
    values = {other if kind == "barrier" else other % 32: waiting[other][2] for other in members}
    return [(other, values) for other in members]
