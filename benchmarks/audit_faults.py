"""How often `audit` names the op that was planted and no other."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.auditing import family_case, summary
from benchmarks.measuring import Figure
from benchmarks.planting import mark, plugin
from xladiff.model import BackendSpec, Case, Source
from xladiff.runtime import Session
from xladiff.triage import audit_case

SIZES: dict[str, dict[str, int]] = {
    "transformer": {"layers": 1},
    "convnet": {},
    "lstm": {"steps": 8},
    "training-step": {},
}


def measure(folder: Path, backend: str, seed: int = 0) -> Iterator[Figure]:
    faults = plugin().FAULTS
    healthy = [family_case(folder, name, type, **SIZES[name]) for name in SIZES for type in ("f32", "bf16")]
    planted = []
    for case, fault in ((case, fault) for case in healthy for fault in faults):
        path = folder / f"{case.name}-{fault}.mlir"
        if (line := mark(Path(case.source.label), path, fault, seed)) is not None:
            planted.append((Case(path.stem, Source.of_file(path), case.inputs), fault, line))
    with Session(backends=[BackendSpec.parse(backend)]) as session:
        outcomes = session.map(lambda each: outcome(session, backend, *each), planted)
    named, with_cause = 100 * np.mean(outcomes, 0)
    detail = f"{len(outcomes)} runs of {len(faults)} kinds"
    yield Figure("planted op named, and no other, in %", named, detail, at_least=95)
    yield Figure("with the right cause, in %", with_cause)


def outcome(session: Session, backend: str, case: Case, fault: str, line: int) -> tuple[bool, bool]:
    found = audit_case(session, case, BackendSpec.parse(f"planted+fault={fault}+on={backend}"))
    faults = found.findings.faults if found.findings else ()
    is_named = {each.place.line for each in faults} == {line}
    has_cause = is_named and {each.cause for each in faults} == {plugin().FAULTS[fault][1]}
    if not has_cause:
        print(f"{summary(found)}; planted at line {line}", file=sys.stderr)
    return is_named, has_cause
