"""Suites of plain functions. A case is a function marked `@case`, which fails by raising. It gets an empty folder."""

from __future__ import annotations

import functools
import tempfile
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

CASES: dict[str, Callable[[Path], object]] = {}


def case(function: Any = None, *, each: Mapping[Any, object] | None = None) -> Any:
    """With `each`, a dictionary from names to arguments, there is one case for each entry."""
    if function is None:
        return functools.partial(case, each=each)
    name = f"{function.__module__.rpartition('.')[2]}/{function.__name__}"
    if each is None:
        CASES[name] = function
    for label, argument in (each or {}).items():
        CASES[f"{name}/{label}"] = functools.partial(with_argument, function, argument)
    return function


def with_argument(function: Callable[[Path, object], object], argument: object, folder: Path) -> object:
    return function(folder, argument)


def equal(got: object, want: object) -> None:
    assert got == want, f"got {got!r}, want {want!r}"


def one_line(text: str, *words: object) -> str:
    """The one line of `text` that holds all the words."""
    lines = [line for line in text.splitlines() if all(str(word) in line for word in words)]
    assert len(lines) == 1, f"{len(lines)} lines hold {words} in:\n{text}"
    return lines[0]


def line_of(text: str, marker: str) -> int:
    """The number of the first line that holds the marker."""
    return next(number for number, line in enumerate(text.splitlines(), 1) if marker in line)


def attempt(name: str) -> str | None:
    """Runs a case, and says where and why it failed."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            CASES[name](Path(folder))
            return None
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = next((frame for frame in frames if Path(frame.filename).parent != Path(__file__).parent), frames[-1])
            return f"{Path(place.filename).name}:{place.lineno}: {type(error).__name__} {error}"
