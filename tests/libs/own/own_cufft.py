"""cuFFT beyond the recorded scenarios. Each checks itself."""

import cmath
import math

from libkit import Array, ints, longs, scratch
from reference import fault_soon, refuses_a_second_end

from kit.cuda import I, P
from kit.memory import u64s
from kit.scenario import do, raw, scenario
from kit.streams import capture, instantiate, stream
from kit.structures import NON_BLOCKING

C2C = 0x29


def is_spectrum(got, signal, sign=-1):
    n = len(signal)
    return all(abs(got[k] - sum(x * cmath.exp(sign * 2j * math.pi * j * k / n) for j, x in enumerate(signal))) < 1e-2 for k in range(n))


@scenario
def a_first_inverse_can_be_captured():
    x, y, queue, plan = Array("C", 16), Array("C", 16, values=0), stream(NON_BLOCKING), do.cufftPlan1d(I, 16, C2C, 1)
    do.cufftSetStream(plan, queue)
    executable = instantiate(capture(queue, lambda: do.cufftExecC2C(plan, x, y, 1)))
    assert y.pull() == [0] * 16
    do.cuGraphLaunch(executable, queue)
    assert is_spectrum(y.pull(), x.flat, 1)


@scenario
def a_plan_that_is_given_no_work_area_finds_its_own():
    x, y, plan = Array("C", 131), Array("C", 131), do.cufftCreate(I)
    do.cufftSetAutoAllocation(plan, 0)
    assert do.cufftMakePlan1d(plan, 131, C2C, 1, P) > 0
    assert do.cufftXtSetWorkAreaPolicy(plan, 0, P) == 0
    do.cufftExecC2C(plan, x, y, -1)
    assert is_spectrum(y.pull(), x.flat)


@scenario
def a_call_that_does_not_fit_its_plan_is_refused():
    x, plan = Array("Z", 16), do.cufftPlan1d(I, 16, C2C, 1)
    assert [raw.cufftExecZ2Z(plan, x, x, -1), raw.cufftExecC2C(plan, x, x, 0), raw.cufftExecC2C(plan, 0, x, -1)] == [4, 4, 4]
    assert raw.cufftXtExec(plan, x, x, 0) == 4
    assert raw.cufftPlan2d(I, 0, 4, C2C) == 8


@scenario
def a_plan_cannot_be_destroyed_twice():
    refuses_a_second_end(lambda: do.cufftCreate(I), "cufftDestroy", 1)


@scenario
def each_way_to_ask_for_a_size_agrees_with_the_plan():
    """131 is a prime, so each of these needs a work area. All are the same transform, since their other sizes are 1."""
    packed = (0, 1, 0, 0, 1, 0)
    ways = {
        "1d": (131, C2C, 1),
        "2d": (1, 131, C2C),
        "3d": (1, 1, 131, C2C),
        "Many": (1, ints(131), *packed, C2C, 1),
        "Many64": (1, longs(131), *packed, C2C, 1),
    }
    for way, args in ways.items():
        x, y, plan = Array("C", 131), Array("C", 131), do.cufftCreate(I)
        do.cufftSetAutoAllocation(plan, 0)
        asked, size = do[f"cufftGetSize{way}"](plan, *args, P), do[f"cufftMakePlan{way}"](plan, *args, P)
        assert asked == size > 0 and (way == "Many64" or do[f"cufftEstimate{way}"](*args, P) == size), way
        do.cufftXtSetWorkArea(plan, u64s(scratch(size)))
        do.cufftExecC2C(plan, x, y, -1)
        assert is_spectrum(y.pull(), x.flat), way
    assert do.cufftXtGetSizeMany(do.cufftCreate(I), 1, longs(131), 0, 1, 0, 4, 0, 1, 0, 4, 1, P, 4) == size


@scenario
def a_property_is_kept_until_it_is_reset():
    plan = do.cufftCreate(I)
    do.cufftSetPlanPropertyInt64(plan, 1, 1)
    assert do.cufftGetPlanPropertyInt64(plan, 1, P) == 1
    do.cufftResetPlanProperty(plan, 1)
    assert do.cufftGetPlanPropertyInt64(plan, 1, P) == 0


@scenario
def a_plan_is_destroyed_after_a_fault():
    plan = do.cufftPlan1d(I, 16, C2C, 1)
    fault_soon()
    do.cufftDestroy(plan)
