"""What a random program is made of."""

from dataclasses import dataclass, field
from typing import NamedTuple

# The width of an expression that is a float. The others have 32 or 64.
FLOAT = "f"


class Forms(NamedTuple):
    """One piece of code in each language, with `$name` for what is filled in."""

    cuda: str
    ptx: str
    host: str


@dataclass
class Expression:
    operation: str
    width: object
    operands: list = field(default_factory=list)
    # A constant's value, a variable's name, or an operation's own number.
    detail: object = None


@dataclass
class Statement:
    """Its operands are evaluated once, before it."""

    kind: str
    operands: list = field(default_factory=list)
    bodies: list = field(default_factory=list)
    details: dict = field(default_factory=dict)


@dataclass
class Program:
    name: str
    language: str
    # nvcc's one flag.
    flag: str
    # Whether floats flush subnormals.
    flushes: bool
    block: tuple
    # The kernel's two uniform arguments.
    arguments: tuple
    # The statements of the kernel, and then of each function.
    bodies: list
