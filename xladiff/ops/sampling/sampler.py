"""A builder that draws random attributes and operands for its ops."""

import copy
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from xladiff.base import Array, TensorType
from xladiff.ir import Block, Op, Shape, Value, constant
from xladiff.ops.builder import AttributeValues, Builder, make_op
from xladiff.ops.registry import definitions
from xladiff.ops.sampling import data
from xladiff.ops.sampling.rng import Rng
from xladiff.ops.sampling.style import Style

_MOST_ELEMENTS_TO_DRAW = 2_000_000


class Rejected(Exception):
    """The random choices so far lead to no usable op, so the caller should draw again."""


class Sampler(Builder, ABC):
    """What an `OpDef.sample` function draws from, and adds its op to.

    `fuzz` has a subclass that grows whole programs, and `conform` one that makes a single op.
    """

    def __init__(self, rng: Rng, style: Style) -> None:
        super().__init__()
        self.rng, self.style = rng, style
        self.depth = 0  # the number of loops, branches and calls around its ops
        self.arrays: dict[Value, Array] = {}
        self.producers: dict[Value, Op] = {}
        self.functions: dict[str, Block] = {}
        self.pool: list[Value] = []  # the data that later ops may take, oldest first
        self.indices: list[Value] = []  # scalars that later ops may index with
        self.device_groups = np.zeros((1, 1), np.int64)  # a row for each group in which a collective runs

    @abstractmethod
    def array(self, value: Value) -> Array:
        """The contents of a value."""

    @abstractmethod
    def fresh(self, type: TensorType) -> Value:
        """New data, for an operand that may hold anything."""

    def grow(self) -> list[Value]:
        """Add any op to the body of a loop, a branch or a call, and return its results. It may add none."""
        return []

    def nested(self) -> Self:
        """A sampler for a region. It sees the values of this one, and collects ops of its own."""
        inner = copy.copy(self)
        inner.ops, inner.pool, inner.indices = [], list(self.pool), list(self.indices)
        inner.depth += 1
        return inner

    def function_name(self) -> str:
        """A name for a new function."""
        return next(f"f{number}" for number in itertools.count() if f"f{number}" not in self.functions)

    def varied(self, type: TensorType) -> Array:
        return data.varied(self.rng, self.style, type)

    def unusual(self) -> bool:
        """Whether the next choice should be one that few programs make."""
        return self.rng.chance(self.style.unusual)

    def size(self) -> int:
        return self.rng.choice(self.style.sizes)

    def axis(self, x: Value) -> int:
        return self.rng.between(0, len(x.type.shape) - 1)

    def drawable(self, type: TensorType) -> TensorType:
        """Return the type, or reject it if it is too large to draw values for."""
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
        """Add an op of that kind, with `x` as its main operand, and return its results."""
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
        """Add an op whose static form takes `sizes` as attributes.

        A dynamic form gets them as operands. If `sizes` is empty, it gets the shape of its result.
        """
        static, attributes = definitions()[kind].static_form, {**(others or {}), **sizes}
        types = None if type is None else [type]
        if not static:
            return self.emit_all(kind, operands, attributes, types=types)[0]
        type = make_op(static, operands, attributes, types=types).result.type
        stated = [self.constant(np.array(each, np.int64)) for each in sizes.values() or [type.shape]]
        return self.emit_all(kind, [*operands, *stated], others, types=[type])[0]

    def argument(self, array: Array) -> Value:
        """A new argument of the program, which holds the array."""
        value = Value(TensorType.of(array))
        self.arrays[value] = array
        return value

    def constant(self, literal: Array) -> Value:
        op = constant(literal)
        self.ops.append(op)
        self.arrays[op.result] = literal
        return op.result

    def leaf(self, array: Array) -> Value:
        """A constant or an argument that holds the array."""
        is_constant = self.rng.chance(self.style.constants) and array.size <= 1024
        return self.constant(array) if is_constant else self.argument(array)

    def between(self, type: TensorType, low: int, high: int) -> Value:
        """A constant or an argument of whole numbers from `low` to `high`."""
        return self.leaf(data.drawn(self.rng, self.drawable(type), low, high))

    def splat(self, scalar: Array, shape: Shape) -> Value:
        if shape and self.rng.chance(0.3):
            return self.broadcast(self.leaf(scalar), shape, [])
        return self.constant(np.broadcast_to(scalar, shape))

    def filled(self, number: float, like: Value) -> Value:
        return self.splat(data.scalar(number, like.type.element), like.type.shape)

    def attempt(self, make: Callable[[], Value | Sequence[Value]]) -> list[Value]:
        """Return the values that `make` gives. If it is rejected, undo its ops and return none."""
        count, pool, indices = len(self.ops), list(self.pool), list(self.indices)
        try:
            made = make()
        except Rejected:
            del self.ops[count:]
            self.pool[:], self.indices[:] = pool, indices
            return []
        return [made] if isinstance(made, Value) else list(made)
