"""Whether `audit` clears runs in which nothing was planted, and what it says of IREE's."""

import importlib.util
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.auditing import family_case, summary
from benchmarks.measuring import Figure
from benchmarks.models import FAMILIES
from xladiff.model import BackendSpec
from xladiff.runtime import Session
from xladiff.triage import audit_case


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    cases = [family_case(folder, name, type) for name in FAMILIES for type in ("f32", "bf16", "f16")]
    for name in [backend] + ["iree"] * bool(importlib.util.find_spec("iree")):
        spec = BackendSpec.parse(name)
        with Session(backends=[spec]) as session:
            audits = session.map(partial(audit_case, session, backend=spec), cases)
        failing = [each for each in audits if not each.verdict.passed]
        for each in failing:
            print(summary(each), file=sys.stderr)
        target = 0 if name == backend else None
        yield Figure(f"runs on {name} that are not cleared", len(failing), f"of {len(cases)}", at_most=target)
