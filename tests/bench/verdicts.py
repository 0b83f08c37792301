"""The verdict on a benchmark's figures."""

import sys


class Verdicts:
    """Prints figures beside their targets, and remembers whether one was missed."""

    def __init__(self) -> None:
        self.missed = 0

    def judge(self, what: str, figure: float, limit: float, detail: str = "") -> None:
        is_met = figure <= limit
        self.missed += not is_met
        print(f"{'met   ' if is_met else 'MISSED'} {what:58} {figure:6.2f} (at most {limit:.2f})  {detail}".rstrip(), flush=True)

    def exit(self) -> None:
        sys.exit(1 if self.missed else 0)
