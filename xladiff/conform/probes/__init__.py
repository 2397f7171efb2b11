"""The probes of each op. The table of traits says which ops there are, and which types they take."""

from xladiff.base.values.types import Element
from xladiff.conform.probe import Probe
from xladiff.conform.probes import (
    contractions,
    control,
    elementwise,
    indexing,
    movement,
    reductions,
    transforms,
)
from xladiff.conform.probes.building import GENERATORS, Maker
from xladiff.ops.traits import Role, Traits

__all__ = ["contractions", "control", "indexing", "movement", "probes_for", "reductions", "transforms"]

_BY_ROLE = {Role.ELEMENTWISE: elementwise.plain, Role.BROADCASTING: elementwise.broadcasting}


def probes_for(traits: Traits, element: Element) -> list[Probe]:
    """The plainest comes first. It is also tried with constants, which a compiler folds with other code."""
    generate = GENERATORS.get(traits.kind) or _BY_ROLE[traits.role]
    probes = list(generate(Maker(traits, element)))
    if len(probes[0].constants) < len(probes[0].operands):
        probes.append(probes[0].with_constants())
    return probes
