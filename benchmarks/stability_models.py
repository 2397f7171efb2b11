"""Whether `audit` finds healthy models stable, and what share of its time that takes."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.auditing import family_case
from benchmarks.measuring import Figure, python
from benchmarks.models import FAMILIES, PRETRAINED
from xladiff.auditing import Runner
from xladiff.cases import read_case
from xladiff.checking import Generation, prepare
from xladiff.model import BackendSpec, Case
from xladiff.runtime import Session
from xladiff.triage import audit_case
from xladiff.triage.stability.analysis import analyse


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    spec = BackendSpec.parse(backend)
    families = [family_case(folder, name, type) for name in FAMILIES for type in ("f32", "bf16", "f16")]
    alarms = [case.name for case in families if _analysed(case, spec)[0]]
    yield Figure(
        "families with a finding", len(alarms), ", ".join([f"of {len(families)}", *alarms]), at_most=0
    )
    weights = [] if backend == "cpu" else ["--set", "random=1"]
    written = python("-m", "benchmarks.models", folder, *PRETRAINED, "--types", "f32", "bf16", *weights)
    for path in map(Path, written.printed.splitlines()):
        yield from _of_model(path.parent.name, read_case(path), spec)
    yield from _of_model("lstm-f32", family_case(folder, "lstm", "f32"), spec)


def _of_model(name: str, case: Case, spec: BackendSpec) -> Iterator[Figure]:
    found, seconds = _analysed(case, spec)
    yield Figure(f"{name}: findings", found, at_most=0)
    with Session(backends=[spec]) as session:
        rest = audit_case(session, case, spec).verdict.seconds - seconds
    yield Figure(
        f"{name}: time added to audit", seconds / rest, f"{seconds:.1f} s to {rest:.1f} s", at_most=0.5
    )


def _analysed(case: Case, spec: BackendSpec) -> tuple[int, float]:
    """How many ops are unstable, and the seconds that it takes to tell."""
    with Session(backends=[spec]) as session:
        prepared = prepare(session, case, spec, Generation(), with_lines=True)
        runner = Runner(session, spec)
        testcase = runner.testcase(prepared.program, prepared.inputs)
        started = time.monotonic()
        stability = runner.in_worker(analyse, testcase, None, False)
        seconds = time.monotonic() - started
    if stability.unknown:
        raise SystemExit(f"error: {case.name}: {stability.unknown}")
    for each in stability.unstable:
        print(f"{case.name}: {each.op.place}: {each.kind}: {each.op.evidence}", file=sys.stderr)
    return len(stability.unstable), seconds
