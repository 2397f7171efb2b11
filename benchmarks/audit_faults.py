"""How often `audit` names the op that was planted and no other, and whether it clears healthy runs."""

import sys
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

from benchmarks.measuring import Figure
from benchmarks.models import FAMILIES
from benchmarks.models.model import TYPES
from benchmarks.planting import mark, plugin
from xladiff.execution.session import Session
from xladiff.model.backend import BackendSpec
from xladiff.model.case import Case
from xladiff.model.program import Source
from xladiff.triage.audit.case import Audit, audit

_SIZES: dict[str, dict[str, int]] = {
    "transformer": {"layers": 1},
    "convnet": {},
    "lstm": {"steps": 8},
    "training-step": {},
}


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    faults, outcomes = plugin().FAULTS, list[tuple[bool, bool]]()
    with Session() as session:
        for name in _SIZES:
            for type in ("f32", "bf16"):
                healthy = _case(folder, name, type)
                for fault in faults:
                    outcomes += _try(session, healthy, folder / "planted.mlir", fault, backend)
    detail = f"{len(outcomes)} runs of {len(faults)} kinds"
    yield Figure("planted op named, and no other, in %", 100 * np.mean(outcomes, 0)[0], detail, at_least=95)
    yield Figure("with the right cause, in %", 100 * np.mean(outcomes, 0)[1])


def measure_healthy(folder: Path, backend: str) -> Iterator[Figure]:
    with Session() as session:
        cases = (_case(folder, name, type) for name in FAMILIES for type in ("f32", "bf16", "f16"))
        audits = [audit(session, case, BackendSpec.parse(backend)) for case in cases]
    for each in (each for each in audits if not each.verdict.passed):
        print(_summary(each), file=sys.stderr)
    failing = sum(not each.verdict.passed for each in audits)
    yield Figure("healthy runs that are not cleared", failing, f"of {len(audits)}", at_most=0)


def _case(folder: Path, name: str, type: str) -> Case:
    model, path = FAMILIES[name](TYPES[type], **_SIZES.get(name, {})), folder / f"{name}-{type}.mlir"
    path.write_text(model.module())
    return Case(path.stem, Source.of_file(path), tuple(map(np.asarray, jax.tree.leaves(model.inputs))))


def _try(session: Session, healthy: Case, path: Path, fault: str, backend: str) -> list[tuple[bool, bool]]:
    """Nothing if the model has no op for the fault."""
    line = mark(Path(healthy.source.label), path, fault)
    if line is None:
        return []
    case = Case(f"{healthy.name} {fault}", Source.of_file(path), healthy.inputs)
    found = audit(session, case, BackendSpec.parse(f"planted+fault={fault}+on={backend}"))
    faults = found.findings.faults if found.findings else ()
    is_named = {each.place.line for each in faults} == {line}
    has_cause = is_named and {each.cause for each in faults} == {plugin().FAULTS[fault][1]}
    if not has_cause:
        print(f"{_summary(found)}; planted at line {line}", file=sys.stderr)
    return [(is_named, has_cause)]


def _summary(found: Audit) -> str:
    listed = (*found.findings.faults, *found.findings.unchecked)[:3] if found.findings else ()
    ops = "; ".join(
        f"{each.place.name} at line {each.place.line}: {each.cause}, {each.evidence}" for each in listed
    )
    return f"{found.verdict.case}: {found.verdict.message}; {ops}"
