"""A builder that makes up the attributes and operands of its ops."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from xladiff.base.values.types import Array, TensorType
from xladiff.ir.dimensions import Shape
from xladiff.ir.graph import Block, Op, Value, constant
from xladiff.ops.builder import AttributeValues, Builder, make_op
from xladiff.ops.registry import definitions
from xladiff.ops.sampling import data
from xladiff.ops.sampling.rng import Rng
from xladiff.ops.sampling.style import Style

_MOST_ELEMENTS_TO_DRAW = 2_000_000


class Rejected(Exception):
    """What was drawn will not do, so the caller draws again."""


class Sampler(Builder, ABC):
    def __init__(self, rng: Rng, style: Style) -> None:
        super().__init__()
        self.rng, self.style = rng, style
        self.depth = 0  # of the loops, branches and calls around its ops
        self.arrays: dict[Value, Array] = {}
        self.producers: dict[Value, Op] = {}
        self.pool: list[Value] = []  # the data that later ops may take, oldest first
        self.indices: list[Value] = []  # scalars that later ops may index with

    @abstractmethod
    def array(self, value: Value) -> Array:
        """What the value holds."""

    @abstractmethod
    def fresh(self, type: TensorType) -> Value:
        """New data, for an operand that may hold anything."""

    def varied(self, type: TensorType) -> Array:
        return data.varied(self.rng, self.style, type)

    def unusual(self) -> bool:
        """Whether to make the next choice the way that few programs do."""
        return self.rng.chance(self.style.unusual)

    def size(self) -> int:
        return self.rng.choice(self.style.sizes)

    def axis(self, x: Value) -> int:
        return self.rng.between(0, len(x.type.shape) - 1)

    def drawable(self, type: TensorType) -> TensorType:
        """The type, if it is small enough to draw values for."""
        if type.size > _MOST_ELEMENTS_TO_DRAW:
            raise Rejected
        return type

    def emit_all(
        self,
        kind: str,
        operands: Sequence[Value],
        attributes: AttributeValues | None = None,
        regions: Iterable[Block] = (),
        types: Iterable[TensorType] | None = None,
    ) -> tuple[Value, ...]:
        op = make_op(kind, operands, attributes, regions, types)
        most = max([self.style.most_elements, *(value.type.size for value in operands)])
        if any(value.type.size > most for value in op.results):
            raise Rejected
        return self.add(op)

    def sample(self, kind: str, x: Value) -> Sequence[Value]:
        """Add an op of that kind, with `x` as its main operand."""
        sample = definitions()[kind].sample
        assert sample is not None
        made = sample(self, kind, x)
        return [made] if isinstance(made, Value) else list(made)

    def emit_sized(
        self,
        kind: str,
        operands: Sequence[Value],
        sizes: Mapping[str, Sequence[int] | Array],
        others: AttributeValues | None = None,
        type: TensorType | None = None,
    ) -> Value:
        """An op with `sizes` as attributes, or its dynamic form, with them or else its shape as operands."""
        static, attributes = definitions()[kind].static_form, {**(others or {}), **sizes}
        types = None if type is None else [type]
        if not static:
            return self.emit_all(kind, operands, attributes, types=types)[0]
        type = make_op(static, operands, attributes, types=types).result.type
        stated = [self.constant(np.array(each, np.int64)) for each in sizes.values() or [type.shape]]
        return self.emit_all(kind, [*operands, *stated], others, types=[type])[0]

    def argument(self, array: Array) -> Value:
        """A value that no op defines."""
        value = Value(TensorType.of(array))
        self.arrays[value] = array
        return value

    def constant(self, literal: Array) -> Value:
        self.ops.append(op := constant(literal))
        self.arrays[op.result] = literal
        return op.result

    def leaf(self, array: Array) -> Value:
        """A constant or an argument."""
        is_constant = self.rng.chance(self.style.constants) and array.size <= 1024
        return self.constant(array) if is_constant else self.argument(array)

    def between(self, type: TensorType, low: int, high: int) -> Value:
        """A leaf of whole numbers."""
        return self.leaf(data.drawn(self.rng, self.drawable(type), low, high))

    def splat(self, scalar: Array, shape: Shape) -> Value:
        if shape and self.rng.chance(0.3):
            return self.broadcast(self.leaf(scalar), shape, [])
        return self.constant(np.broadcast_to(scalar, shape))

    def filled(self, number: float, like: Value) -> Value:
        return self.splat(data.scalar(number, like.type.element), like.type.shape)

    def attempt(self, make: Callable[[], Value | Sequence[Value]]) -> list[Value]:
        """The values made. If there are none, it is as if nothing had been tried."""
        count, pool, indices = len(self.ops), list(self.pool), list(self.indices)
        try:
            made = make()
        except Rejected:
            del self.ops[count:]
            self.pool[:], self.indices[:] = pool, indices
            return []
        return [made] if isinstance(made, Value) else list(made)
