"""What the factories of probes share."""

from collections.abc import Sequence

from xladiff.base.values.types import Array, Element, TensorType, element_named
from xladiff.conform.probe import Probe, values_for
from xladiff.conform.samples import Samples
from xladiff.ir.graph import Block
from xladiff.ops.builder import AttributeValues, make_op
from xladiff.ops.definition import OpDef

BOOL, I32, F32 = map(element_named, ("i1", "i32", "f32"))
# Odd, and past twice the widest vector of bytes.
LONG = 131


class ProbeFactory(Samples):
    """Makes the probes of one cell."""

    def __init__(self, definition: OpDef, element: Element) -> None:
        super().__init__(element, definition.kind)
        self.definition = definition

    def probe(
        self,
        label: str,
        operands: Sequence[Array],
        attributes: AttributeValues | None = None,
        regions: Sequence[Block] = (),
        types: Sequence[TensorType] | None = None,
    ) -> Probe:
        op = make_op(self.definition.kind, values_for(operands), attributes, regions, types)
        return Probe(label, op, tuple(operands))
