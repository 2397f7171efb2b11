"""An explanation as text and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict

from xladiff.model.backend import HIGHEST_PRECISION
from xladiff.report import documents, text
from xladiff.triage.culprit import Culprit, Place
from xladiff.triage.explain import Explanation

_MOST_PLACES = 10


def as_result(explanation: Explanation) -> documents.Document:
    diagnosis, culprit = explanation.diagnosis, explanation.culprit
    return documents.result(explanation.verdict) | {
        "cause": diagnosis and str(diagnosis.cause),
        "evidence": diagnosis.evidence if diagnosis else (),
        "spec_allows": diagnosis and diagnosis.ruling.allowed,
        "golden_suspect": explanation.golden_suspect,
        "reference": explanation.reference and str(explanation.reference),
        "op": culprit and _op(culprit),
        "ops": [asdict(place) for place in culprit.places] if culprit else [],
        "passes": explanation.passes,
        "workaround": explanation.workaround and str(explanation.workaround),
        "xla_flags": explanation.xla_flags,
        "compiles": explanation.compiles,
    }


def _op(culprit: Culprit) -> documents.Document:
    return asdict(culprit.place) | {
        "operands": culprit.operands,
        "element": culprit.element and asdict(culprit.element),
    }


def describe(explanation: Explanation, module: str) -> Iterator[str]:
    yield text.headline(explanation.verdict)
    yield from text.details(explanation.verdict)
    yield from (
        f"{heading + ':' if heading else '':12}{line}" for heading, line in findings(explanation, module)
    )


def findings(explanation: Explanation, module: str) -> Iterator[tuple[str, str]]:
    """Lines, each with its heading if it starts a new one."""
    diagnosis = explanation.diagnosis
    if diagnosis is None:
        return
    yield (
        "cause",
        str(diagnosis.cause)
        + " (the golden or the reference may be what is wrong)" * explanation.golden_suspect,
    )
    yield from (("evidence" * (index == 0), line) for index, line in enumerate(diagnosis.evidence))
    verdict = {True: "yes: ", False: "no: ", None: "it depends: "}[diagnosis.ruling.allowed]
    yield "allowed", verdict + diagnosis.ruling.sentence
    if explanation.culprit is not None:
        yield from _culprit(explanation.culprit, module)
    if explanation.passes:
        yield "passes", ", ".join(explanation.passes)
    if explanation.workaround is not None:
        yield "workaround", f"-b {explanation.workaround} (run, and seen to pass)"
        yield from (("", line) for line in _elsewhere(explanation))
    elif not explanation.golden_suspect:
        yield "workaround", "none found"


def _elsewhere(explanation: Explanation) -> Iterator[str]:
    if explanation.xla_flags:
        yield explanation.xla_flags
    if explanation.workaround and HIGHEST_PRECISION in explanation.workaround.options:
        yield 'in jax: with jax.default_matmul_precision("highest")'


def _culprit(culprit: Culprit, module: str) -> Iterator[tuple[str, str]]:
    yield "op", _place(culprit.place, module)
    if culprit.operands:
        yield "", f"operands: {', '.join(culprit.operands)}"
    if (at := culprit.element) is not None:
        actual, expected = f"{at.actual} ({at.actual_bits})", f"{at.expected} ({at.expected_bits})"
        yield "", f"at {list(at.index)} it gives {actual} for {expected}"
    if culprit.together:
        yield "together", f"it takes {len(culprit.together)} ops, and goes away without any one of them"
        yield from (("", _place(place, module)) for place in culprit.together[:_MOST_PLACES])


def _place(place: Place, module: str) -> str:
    line = f" at {module}:{place.line}" if place.line else ""
    return f"{place.name}{line}" + (f", from {place.location}" if place.location else "")
