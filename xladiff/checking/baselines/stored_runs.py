"""What `sweep`, `conform` and `bench` share in comparing their results with stored ones."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xladiff.base import BadInput, InternalError, read_json
from xladiff.model import Status, Verdict

# The absolute path of a case, its backend, and its shape parameters as JSON.
ResultKey = tuple[str, str, str]


@contextmanager
def stored_run(path: Path, what: str, command: str) -> Iterator[dict[str, Any]]:
    """Open the JSON that `command` saved. A key or value that the caller cannot read becomes `BadInput`."""
    document = read_json(path)
    try:
        yield document
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise BadInput(f"{path} is not {what}", f"save one with xladiff {command}") from None


def key_of_result(result: dict[str, Any]) -> ResultKey:
    return _key(result["case"], result["backend"], result.get("shape_params"))


def key_of_verdict(verdict: Verdict) -> ResultKey:
    return _key(verdict.case, verdict.backend, verdict.shape_params)


def _key(case: str, backend: str, shapes: object) -> ResultKey:
    return os.path.abspath(case), str(backend), json.dumps(shapes or None, sort_keys=True)


def is_status_worse(earlier: Status, now: Status, fails: bool, message: str) -> bool:
    """`fails` says whether the new result would fail a run that has no baseline."""
    # An absent backend or an internal error always counts as worse, even if the baseline has it too.
    if now is Status.UNAVAILABLE or message.startswith(InternalError.PREFIX):
        return True
    if now is Status.UNSUPPORTED and (earlier.passed or earlier.wrong_bits):
        return True
    if now is Status.WITHIN_TOLERANCE and earlier is Status.EXACT:
        return True
    return fails and earlier is not now
