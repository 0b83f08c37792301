"""Seeded random programs whose results the PTX manual defines.

A program works on a fixed set of initialised registers and memory. Each thread ends with two words: d0 is a hash of the
values that it computed, and d1 a hash of the blocks that it went through, so a wrong d1 means that it took another path.

What keeps a program defined:
- Every loop has a counter that nothing else writes. Divisors are never 0 or -1. Addresses are masked into range.
- Float arithmetic names its rounding, so nothing may be fused, and the bits of a NaN never reach an integer.
- A warp operation names exactly the lanes that reach it, from a ballot at each branch, and reads those lanes only.
- Jumps that leave or enter a construct occur only in regions that hold no warp operation and no barrier.
- Threads read each other's shared memory only between two barriers, and contended atomics commute.
"""

import itertools
import random
from typing import NamedTuple, Optional

COUNT = 503
LEFT_OUT = {78, 176, 296}  # with seed 1, NVIDIA's compiler gives these different results with and without its optimiser
MAX_DEPTH = 4
# Type suffix -> register prefix and how many of them a program uses.
BANKS = {"16": ("h", 2), "32": ("r", 8), "64": ("rd", 3), "f32": ("f", 3), "f64": ("fd", 2), "pred": ("p", 3)}
LITERALS = [0, 1, 2, 3, 5, 8, 31, 32, 100, 255, 256, 1000, 0x7FFF, -1, -2, -128]
SHAPES = [dict(block=32), dict(block=64), dict(block=64), dict(block=96), dict(block=45), dict(block=32, grid=2), dict(block=40, grid=2)]
PRIVATE_BYTES = 32  # of local memory, and of shared memory, for each thread


class Scope(NamedTuple):
    """What is known about the threads that reach a statement."""

    mask: Optional[str]  # holds the lanes of the warp that get here; None where that is not tracked
    whole_block: bool
    depth: int = 0
    exits: tuple = ()  # labels that a jump may go to

    def inner(self, **changes):
        return self._replace(depth=self.depth + 1, **changes)


