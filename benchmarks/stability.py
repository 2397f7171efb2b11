"""Whether `audit` names the line on which a program loses its digits, and clears the program's sound twin."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax

from benchmarks.auditing import summary
from benchmarks.measuring import Figure
from benchmarks.unstable import fresh, tuned
from benchmarks.unstable.twins import Twins
from xladiff.model import BackendSpec, Case, Source
from xladiff.runtime import Session
from xladiff.triage import Audit, audit_case


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    spec = BackendSpec.parse(backend)
    for label, module in (("tuned", tuned), ("fresh", fresh)):
        pairs = [each for each in vars(module).values() if isinstance(each, Twins)]
        with Session(backends=[spec]) as session:
            unstable, sound = (
                session.map(
                    partial(audit_case, session, backend=spec), [_case(folder, x, side) for x in pairs]
                )
                for side in ("unstable", "sound")
            )
        missed = [x.name for x, found in zip(pairs, unstable, strict=True) if _line(found) not in x.marked]
        alarms = [found.verdict.case for found in sound if found.stability.unstable]
        accused = [found for found in (*unstable, *sound) if not found.verdict.passed]
        for found in accused:
            print(summary(found), file=sys.stderr)
        detail = "; ".join([f"of {len(pairs)}", *(f"not {name}" for name in missed)])
        named = 1 - len(missed) / len(pairs)
        yield Figure(f"{label}: share whose first op is on the right line", named, detail, at_least=0.9)
        yield Figure(f"{label}: sound twins with a finding", len(alarms), ", ".join(alarms), at_most=0)
        yield Figure(f"{label}: programs on which the compiler is not cleared", len(accused), at_most=0)


def _case(folder: Path, twins: Twins, side: str) -> Case:
    function: Any = getattr(twins, side)
    path = folder / f"{twins.name}-{side}.mlir"
    with jax.enable_x64(twins.needs_x64):
        path.write_text(jax.jit(function, keep_unused=True).lower(*twins.inputs).as_text(debug_info=True))
    return Case(path.stem, Source.of_file(path), twins.inputs)


def _line(found: Audit) -> int | None:
    location = next((each.op.place.location for each in found.stability.unstable), None)
    return int(location.split(":")[-2]) if location else None
