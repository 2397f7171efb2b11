"""What the benchmarks of `audit` share."""

from pathlib import Path

import jax
import numpy as np

from benchmarks.models import FAMILIES
from benchmarks.models.model import TYPES
from xladiff.model import Case, Source
from xladiff.triage import Audit


def family_case(folder: Path, name: str, type: str, **sizes: int) -> Case:

    model, path = FAMILIES[name](TYPES[type], **sizes), folder / f"{name}-{type}.mlir"
    path.write_text(model.module())
    return Case(path.stem, Source.of_file(path), tuple(map(np.asarray, jax.tree.leaves(model.inputs))))


def summary(found: Audit) -> str:
    listed = (*found.findings.faults, *found.findings.unchecked)[:3] if found.findings else ()
    ops = (f"{each.place.name} at line {each.place.line}: {each.cause}, {each.evidence}" for each in listed)
    return "; ".join([f"{found.verdict.case} on {found.verdict.backend}: {found.verdict.message}", *ops])