class Program:
    def __init__(self, rng, threads):
        self.rng, self.threads, self.numbers = rng, threads, itertools.count()
        self.lines, self.temporaries = [], []
        self.budget = rng.randint(25, 70)
        # Each program has its own mix, so that some are mostly branches and others mostly memory or arithmetic.
        self.taste = {kind: rng.choice((0.2, 1, 1, 3)) for kind in ("integer", "float", "memory", "warp", "control")}

    def text(self):
        self.start()
        scope = Scope("%lanes", True)
        while self.budget > 0:
            self.statement(scope)
        self.finish()
        names = "%sum %path %x %y %lane %lanes %same %slot %cell".split() + self.temporaries
        return (
            f".reg .b32 {', '.join(names)}; .reg .b64 %at, %mine, %ours; .reg .pred %c;\n"
            f".local .align 16 .b8 own[{PRIVATE_BYTES}]; .shared .align 16 .b8 slots[{PRIVATE_BYTES * self.threads}]; "
            f".shared .align 4 .b32 board[{self.threads}]; .shared .align 4 .b32 totals[8];\n" + "\n".join(self.lines)
        )

    # ---- operands

    def emit(self, text):
        self.lines.append(text)

    def pick(self, words):
        return self.rng.choice(words.split()).replace("-", "")

    def register(self, bank="32"):
        prefix, count = BANKS[bank]
        return f"%{prefix}{self.rng.randrange(count)}"

    def value(self, bank="32"):
        """A register or a literal. The hash is among them because it never decays to a constant."""
        chance = self.rng.random()
        if chance < 0.2:
            return self.rng.choice(("1.0", "-0.5", "3.25", "0.0", "1000.0") if bank[0] == "f" else LITERALS)
        return "%sum" if bank == "32" and chance < 0.35 else self.register(bank)

    def predicate(self):
        return self.pick("- !") + self.register("pred")

    def guard(self):
        return f"@{self.predicate()} " if self.rng.random() < 0.2 else ""

    def temporary(self):
        self.temporaries.append(f"%v{len(self.temporaries)}")
        return self.temporaries[-1]

    def label(self):
        return f"L{next(self.numbers)}"

    def fold(self, register, bank="32"):
        """Adds a register to the hash."""
        if bank[0] == "f":
            self.emit(f"setp.nan.{bank} %c, {register}, {register};")
            self.emit(f"mov.b32 %x, {register};" if bank == "f32" else f"mov.b64 {{%x, %y}}, {register}; xor.b32 %x, %x, %y;")
            self.emit("selp.b32 %x, 1, %x, %c;")
        elif bank != "32":
            self.emit(
                {
                    "16": f"cvt.u32.u16 %x, {register};",
                    "64": f"mov.b64 {{%x, %y}}, {register}; mad.lo.u32 %x, %y, 3, %x;",
                    "pred": f"selp.b32 %x, 1, 2, {register};",
                }[bank]
            )
        self.emit(f"mad.lo.u32 %sum, %sum, 16777619, {register if bank == '32' else '%x'};")

    def assign(self, opcode, bank, *sources):
        target = self.register(bank)
        self.emit(f"{self.guard()}{opcode} {', '.join(map(str, (target, *sources)))};")
        if self.rng.random() < 0.5:
            self.fold(target, bank)

    # ---- the fixed start and end

    def start(self):
        full_warps, rest = divmod(self.threads, 32)
        self.emit("mov.u32 %lane, %laneid; mov.u32 %slot, %tid.x; mov.b32 %sum, %a0; mov.b32 %path, 0;")
        self.emit(f"setp.lt.u32 %c, %slot, {32 * full_warps}; selp.b32 %lanes, -1, {(1 << rest) - 1}, %c;" if rest else "mov.b32 %lanes, -1;")
        self.emit("ld.global.u32 %same, [%in0]; mov.u32 %x, %ctaid.x; mad.lo.u32 %same, %x, 0x9E3779B1, %same;")
        for index, source in enumerate("%a0 %a1 %a2 %a3 %t %same".split()):
            self.emit(f"mov.b32 %r{index}, {source};")
        self.emit("""xor.b32 %r6, %a0, %a2; and.b32 %r7, %a1, 255; cvt.u16.u32 %h0, %a1; cvt.u16.u32 %h1, %a2;
            mov.b64 %rd0, {%a0, %a1}; cvt.s64.s32 %rd1, %a2; mul.wide.u32 %rd2, %a1, %a3;
            cvt.rn.f32.s16 %f0, %h0; cvt.rn.f32.u32 %f1, %r7; cvt.rn.f32.s32 %f2, %a3; cvt.rn.f64.s32 %fd0, %a0; cvt.rn.f64.u16 %fd1, %h1;
            setp.lt.s32 %p0, %a0, 0; setp.lt.u32 %p1, %a1, %a0; setp.gt.u32 %p2, %r7, 200;""")
        self.emit(f"mov.u64 %mine, own; mov.u64 %ours, slots; mad.wide.u32 %ours, %slot, {PRIVATE_BYTES}, %ours;")
        for space, base in ("local", "%mine"), ("shared", "%ours"):
            for offset in range(0, PRIVATE_BYTES, 16):
                self.emit(f"st.{space}.v4.b32 [{base}+{offset}], {{{', '.join(self.register() for _ in range(4))}}};")
        self.emit("setp.lt.u32 %c, %slot, 8; mov.u32 %cell, totals; mad.lo.u32 %x, %slot, 4, %cell; @%c st.shared.u32 [%x], %same; bar.sync 0;")

    def finish(self):
        self.emit("bar.sync 0; and.b32 %x, %slot, 7; mad.lo.u32 %x, %x, 4, %cell; ld.shared.u32 %y, [%x];")
        self.fold("%y")
        for space, base in ("local", "%mine"), ("shared", "%ours"):
            for offset in range(0, PRIVATE_BYTES, 8):
                self.emit(f"ld.{space}.v2.b32 {{%x, %y}}, [{base}+{offset}]; mad.lo.u32 %x, %y, 5, %x;")
                self.fold("%x")
        for bank, (prefix, count) in BANKS.items():
            for index in range(count):
                self.fold(f"%{prefix}{index}", bank)
        self.emit("mov.b32 %d0, %sum; mov.b32 %d1, %path;")

    # ---- statements

    def statement(self, scope):
        self.budget -= 1
        choices = [
            ("integer", 5, self.arithmetic),
            ("integer", 3, self.bit_operation),
            ("integer", 2, self.width_change),
            ("integer", 3, self.selection),
            ("float", 3, self.float_arithmetic),
            ("float", 2, self.float_conversion),
            ("memory", 4, self.private_access),
            ("memory", 1, self.shared_atomic),
        ]
        if scope.mask:
            choices += [("warp", 2, lambda: self.shuffle(scope)), ("warp", 2, lambda: self.vote_or_reduce(scope)), ("warp", 1, lambda: self.exchange(scope))]
        if scope.exits:
            choices += [("control", 3, lambda: self.jump(scope))]
        if scope.depth < MAX_DEPTH and self.budget > 0:
            choices += [
                ("control", 3, lambda: self.branch(scope)),
                ("control", 2, lambda: self.loop(scope)),
                ("control", 0.5, lambda: self.switch(scope)),
                ("control", 1, lambda: self.tangle(scope)),
            ]
        self.rng.choices([make for _, _, make in choices], [self.taste[kind] * weight for kind, weight, _ in choices])[0]()

    def block(self, scope):
        self.emit(f"mad.lo.u32 %path, %path, 31, {next(self.numbers) + 1};")
        for _ in range(self.rng.randint(1, 4)):
            self.statement(scope)

    def arithmetic(self):
        bank = self.pick("16 32 32 32 64")
        kind, a, b = self.pick("u s") + bank, self.register(bank), self.value(bank)
        op = self.pick("add add sub mul.lo mul.hi mad.lo mad.hi min max neg abs sad div rem carry")
        if op in ("neg", "abs"):
            self.assign(f"{op}.s{bank}", bank, a)
        elif op in ("div", "rem"):
            divisor = self.register(bank)
            self.emit(f"or.b{bank} {divisor}, {divisor}, 2; and.b{bank} {divisor}, {divisor}, -2;")
            self.assign(f"{op}.{kind}", bank, a, self.rng.choice((divisor, divisor, 3, 7, 10, 16)))
        elif op == "carry":
            op = self.pick("add sub")
            self.emit(f"{op}.cc.u32 {self.register()}, {self.register()}, {self.value()}; {op}c.u32 {self.register()}, {self.register()}, {self.value()};")
        else:
            self.assign(f"{op}.{kind}", bank, a, b, *[self.value(bank)] * (op in ("mad.lo", "mad.hi", "sad")))

    def bit_operation(self):
        op, bank = self.pick("and or xor xor not shl shr count brev bfe bfi prmt lop3 shf"), self.pick("32 32 64")
        a, b = self.register(bank), self.value(bank)
        if op in ("shl", "shr", "bfe", "bfi"):
            self.emit(f"and.b32 %x, {self.register()}, {self.pick('7 31 63')};")
        if op in ("and", "or", "xor"):
            self.assign(f"{op}.b{bank}", bank, a, b)
        elif op in ("not", "brev"):
            self.assign(f"{op}.b{bank}", bank, a)
        elif op in ("shl", "shr"):
            self.assign(f"{op}.{'b' if op == 'shl' else self.pick('u s')}{bank}", bank, a, self.rng.choice(("%x", self.rng.randrange(int(bank)))))
        elif op == "count":
            self.assign(self.pick("popc.b clz.b bfind.u bfind.s") + bank, "32", a)
        elif op == "bfe":
            self.assign(f"bfe.u{bank}", bank, a, "%x", self.rng.randint(1, 20))
        elif op == "bfi":
            self.assign(f"bfi.b{bank}", bank, a, self.register(bank), "%x", self.rng.randint(1, 20))
        else:
            last = {"prmt": [self.rng.getrandbits(16)], "lop3": [self.register(), self.rng.getrandbits(8)], "shf": [self.value()]}[op]
            opcode = f"shf.{self.pick('l r')}.{self.pick('wrap clamp')}" if op == "shf" else op
            self.assign(f"{opcode}.b32", "32", self.register(), self.register(), *last)

    def width_change(self):
        target, source = self.rng.sample(("16", "32", "64"), 2)
        if int(target) == 2 * int(source) and self.rng.random() < 0.5:
            self.assign(f"mad.wide.{self.pick('u s')}{source}", target, self.register(source), self.value(source), self.register(target))
        else:
            saturate = self.pick("- .sat") if int(target) < int(source) else ""
            self.assign(f"cvt{saturate}.{self.pick('u s')}{target}.{self.pick('u s')}{source}", target, self.register(source))

    def comparison(self):
        """The test, the type and the operands of a setp."""
        bank = self.pick("16 32 32 32 64 f32 f64")
        test = self.pick("lt le gt ge ne ltu geu gtu" if bank[0] == "f" else "lt le gt ge lt gt eq ne")
        return test, bank if bank[0] == "f" else self.pick("u s s") + bank, self.register(bank), self.value(bank)

    def selection(self):
        test, kind, a, b = self.comparison()
        form = self.pick("setp combined logic selp selp")
        if form == "setp":
            self.assign(f"setp.{test}.{kind}", "pred", a, b)
        elif form == "combined":
            self.assign(f"setp.{test}.{self.pick('and or xor')}.{kind}", "pred", a, b, self.predicate())
        elif form == "logic":
            self.assign(f"{self.pick('and or xor')}.pred", "pred", self.register("pred"), self.register("pred"))
        else:
            bank = self.pick("16 32 32 64 f32 f64")
            self.assign(f"selp.{bank if bank[0] == 'f' else 'b' + bank}", bank, self.value(bank), self.register(bank), self.register("pred"))

    def float_arithmetic(self):
        bank, op = self.pick("f32 f32 f64"), self.pick("add sub mul fma fma div sqrt min max neg abs")
        count = {"fma": 3, "sqrt": 1, "neg": 1, "abs": 1}.get(op, 2)
        rounding = "" if op in ("min", "max", "neg", "abs") else ".rn" if op in ("div", "sqrt") else self.pick(".rn .rn .rn .rn .rz .rm .rp")
        source = self.register(bank)
        if op == "sqrt":
            self.emit(f"abs.{bank} {source}, {source};")
        self.assign(f"{op}{rounding}.{bank}", bank, source, *(self.value(bank) for _ in range(count - 1)))

    def float_conversion(self):
        real, whole, sign = self.pick("f32 f64"), self.pick("16 32 32 64"), self.pick("u s")
        form = self.pick("to_float to_float to_integer round widen narrow")
        if form == "to_float":
            self.assign(f"cvt.{self.pick('rn rn rz')}.{real}.{sign}{whole}", real, self.register(whole))
        elif form == "to_integer":
            source = self.register(real)
            self.emit(f"max.{real} {source}, {source}, -1e12;")  # replaces a NaN
            self.assign(f"cvt.{self.pick('rzi rni rmi rpi')}.{sign}{whole}.{real}", whole, source)
        elif form == "round":
            self.assign(f"cvt.{self.pick('rzi rni rmi rpi')}.{real}.{real}", real, self.register(real))
        elif form == "widen":
            self.assign("cvt.f64.f32", "f64", self.register("f32"))
        else:
            self.assign("cvt.rn.f32.f64", "f32", self.register("f64"))

    def private_access(self):
        """A load or store in the thread's own local or shared bytes, or through a generic address that may be either."""
        kind, size, bank = self.rng.choice(
            (
                ("u8", 1, "32"),
                ("s8", 1, "32"),
                ("s16", 2, "32"),
                ("u16", 2, "16"),
                ("b32", 4, "32"),
                ("b32", 4, "32"),
                ("b64", 8, "64"),
                ("v2.b32", 8, "32"),
                ("v4.b32", 16, "32"),
            )
        )
        space = self.pick(".local .local .shared .shared -")
        if space:
            self.emit(f"mov.b64 %at, {'%mine' if space == '.local' else '%ours'};")
        else:
            self.emit(f"cvta.local.u64 %at, %mine; @{self.predicate()} cvta.shared.u64 %at, %ours;")
        offset = self.rng.randrange(0, PRIVATE_BYTES, size)
        if self.rng.random() < 0.7:
            self.emit(f"and.b32 %x, {self.register()}, {PRIVATE_BYTES - size}; mad.wide.u32 %at, %x, 1, %at;")
            offset = 0
        data = self.register(bank)
        if kind[0] == "v":
            data = "{{{}}}".format(", ".join(f"%r{index}" for index in self.rng.sample(range(BANKS["32"][1]), size // 4)))
        address = f"[%at+{offset}]"
        self.emit(self.guard() + self.rng.choice((f"ld{space}.{kind} {data}, {address};", f"st{space}.{kind} {address}, {data};")))

    def shared_atomic(self):
        """Each pair of totals has one operation, so the order of the threads cannot matter."""
        pair, op = self.rng.choice(list(enumerate(("add.u32", "xor.b32", "max.s32", "min.u32"))))
        self.emit(f"and.b32 %x, {self.register()}, 4; add.u32 %x, %x, %cell;")
        start = self.rng.choice((f"red.shared.{op}", f"atom.shared.{op} %y,"))
        self.emit(f"{self.guard()}{start} [%x+{8 * pair}], {self.value()};")

    # ---- operations between threads

    def member(self, scope):
        """Leaves in %x a lane of the scope's mask: a random one if that is a member, or else the thread's own."""
        self.emit(f"and.b32 %x, {self.register()}, 31; shr.u32 %y, {scope.mask}, %x; and.b32 %y, %y, 1; setp.ne.u32 %c, %y, 0; selp.b32 %x, %x, %lane, %c;")

    def shuffle(self, scope):
        target, source = self.register(), self.register()
        if scope.mask == "%lanes" and self.threads % 32 == 0:
            mode, width = self.pick("up down bfly idx"), self.rng.choice((32, 32, 16, 8))
            clamp = 32 - width << 8 | (0 if mode == "up" else 31)
            inside = self.rng.choice(("", "|" + self.register("pred")))
            self.emit(f"shfl.sync.{mode}.b32 {target}{inside}, {source}, {self.rng.randrange(1, width)}, {clamp}, -1;")
        else:
            self.member(scope)
            self.emit(f"shfl.sync.idx.b32 {target}, {source}, %x, 31, {scope.mask};")
        self.fold(target)

    def vote_or_reduce(self, scope):
        form, target = self.pick("ballot vote match redux redux"), self.register()
        if form == "vote":
            self.emit(f"vote.sync.{self.pick('all any uni')}.pred %c, {self.predicate()}, {scope.mask}; selp.b32 {target}, {self.value()}, %sum, %c;")
        elif form == "ballot":
            self.emit(f"vote.sync.ballot.b32 {target}, {self.predicate()}, {scope.mask};")
        elif form == "match":
            self.emit(f"and.b32 %x, {self.register()}, 3; match.any.sync.b32 {target}, %x, {scope.mask};")
        else:
            self.emit(f"redux.sync.{self.pick('add.u32 min.s32 max.u32 and.b32 or.b32 xor.b32')} {target}, {self.register()}, {scope.mask};")
        self.fold(target)

    def exchange(self, scope):
        """Passes a word through shared memory, across the block if all of it is here, or else within the warp."""
        target = self.register()
        if scope.whole_block:
            wait = "bar.sync 0;"
            self.emit(f"{wait} rem.u32 %x, {self.register()}, {self.threads};")
        else:
            wait = f"bar.warp.sync {scope.mask};"
            self.member(scope)
            self.emit("sub.u32 %x, %x, %lane; add.u32 %x, %x, %slot;")
        self.emit(f"""mov.u32 %y, board; mad.lo.u32 %x, %x, 4, %y; mad.lo.u32 %y, %slot, 4, %y; st.shared.b32 [%y], {self.register()};
            {wait} ld.shared.b32 {target}, [%x]; {wait}""")
        self.fold(target)

    # ---- control flow

    def condition(self):
        """Leaves in %c a condition that differs between threads."""
        form = self.pick("compare bit bit thread")
        if form == "compare":
            self.emit("setp.{}.{} %c, {}, {};".format(*self.comparison()))
        elif form == "bit":
            self.emit(f"and.b32 %x, {self.rng.choice(('%sum', self.register()))}, {self.pick('1 3 4 6')}; setp.{self.pick('eq ne')}.u32 %c, %x, 0;")
        else:
            self.emit(f"setp.{self.pick('lt ge ne')}.u32 %c, %slot, {self.rng.randrange(self.threads)};")

    def narrowed(self, scope, test="%c"):
        """The scope of the lanes for which `test` holds."""
        if not scope.mask:
            return scope.inner()
        mask = self.temporary()
        self.emit(f"vote.sync.ballot.b32 {mask}, {test}, {scope.mask};")
        return scope.inner(mask=mask, whole_block=False)

    def branch(self, scope):
        other, end, reach = self.label(), self.label(), self.pick("block warp lane lane lane") if scope.mask else "lane"
        if reach == "block":
            self.emit(f"and.b32 %x, %same, {1 << self.rng.randrange(32)}; setp.ne.u32 %c, %x, 0;")
            taken = skipped = scope.inner()
        elif reach == "warp":
            self.emit(f"redux.sync.xor.b32 %x, %sum, {scope.mask}; setp.lt.s32 %c, %x, 0;")
            taken = skipped = scope.inner(whole_block=False)
        else:
            self.condition()
            taken, skipped = self.narrowed(scope), self.narrowed(scope, "!%c")
        self.emit(f"@!%c bra {other};")
        self.block(taken)
        self.emit(f"bra {end}; {other}:")
        if self.rng.random() < 0.6:
            self.block(skipped)
        self.emit(f"{end}:")

    def loop(self, scope):
        counter, top, again, end = self.temporary(), self.label(), self.label(), self.label()
        uniform = self.rng.random() < 0.4
        self.emit(f"bfe.u32 {counter}, {'%same' if uniform else '%sum'}, {self.rng.randrange(30)}, 2;")
        if not scope.mask:
            body = scope.inner(exits=(*scope.exits, again, end))
        elif uniform:
            body = scope.inner()
        else:
            body = scope.inner(mask=self.temporary(), whole_block=False)
            self.emit(f"mov.b32 {body.mask}, {scope.mask};")
        self.emit(f"{top}:")
        self.block(body)
        self.emit(f"{again}: sub.s32 {counter}, {counter}, 1; setp.ge.s32 %c, {counter}, 0;")
        if body.mask != scope.mask:
            self.emit(f"vote.sync.ballot.b32 {body.mask}, %c, {body.mask};")
        self.emit(f"@%c bra {top}; {end}:")

    def switch(self, scope):
        table, end, arms = self.label(), self.label(), [self.label() for _ in range(self.rng.randint(2, 3))]
        self.emit(f"{table}: .branchtargets {', '.join(arms + self.rng.choices([*arms, end], k=4 - len(arms)))};")
        self.emit(f"bfe.u32 %x, %sum, {self.rng.randrange(30)}, 2; brx.idx %x, {table};")
        for arm in arms:
            self.emit(f"{arm}:")
            self.block(scope.inner(mask=None, whole_block=False))
            if self.rng.random() < 0.7:
                self.emit(f"bra {end};")
        self.emit(f"{end}:")

    def tangle(self, scope):
        """A loop with break, continue and jumps out of inner loops. Half have a second entry, which makes them irreducible."""
        counter, top, middle, again, end = self.temporary(), *(self.label() for _ in range(4))
        body = scope.inner(mask=None, whole_block=False, exits=(*scope.exits, again, end))
        # Not a constant: with one, NVIDIA's optimiser miscounts the turns of a loop that is entered in the middle.
        self.emit(f"bfe.u32 {counter}, {self.pick('%same %sum')}, {self.rng.randrange(30)}, 2;")
        if self.rng.random() < 0.5:
            self.condition()
            self.emit(f"@%c bra {middle};")
        self.emit(f"{top}:")
        self.block(body._replace(exits=(*body.exits, middle)))
        self.emit(f"{middle}:")
        self.block(body)
        self.emit(f"{again}: sub.s32 {counter}, {counter}, 1; setp.ge.s32 %c, {counter}, 0; @%c bra {top}; {end}:")

    def jump(self, scope):
        self.condition()
        self.emit(f"@%c bra {self.rng.choice(scope.exits)};")


def random_(s):
    s.required = True
    for index in sorted(set(range(COUNT)) - LEFT_OUT):
        rng = random.Random(f"program {s.seed} {index}")
        shape = rng.choice(SHAPES)
        s.add(f"program/{index:03}", "b32 b32", "b32:bits b32:bits u32 u32", Program(rng, shape["block"]).text(), **shape)
