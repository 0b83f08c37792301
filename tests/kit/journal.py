"""The records that a long suite writes as it goes, so that an interrupted run can go on."""

import hashlib
import json
from pathlib import Path
from typing import Any

from .programs import ZLUDA


def build_id() -> str:
    digest, dist = hashlib.sha256(), ZLUDA.parents[1]
    for file in [ZLUDA, *sorted(dist.glob("lib/**/*.so.*"))]:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def read(journal: Path, key: str, start: int = 0) -> dict[str, dict[str, Any]]:
    """The last record for each value of `key`, among the whole lines from the byte `start` on."""
    lines = journal.read_bytes()[start:].split(b"\n")[:-1] if journal.exists() else []
    return {record[key]: record for record in map(json.loads, lines)}
