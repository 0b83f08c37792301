"""Single precision on the host, exact in every rounding mode. Values are Python's floats."""

import math
import struct
from fractions import Fraction

SMALLEST, LARGEST = 2.0**-126, (2 - 2.0**-23) * 2.0**127


def from_bits(bits):
    return struct.unpack("<f", struct.pack("<I", bits))[0]


def to_bits(x):
    return 0x7FFFFFFF if x != x else struct.unpack("<I", struct.pack("<f", x))[0]


def from_half(bits):
    return struct.unpack("<e", struct.pack("<H", bits & 0xFFFF))[0]


def to_half(x):
    return 0x7FFF if x != x else struct.unpack("<H", struct.pack("<e", x if abs(x) < 65520 else x * math.inf))[0]


def rounded(exact, mode, flushes):
    """NVIDIA's `.ftz` rounds with an unbounded exponent, and then flushes."""
    sign, size = (-1 if exact < 0 else 1), abs(exact)
    exponent = math.frexp(size)[1] - 1
    exponent -= Fraction(2) ** exponent > size
    step = Fraction(2) ** ((exponent if flushes else max(exponent, -126)) - 23)
    is_outward = mode == ("rm" if sign < 0 else "rp")
    result = float((round if mode == "rn" else math.ceil if is_outward else math.floor)(size / step) * step)
    if result > LARGEST:
        result = math.inf if mode == "rn" or is_outward else LARGEST
    return math.copysign(0 if flushes and result < SMALLEST else result, sign)


def fma(a, b, c, mode, flushes):
    if not all(map(math.isfinite, (a, b, c))):
        return a * b + c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    if exact:
        return rounded(exact, mode, flushes)
    return -(-(a * b) - c) if mode == "rm" else a * b + c


def multiply(a, b, mode, flushes):
    return fma(a, b, math.copysign(0, a * b), mode, flushes)


def divide(a, b, flushes):
    if b == 0:
        return a * math.copysign(math.inf, b)
    return rounded(Fraction(a) / Fraction(b), "rn", flushes) if a and math.isfinite(a) and math.isfinite(b) else a / b
