"""The factory that builds the probes of one cell."""

from collections.abc import Sequence

from xladiff.base import Array, Element, TensorType, element_named
from xladiff.conform.probe import Probe, values_for
from xladiff.conform.values import ValueSource
from xladiff.ops import AttributeValues, OpDef, make_op

I32, F32 = element_named("i32"), element_named("f32")


class ProbeFactory(ValueSource):
    """The op and the type of one cell, and the values for its probes."""

    def __init__(self, definition: OpDef, element: Element) -> None:
        super().__init__(element, definition.kind)
        self.definition = definition

    def probe(
        self,
        label: str,
        operands: Sequence[Array],
        attributes: AttributeValues | None = None,
        result: TensorType | None = None,
    ) -> Probe:
        """`result` is needed only where the operands leave its type open."""
        types = None if result is None else [result]
        op = make_op(self.definition.kind, values_for(operands), attributes, types=types)
        return Probe(label, op, tuple(operands))
