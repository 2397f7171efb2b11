"""The reference on what jax emits: can it evaluate each function and its gradient, and does XLA pass?"""

import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax

from benchmarks.functions import Call, calls
from benchmarks.measuring import Figure
from benchmarks.models.model import TYPES
from xladiff.base import Array, XladiffError
from xladiff.checking import Effort, assess
from xladiff.checking.rounding.by_envelope import WORKER
from xladiff.model import BackendSpec, Source
from xladiff.runtime import Session, float_model

Lowered = tuple[str, str, list[Array]]


def measure(folder: Path, backend: str, types: tuple[str, ...] = ("f32",)) -> Iterator[Figure]:
    jax.config.update("jax_platforms", "cpu")
    spec = BackendSpec.parse(backend)
    for type in types:
        counts = Counter[str]()
        with Session(backends=[spec]) as session:
            programs = lowered(calls(), TYPES[type], backend)
            for name, word, note in session.each(partial(outcome, session, spec), programs):
                counts[word] += 1
                if word != "within":
                    print(f"{name}, {type}: {word}: {note}", file=sys.stderr, flush=True)
        detail = f"of {counts.total() - counts['not run']}"
        yield Figure(
            f"{type}: programs that the reference lacks an op of", counts["lacking"], detail, at_most=0
        )
        for word in ("within", "unknown", "beyond"):
            yield Figure(f"{type}: {word}", counts[word])


def lowered(chosen: Iterable[Call], dtype: Any, platform: str) -> Iterator[Lowered]:
    """Each call and its gradient, as far as jax has them for this type and platform."""
    for call in (each for plain in chosen for each in (plain, plain.gradient())):
        arguments = call.arguments(dtype)
        with jax.enable_x64(dtype == TYPES["f64"]), warnings.catch_warnings(action="ignore"):
            try:
                traced = jax.jit(call.function, keep_unused=True).trace(*arguments)
                text = traced.lower(lowering_platforms=(platform,)).as_text()
            except (NotImplementedError, TypeError, ValueError, AttributeError, KeyError):
                continue
        if jax.tree.leaves(traced.out_info):
            yield call.name, text, arguments


def outcome(session: Session, backend: BackendSpec, program: Lowered) -> tuple[str, str, str]:
    name, text, inputs = program
    try:
        loaded = session.load(Source.of_text(text), backend)
        outputs = session.run(loaded, backend, inputs).outputs
    except XladiffError as error:
        return name, "not run", error.message
    try:
        session.run(loaded, WORKER, inputs)
    except XladiffError as error:
        return name, "lacking", error.message
    (found,) = assess(
        session, loaded, inputs, [(outputs, float_model(session, backend, loaded))], Effort.FULL
    )
    return (
        name,
        found.rounding.value,
        f"output {found.output} at {found.ratio:.3g} of its limit. {found.reason}",
    )
