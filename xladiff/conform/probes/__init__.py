"""The probes of each op, for each type that it takes."""

from collections.abc import Callable, Iterator

from xladiff.base.values.types import Element
from xladiff.conform.probe import Probe
from xladiff.conform.probes import control, elementwise
from xladiff.conform.probes.building import ProbeFactory
from xladiff.conform.probes.sampled import sampled
from xladiff.ops.definition import OpDef, Role

_BY_KIND: dict[str, Callable[[ProbeFactory], Iterator[Probe]]] = {**elementwise.PROBES, **control.PROBES}
_BY_ROLE = {Role.ELEMENTWISE: elementwise.plain, Role.BROADCASTING: elementwise.broadcasting}


def has_probes(definition: OpDef) -> bool:
    return bool(definition.sample or definition.elementwise_op or definition.kind in _BY_KIND)


def probes_for(definition: OpDef, element: Element) -> list[Probe]:
    """The plainest comes first. It is also tried with constants, which a compiler folds with other code."""
    generate = _BY_KIND.get(definition.kind) or _BY_ROLE.get(definition.role, sampled)
    probes = list(generate(ProbeFactory(definition, element)))
    if len(probes[0].constants) < len(probes[0].operands):
        probes.append(probes[0].with_constants())
    return probes
