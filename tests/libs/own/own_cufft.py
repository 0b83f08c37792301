"""cuFFT beyond the recorded scenarios. Each checks itself."""

import cmath
import math

from libkit import Array

from kit.cuda import I, P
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
