"""An explanation as text and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict

from xladiff.model import HIGHEST_PRECISION
from xladiff.oracle import Cause
from xladiff.report import audits, documents, instability, op_lines, text
from xladiff.report.triage import partitioning
from xladiff.triage import Explanation


def as_result(explanation: Explanation) -> documents.Document:
    diagnosis, culprit = explanation.diagnosis, explanation.culprit
    names = explanation.output_names
    return documents.result(explanation.verdict) | {
        "rounding": str(explanation.verdict.rounding or "unknown"),
        "cause": diagnosis and str(diagnosis.cause),
        "evidence": diagnosis.evidence if diagnosis else (),
        "spec_allows": diagnosis and diagnosis.ruling.allowed,
        "golden_suspect": explanation.golden_suspect,
        "reference": explanation.reference and str(explanation.reference),
        "op": culprit and op_lines.as_op(culprit, names),
        "ops": [asdict(place) for place in culprit.places] if culprit else [],
        "first_nonfinite": instability.as_nonfinite(explanation.first_nonfinite, names),
        **instability.as_keys(explanation.stability, names),
        "partitioning": explanation.partitioning and partitioning.as_document(explanation.partitioning),
        "passes": explanation.passes,
        "workaround": explanation.workaround and str(explanation.workaround),
        "xla_flags": explanation.xla_flags,
        "cut_short": explanation.is_cut_short,
        "compiles": explanation.compiles,
    }


def describe(explanation: Explanation, module: str) -> Iterator[str]:
    yield text.headline(explanation.verdict)
    yield from text.details(explanation.verdict)
    yield from audits.headed(findings(explanation, module))


def findings(explanation: Explanation, module: str) -> Iterator[tuple[str, str]]:
    """Pairs of a heading and a line. The heading is empty where a line continues the one before."""
    diagnosis, names = explanation.diagnosis, explanation.output_names
    nonfinite = [
        *instability.unstable_lines(explanation.stability, module, names),
        *instability.nonfinite_lines(explanation.first_nonfinite, module, names),
    ]
    if diagnosis is None:
        yield from nonfinite
        return
    doubt = " (the golden or the reference may be what is wrong)" if explanation.golden_suspect else ""
    yield "cause", f"{diagnosis.cause}{doubt}"
    yield from (("" if index else "evidence", line) for index, line in enumerate(diagnosis.evidence))
    verdict = {True: "yes: ", False: "no: ", None: "it depends: "}[diagnosis.ruling.allowed]
    yield "allowed", verdict + diagnosis.ruling.sentence
    if explanation.culprit is not None and diagnosis.cause is not Cause.INSTABILITY:
        yield from op_lines.op_lines("op", explanation.culprit, module, names, with_cause=False)
    yield from nonfinite
    if explanation.partitioning is not None:
        yield from partitioning.findings(explanation.partitioning, module)
    if explanation.passes:
        yield "passes", ", ".join(explanation.passes)
    if explanation.workaround is not None:
        yield "workaround", f"-b {explanation.workaround} (run, and seen to pass)"
        if explanation.xla_flags:
            yield "", explanation.xla_flags
        if HIGHEST_PRECISION in explanation.workaround.options:
            yield "", 'in jax: with jax.default_matmul_precision("highest")'
    elif explanation.is_cut_short:
        yield "stopped", "the time ran out, and this is what was known by then; --seconds gives it longer"
    elif not explanation.golden_suspect and diagnosis.cause is not Cause.INSTABILITY:
        yield "workaround", "none found"
