"""What the generators of probes share."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from xladiff.base.values.types import Array, Element, TensorType, element_named
from xladiff.conform.probe import Probe, values_for
from xladiff.conform.samples import Samples, Shape, has_zero
from xladiff.ir.attributes import direction, i64, i64_array
from xladiff.ir.graph import Block, Op, Value
from xladiff.ir.literals import format_dense
from xladiff.ops.traits import Traits

BOOL, I32, F32 = map(element_named, ("i1", "i32", "f32"))
# Odd, and past twice the widest vector of bytes.
LONG = 131

Attribute = bool | int | str | list[int] | Array


class Maker(Samples):
    """Makes the probes of one cell."""

    def __init__(self, traits: Traits, element: Element) -> None:
        super().__init__(element, traits.kind)
        self.traits = traits

    def probe(
        self,
        label: str,
        operands: Sequence[Array],
        *results: Shape | TensorType,
        regions: Sequence[Block] = (),
        constants: Iterable[int] = (),
        **attributes: Attribute,
    ) -> Probe:
        """A result that is given as a shape has the cell's type."""
        types = [each if isinstance(each, TensorType) else TensorType(each, self.element) for each in results]
        printed = {name: _printed(value) for name, value in attributes.items()}
        op = Op(self.traits.name, values_for(operands), tuple(map(Value, types)), printed, tuple(regions))
        return Probe(label, op, tuple(operands), frozenset(constants))

    def region(self, kind: str, result: Element | None = None, **attributes: str) -> Block:
        """One op on two scalars."""
        arguments = self.scalars(2)
        op = apply(kind, arguments, result, **attributes)
        return Block(arguments, (op,), op.results)

    def comparator(self, order: str) -> Block:
        return self.region("compare", BOOL, comparison_direction=direction(order))

    def scalars(self, count: int) -> tuple[Value, ...]:
        return tuple(Value(TensorType((), self.element)) for _ in range(count))

    def summing(self) -> tuple[Block, Array]:
        """A sum with its identity. For booleans that is `or`, and for a type with no zero the maximum."""
        kind = "or" if self.element is BOOL else "add" if has_zero(self.element) else "maximum"
        return self.region(kind), self.given(0)

    def lowest(self) -> Array:
        if self.element.kind != "float":
            return self.given(self.element.limits[0])
        infinity = self.given(-np.inf)
        return infinity if float(infinity) == -np.inf else self.given(float(self.element.finfo.min))


Generator = Callable[[Maker], Iterator[Probe]]
GENERATORS: dict[str, Generator] = {}


def generates(kinds: str) -> Callable[[Generator], Generator]:
    def register(generator: Generator) -> Generator:
        GENERATORS.update(dict.fromkeys(kinds.split(), generator))
        return generator

    return register


def apply(kind: str, operands: Sequence[Value], result: Element | None = None, **attributes: str) -> Op:
    """An op whose result is like its last operand."""
    last = operands[-1].type
    made = Value(TensorType(last.shape, result or last.element))
    return Op(f"stablehlo.{kind}", tuple(operands), (made,), attributes)


def sizes(values: object) -> Array:
    return np.array(values, np.int64)


def indices(values: object) -> Array:
    return np.array(values, np.int32)


def structure(name: str, **fields: int | list[int]) -> str:
    """Such as `#stablehlo.gather<offset_dims = [1], index_vector_dim = 1>`."""
    return f"#{name}<{', '.join(f'{key} = {value}' for key, value in fields.items())}>"


def _printed(value: Attribute) -> str:
    if isinstance(value, np.ndarray):
        return format_dense(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return i64(value)
    return value if isinstance(value, str) else i64_array(value)
