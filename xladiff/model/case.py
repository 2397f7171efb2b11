"""A function with its inputs, and what is known of its answer."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from xladiff.base import EXACT, Array, BadInput, Tolerance, XladiffError, clip
from xladiff.model.backend import BackendSpec
from xladiff.model.program import Source

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_BOUND = re.compile(r"\s*(<=|>=|==|!=|<|>)\s*([0-9]{1,9}(?:\.[0-9]{1,9}){0,5})\s*")


@dataclass(frozen=True)
class ExpectedFailure:
    backend: BackendSpec
    bounds: tuple[tuple[str, str], ...]
    reason: str
    strict: bool = True

    @staticmethod
    def parse(key: str, reason: str, strict: bool = True) -> "ExpectedFailure":
        """Read a key such as `cpu` or `cpu>=0.10,<0.12`."""
        start = re.search(r"[<>]|[=!]=", key)
        split = start.start() if start else len(key)
        bounds = [_BOUND.fullmatch(bound) for bound in key[split:].split(",")] if start else []
        if None in bounds:
            raise BadInput(
                f"{clip(key)!r} has no valid range of versions", 'write it as in "cpu>=0.10,<0.12"'
            )
        pairs = tuple((bound[1], bound[2]) for bound in bounds if bound)
        return ExpectedFailure(BackendSpec.parse(key[:split].strip()), pairs, reason, strict)

    def covers(self, backend: BackendSpec, version: str) -> bool:
        """Whether the mark applies. Device, path and Python must match only where its key names them."""
        key = self.backend
        return (
            (key.name, set(key.options), key.eager) == (backend.name, set(backend.options), backend.eager)
            and key.unsharded == backend.unsharded
            and key.path in (None, backend.path)
            and key.index in (None, backend.index or 0)
            and key.python in (None, backend.python)
            and all(_COMPARISONS[sign](_release(version), _release(bound)) for sign, bound in self.bounds)
        )


def _release(version: str) -> tuple[int, ...]:
    digits = re.match(r"[0-9]+(\.[0-9]+)*", version)
    parts = [int(part) for part in digits[0].split(".")] if digits else []
    return (*parts, *[0] * (6 - len(parts)))


@dataclass(frozen=True)
class Case:
    name: str
    source: Source
    inputs: tuple[str | Array, ...] = ()  # spellings, or arrays
    expected: tuple[str | Array, ...] = ()
    folder: Path = Path()  # what the spellings are relative to
    tolerance: Tolerance = EXACT
    description: str = ""
    tags: tuple[str, ...] = ()
    xfails: tuple[ExpectedFailure, ...] = ()
    provenance: Mapping[str, Any] = field(default_factory=dict)
    path: Path | None = None  # the case folder or self-checking file, for a case that is stored
    ignore_tolerances: bool = False  # even those in a self-checking file
    input_names: tuple[str, ...] = ()  # pytree paths, in place of any that the module has
    output_names: tuple[str, ...] = ()
    is_snapshot: bool = False  # from an XLA snapshot; without a result, another backend gives the golden
    is_traced: bool = False  # from a Python function, in this process
    takes_all_arguments: bool = True  # False if jax has dropped some of the function's arguments
    # Arrays that a function closes over. jax passes them before `inputs`, and they are never generated.
    closed_over: tuple[Array, ...] = ()
    refusal: XladiffError | None = None  # why tracing gave no module; this error is then the verdict

    def without_values(self) -> "Case":
        """The case for a run on generated inputs, to which neither its golden nor its provenance applies."""
        return replace(self, inputs=(), expected=(), provenance={})


@dataclass(frozen=True)
class BrokenCase:
    """A case that cannot be read, or a call that a capture could not store."""

    name: str
    error: XladiffError
