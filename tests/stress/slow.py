"""What takes too long for every run."""

from kit.cases import case

from .stress import stress


@case
def a_grid_past_hips_limit_is_split(folder):
    stress("huge_grid", timeout=900)
