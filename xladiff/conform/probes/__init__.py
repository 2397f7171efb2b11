"""The probes of each op, for each type that it takes. An op's own sampler says which forms it has."""

from xladiff.base import Element
from xladiff.conform.probe import Probe
from xladiff.conform.probes.conversions import CONVERSION_PROBES
from xladiff.conform.probes.elementwise import elementwise_probes
from xladiff.conform.probes.factory import ProbeFactory
from xladiff.conform.probes.selection import sampled_probes
from xladiff.ops import OpDef


def probes_for(definition: OpDef, element: Element) -> list[Probe]:
    """The probes of one cell. The plainest comes first, and again at the end with constant operands."""
    is_elementwise = definition.is_elementwise or definition.elementwise_op is not None
    generate = CONVERSION_PROBES.get(
        definition.kind, elementwise_probes if is_elementwise else sampled_probes
    )
    probes = list(generate(ProbeFactory(definition, element)))
    if len(probes[0].constants) < len(probes[0].operands):
        probes.append(probes[0].with_constants())
    return probes
