"""Ops, blocks and graphs.

Every value is a tensor of static shape: tuples are their leaves, and tokens are left out. Nothing is
changed in place. An edit builds new ops and blocks, which may share values with the old ones.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from xladiff.values.types import Array, TensorType


@dataclass(frozen=True, eq=False, slots=True)
class Value:
    """An SSA value. Two values are the same only if they are one object."""

    type: TensorType


@dataclass(frozen=True, eq=False, slots=True)
class Op:
    name: str  # with its dialect, as in "stablehlo.add" or "func.call"
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    attributes: Mapping[str, str] = field(default_factory=dict)  # as MLIR prints them
    regions: tuple["Block", ...] = ()
    literal: Array | None = None  # the value of a constant, which is not among its attributes
    line: int | None = None  # in the user's file
    location: str | None = None  # in the source that the user's file was made from

    @property
    def kind(self) -> str:
        """The name without the StableHLO prefix."""
        return self.name.removeprefix("stablehlo.")

    @property
    def result(self) -> Value:
        (only,) = self.results
        return only


@dataclass(frozen=True, eq=False, slots=True)
class Block:
    """A function's body or an op's region. A region may use the values around it."""

    arguments: tuple[Value, ...]
    ops: tuple[Op, ...]
    returns: tuple[Value, ...]

    def walk(self) -> Iterator[Op]:
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()


@dataclass(frozen=True, eq=False, slots=True)
class Graph:
    main: Block
    functions: Mapping[str, Block] = field(default_factory=dict)  # the private ones, by name

    def walk(self) -> Iterator[Op]:
        for block in (self.main, *self.functions.values()):
            yield from block.walk()


def constant(literal: Array) -> Op:
    return Op("stablehlo.constant", (), (Value(TensorType.of(literal)),), literal=literal)
