"""Which planted bugs `--allow rounding` sees, beside two rules with a fixed tolerance."""

import bisect
import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from benchmarks.measuring import Figure
from benchmarks.models.model import GRADED_BUGS, Bug, Model, Tree
from xladiff.backends import parse_arithmetic
from xladiff.base import Array, Rounding
from xladiff.model import Source
from xladiff.oracle import Envelope
from xladiff.runtime import Session

OURS = "rounding"
_SIZES = [digit * 10.0**power for power in range(-7, 1) for digit in (1, 3)]

Passes = Callable[[Sequence[Array]], bool]


def sensitivity(model: Model, label: str, platform: str, seen: Counter[str]) -> Iterator[Figure]:
    """`seen` counts the bugs without a size, under "all" and under each rule that fails them."""
    healthy = _arrays(model.jitted())
    rules = _rules(model, healthy, platform)
    # A rule that fails a healthy run has not seen a bug when it fails another.
    honest = [_arrays(model.eager()), healthy]
    rules = {name: passes for name, passes in rules.items() if all(map(passes, honest))}
    for kind in GRADED_BUGS:
        run = _graded(model, kind)
        least = {name: _smallest_seen(run, passes) for name, passes in rules.items()}
        others = (
            f"{name}: {least[name]:g}" if name in least else f"{name} fails a healthy run"
            for name in ("1e-3", "PyTorch")
        )
        yield Figure(f"{label}: smallest {kind} seen", least.get(OURS, math.nan), ", ".join(others))
    for kind in (kind for kind in model.bugs if kind not in GRADED_BUGS):
        outputs = _arrays(model.jitted(Bug(kind)))
        seen.update(["all", *(name for name, passes in rules.items() if not passes(outputs))])


def seen_figure(label: str, seen: Counter[str], must_see_all: bool) -> Figure:
    detail = f"of {seen['all']}; 1e-3: {seen['1e-3']}, PyTorch: {seen['PyTorch']}"
    return Figure(f"{label}: other bugs seen", seen[OURS], detail, seen["all"] if must_see_all else None)


def _rules(model: Model, healthy: Sequence[Array], platform: str) -> dict[str, Passes]:
    with Session() as session:
        graph = session.reader().as_graph(session.load(Source.of_text(model.module())))
    envelope, precise = Envelope(graph, _arrays(model.inputs)), _arrays(model.in_float64())
    eager_errors = list(map(_rms_error, _arrays(model.eager()), precise))
    factor = 2 if all(x.itemsize >= 4 for x in _arrays(model.inputs)) else 3

    def is_close(a: Array, b: Array) -> bool:
        return np.allclose(a.astype(np.float64), b.astype(np.float64), rtol=1e-3, atol=1e-3)

    return {
        OURS: lambda outputs: envelope.judge(outputs, parse_arithmetic(platform)).rounding is Rounding.WITHIN,
        "1e-3": lambda outputs: all(map(is_close, outputs, healthy)),
        "PyTorch": lambda outputs: all(
            _rms_error(*pair) <= factor * error
            for *pair, error in zip(outputs, precise, eager_errors, strict=True)
        ),
    }


def _graded(model: Model, kind: str) -> Callable[[float], list[Array]]:
    jitted = jax.jit(lambda inputs, size: model.apply(inputs, Bug(kind, size)))
    return functools.cache(lambda size: _arrays(jitted(model.inputs, np.float32(size))))


def _smallest_seen(run: Callable[[float], list[Array]], passes: Passes) -> float:
    at = bisect.bisect_left(_SIZES, True, key=lambda size: not passes(run(size)))
    return _SIZES[at] if at < len(_SIZES) else math.inf


def _rms_error(found: Array, precise: Array) -> Any:
    return np.sqrt(np.mean(np.square(found.astype(np.float64) - precise)))


def _arrays(tree: Tree) -> list[Array]:
    return list(map(np.asarray, jax.tree.leaves(tree)))
