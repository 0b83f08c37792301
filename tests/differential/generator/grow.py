"""Makes a program from a seed. Whether its threads can all finish is left to the host to find."""

import math
import random

from .expressions import EDGES, FROM_FLOAT, INTEGER, NARROWING, OPERATIONS, REAL, SAME, TO_FLOAT
from .statements import CALLS, MEETINGS, MEMORY, WAITS
from .tree import FLOAT, Expression, Program, Statement

VARIABLES = {32: ["v0", "v1", "v2", "v3"], 64: ["w0", "w1"]}
BLOCKS = [
    (32, 1, 1),
    (32, 1, 1),
    (64, 1, 1),
    (96, 1, 1),
    (32, 2, 1),
    (16, 2, 1),
    (16, 4, 1),
    (8, 2, 3),
    (4, 8, 2),
    (48, 2, 1),
    (40, 1, 1),
    (6, 4, 1),
    (5, 7, 1),
]
NUMBERS = [0, 1, 2, 7, 255, 0xFFFD, 0x7FFFFF, 0xFFFFFF, 15372454, 0x7FFFFFFF, 0x80000000, -1, -63, -(2**31), -(2**63)]

# What each kind of program has much of, besides assignments: weights for branches, memory, calls, meetings and waits.
THEMES = [(0, 0, 0, 0, 0), (0, 0, 0, 0, 0), (4, 1, 1, 0, 0), (3, 6, 2, 0, 0), (5, 0, 1, 5, 0), (5, 0, 2, 5, 0), (4, 1, 2, 0, 3), (4, 1, 2, 3, 2)]


def program(name, language, seed):
    return Grower(random.Random(seed)).program(name, language)


def variable(name, width=32):
    return Expression("variable", width, detail=name)


def constant(value, width=32):
    return Expression("constant", width, detail=value % 2**width)


def word(operation, *operands, number=0):
    return Expression(operation, 32, [constant(it) if isinstance(it, int) else it for it in operands], number)


class Grower:
    def __init__(self, rng):
        self.rng = rng
        self.theme = rng.choice(THEMES)
        self.block = rng.choice(BLOCKS)
        self.share_of_floats = rng.choice([0, 0, 0.1, 0.6])
        # Lanes that are at unlike meetings wait for ever, so most programs have one kind.
        self.meetings = rng.sample(sorted(MEETINGS), rng.choice([1, 1, 2]))
        self.functions = rng.choice([1, 2]) if self.theme[2] and rng.random() < 0.6 else 0
        self.may_recurse = rng.random() < 0.3
        self.function = 0

    def program(self, name, language):
        rng, bodies = self.rng, []
        flag = rng.choices(["-O3", "-use_fast_math", "-G"], [6, 2, 1])[0]
        self.name = name
        for function in range(1 + self.functions):
            self.function = function
            bodies.append(self.body(rng.randint(3, 6) if self.function == 0 else rng.randint(1, 3), 0, False))
        if self.theme[4] and rng.random() < 0.4:
            bodies[0].insert(rng.randint(0, len(bodies[0])), self.chain())
        arguments = (self.number() % 2**32, self.number() % 2**64)
        return Program(name, language, flag, flag == "-use_fast_math", self.block, arguments, bodies)

    def number(self):
        return self.rng.choice(NUMBERS) if self.rng.random() < 0.6 else self.rng.getrandbits(self.rng.choice([8, 24, 64]))

    def leaf(self, width):
        rng = self.rng
        if width == FLOAT:
            if rng.random() < 0.3:
                return Expression("constant", FLOAT, detail=rng.choice([0, 0, *EDGES]))
            return self.operation(rng.choice(["edge", "edge", *TO_FLOAT]), FLOAT, 0)
        if rng.random() < 0.15:
            return constant(self.number(), width)
        return variable(rng.choice(VARIABLES[width] + (["x", "round"] if width == 32 else ["y", "h"])), width)

    def operation(self, name, width, depth):
        row = OPERATIONS[name]
        number = self.rng.choice(row.numbers)
        operands = [self.expression(width if wanted == SAME else wanted, depth - 1, name not in NARROWING) for wanted in row.operands]
        return Expression(name, width, operands, number % width if name.startswith("shift") else number)

    def expression(self, width, depth, may_narrow=False):
        rng = self.rng
        if width == FLOAT:
            return self.operation(rng.choice(list(REAL)), width, depth) if depth > 0 else self.leaf(width)
        if may_narrow and rng.random() < 0.55:
            table, depth = NARROWING, depth + 1
        elif depth <= 0:
            return self.leaf(width)
        else:
            table = FROM_FLOAT if width == 32 and rng.random() < self.share_of_floats else INTEGER
        return self.operation(rng.choice([name for name, row in table.items() if row.result in (SAME, width)]), width, depth + (table is FROM_FLOAT))

    def value(self):
        return self.expression(32, 1)

    def condition(self):
        """Its lowest bit counts. Many are uniform for some shapes of block, and not for others."""
        rng = self.rng
        index = variable(rng.choice(["t", "tx", "tx", "ty", "lane"]))
        return rng.choice([
            lambda: word("is_below", index, rng.choice([1, 5, 16, 32, 64])),
            lambda: word("is_below", word("add", index, rng.choice([3, 16, 32])), rng.choice([32, 64])),
            lambda: word("shift_right", index, number=rng.choice([1, 3, 4, 5, 5])),
            lambda: word("is_below", variable("round"), word("mask", index, number=3)),
            lambda: index,
            lambda: variable("x"),
            self.value,
        ])()  # fmt: skip

    def body(self, length, nesting, in_loop):
        return [one for _ in range(length) for one in self.statements(nesting, in_loop)]

    def target(self):
        return {"v": self.rng.choice(VARIABLES[32])}

    def statements(self, nesting, in_loop):
        rng = self.rng
        branches, memory, calls, meetings, waits = self.theme
        makers = [self.assignment, lambda: self.branch(nesting, in_loop), self.access, self.call, lambda: self.meeting(nesting), self.wait]
        return rng.choices(makers, [3, branches * (nesting < 2), memory, calls, meetings, waits])[0]()

    def assignment(self):
        depth = self.rng.choice([1, 2] if any(self.theme) else [2, 2, 3])
        if self.rng.random() < 0.4:
            return [Statement("assign_wide", [self.expression(64, depth)], details={"wide": self.rng.choice(VARIABLES[64])})]
        return [Statement("assign", [self.expression(32, depth)], details=self.target())]

    def branch(self, nesting, in_loop):
        rng = self.rng
        kind = rng.choice(["if", "if", "if", "loop", "loop", "loop_with_two_entries", "return", *["continue", "break"] * in_loop])

        def inner(may_jump, least=1):
            return self.body(rng.randint(least, 2), nesting + 1, may_jump)

        if kind == "if":
            return [Statement(kind, [self.condition()], [inner(in_loop), inner(in_loop, 0)])]
        if kind == "loop":
            count = word("mask", rng.choice([variable("x"), variable("t"), constant(3), self.value()]), number=3)
            return [Statement(kind, [count], [inner(True) + inner(True, 0)])]
        if kind == "loop_with_two_entries":
            return [Statement(kind, [self.condition(), self.value()], [inner(False), inner(False)])]
        return [Statement(kind, [self.condition()])]

    def access(self):
        rng = self.rng
        back = rng.choice([0, 1, 1, 3])
        read = rng.choice([f"p$n[$b / 4 % 4 + {back}]", f"right_of(p$n + {back}, (s64)($b / 4 % 4) - 1)"])
        operands = [rng.choice([self.value(), variable("x"), constant(rng.randrange(3))]), self.value(), self.value()]
        return [Statement(rng.choice(["generic", *MEMORY]), operands, details={**self.target(), "back": back, "read": read})]

    def call(self):
        callees = [f"{self.name}_{index}" for index in range(1 if self.may_recurse else self.function + 1, self.functions + 1)]
        if not callees:
            return self.assignment()
        details = {"callee": self.rng.choice(callees), "other": self.rng.choice(callees)}
        return [Statement(self.rng.choice(["call", *CALLS]), [self.value()], details=details)]

    def meeting(self, nesting):
        rng, lane = self.rng, variable("lane")
        kind, tile = rng.choice(self.meetings), rng.choice([8, 16])
        mask, guard = rng.choice([
            *[(constant(-1), None)] * 4,
            (word("left", 2**tile - 1, word("mask", lane, number=32 - tile)), None),
            (constant(2**tile - 1), word("is_below", lane, tile)),
        ])  # fmt: skip

        def one():
            meeting = Statement(kind, [self.value(), mask], details={**self.target(), "step": rng.choice([1, 2, 4]), "threads": math.prod(self.block)})
            return [Statement("if", [guard], [[meeting], []])] if guard and kind != "exchange_in_block" else [meeting]

        shape = rng.choice(["plain", "plain", "sides", "rounds"])
        if shape == "sides":
            return [Statement("if", [self.condition()], [self.assignment() + one(), one()])]
        if shape == "rounds":
            # Each lane skips one round of three.
            is_own_round = word("is_below", word("xor", variable("round"), word("remainder_by", self.value(), number=3)), 1)
            return [Statement("loop", [constant(3)], [[Statement("continue", [is_own_round]), *one()]])]
        return one()

    def wait(self):
        return [Statement(self.rng.choice(list(WAITS)), [self.value()], details={"step": self.rng.randrange(3)})]

    def chain(self):
        details = {**self.target(), "step": self.rng.choice([3, 16, 23]), "threads": math.prod(self.block)}
        return Statement("chain", [self.value()], details=details)
