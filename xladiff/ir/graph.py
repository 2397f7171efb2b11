"""Ops, blocks and graphs.

Every value is a tensor of static shape: tuples are their leaves, and tokens are left out. Nothing is
changed in place. An edit builds new ops and blocks, which may share values with the old ones.
"""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from xladiff.base import Array, TensorType
from xladiff.ir.meshes import Mesh

Attributes = Mapping[str, str]  # as MLIR prints them

# Attributes of a module.
PARTITIONS = "mhlo.num_partitions"
REPLICAS = "mhlo.num_replicas"
# Attributes of main's arguments and results, which say where their buffers lie.
ALIAS = "tf.aliasing_output"
DONOR = "jax.buffer_donor"
LAYOUT = "mhlo.layout_mode"
# Attributes of a module that list main's arguments or results by position.
_BY_POSITION = re.compile(r"mhlo\.(xla_entry_computation|input_output_alias|spmd_|cross_program)")


class _Derived(dict[object, Any]):
    """The cache of `computed_once`. It is not pickled, so other processes fill it anew."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Derived, ()


@dataclass(frozen=True, eq=False, slots=True)
class Value:
    """An SSA value. Two values are the same only if they are one object."""

    type: TensorType


@dataclass(frozen=True, eq=False, slots=True)
class Op:
    name: str  # with its dialect, as in "stablehlo.add" or "func.call"
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    attributes: Attributes = field(default_factory=dict)
    regions: tuple["Block", ...] = ()
    literal: Array | None = None  # the value of a constant, which is not among its attributes
    line: int | None = None  # in the user's file
    location: str | None = None  # in the source that the user's file was made from
    scope: str | None = None  # its `jax.named_scope`, as in "layer3/attention"
    kind: str = field(init=False, repr=False)  # the name without the StableHLO prefix
    _derived: _Derived = field(default_factory=_Derived, init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", self.name.removeprefix("stablehlo."))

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
    _derived: _Derived = field(default_factory=_Derived, init=False, repr=False)

    def walk(self) -> Iterator[Op]:
        """Every op, each before those in its regions."""
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()


Node = TypeVar("Node", Op, Block)
Result = TypeVar("Result")


def computed_once(function: Callable[[Node], Result]) -> Callable[[Node], Result]:
    """Cache the function's result on the op or block, so that a loop does not recompute it on each trip."""

    @functools.wraps(function)
    def look_up(node: Node) -> Result:
        if function not in node._derived:
            node._derived[function] = function(node)
        result: Result = node._derived[function]
        return result

    return look_up


@dataclass(frozen=True, eq=False, slots=True)
class Signature:
    """The attributes of a function, and of its arguments and results: shardings, donation, layouts, names."""

    arguments: tuple[Value, ...]
    returns: tuple[Value, ...]
    argument_attributes: tuple[Attributes, ...]
    result_attributes: tuple[Attributes, ...]
    attributes: Attributes = field(default_factory=dict)

    @staticmethod
    def plain(block: Block) -> "Signature":
        """The signature of a function without attributes."""
        return Signature(
            block.arguments, block.returns, ({},) * len(block.arguments), ({},) * len(block.returns)
        )

    def adapted_to(self, block: Block) -> "Signature":
        """The signature of an edited function. Attributes move with their values; new values have none."""
        if (block.arguments, block.returns) == (self.arguments, self.returns):
            return self
        arguments, results = _origins(self.arguments, block.arguments), _origins(self.returns, block.returns)
        moved = {old: new for new, old in enumerate(results) if old is not None}
        argument_attributes = tuple(
            {} if old is None else _realiased(self.argument_attributes[old], value, moved, block.returns)
            for old, value in zip(arguments, block.arguments, strict=True)
        )
        result_attributes = tuple({} if old is None else self.result_attributes[old] for old in results)
        return Signature(
            block.arguments, block.returns, argument_attributes, result_attributes, self.attributes
        )


def _origins(old: Sequence[Value], new: Sequence[Value]) -> list[int | None]:
    """The old position of each new value, or None. A substitute of the same type inherits the position."""
    places, kept = {value: index for index, value in reversed(list(enumerate(old)))}, set(new)

    def origin(index: int, value: Value) -> int | None:
        before = old[index] if index < len(old) else None
        if before is None or before.type != value.type:
            return places.get(value)
        is_substitute = len(old) == len(new) and before not in kept and value not in places
        return index if before is value or is_substitute else places.get(value)

    return [origin(index, value) for index, value in enumerate(new)]


def _realiased(
    given: Attributes, argument: Value, moved: Mapping[int, int], returns: Sequence[Value]
) -> Attributes:
    """An argument's attributes, aliased to its result's new position, or donated if that is gone."""
    if ALIAS not in given:
        return given
    others = {name: text for name, text in given.items() if name != ALIAS}
    index = moved.get(int(given[ALIAS].partition(":")[0]))
    fits = index is not None and returns[index].type == argument.type
    return others | ({ALIAS: f"{index} : i32"} if fits else {DONOR: "true"})


@dataclass(frozen=True, eq=False, slots=True)
class Graph:
    """A module. Edit it with `replace(graph, main=...)`, which carries attributes and signatures over."""

    main: Block
    functions: Mapping[str, Block] = field(default_factory=dict)  # the private ones, by name
    attributes: Attributes = field(default_factory=dict)  # of the module
    meshes: Mapping[str, Mesh] = field(default_factory=dict)
    signatures: Mapping[str, Signature] = field(default_factory=dict)  # of functions with attributes, by name

    def __post_init__(self) -> None:
        if not self.signatures:
            return
        blocks = {**self.functions, "main": self.main}
        before = self.signatures.get("main")
        if before and _types(before) != _types(self.main):
            kept = {name: text for name, text in self.attributes.items() if not _BY_POSITION.match(name)}
            object.__setattr__(self, "attributes", kept)
        followed = {
            name: old.adapted_to(blocks[name]) for name, old in self.signatures.items() if name in blocks
        }
        object.__setattr__(self, "signatures", followed)

    def __reduce__(self) -> tuple[Callable[..., "Graph"], tuple[object, ...]]:
        """Inner regions go first, since pickle recurses in C, whose depth Python 3.12 limits tightly."""
        regions = [region for op in self.walk() for region in op.regions]
        return _unpickled, (regions[::-1], *(getattr(self, part.name) for part in fields(self)))

    @property
    def signature(self) -> Signature:
        return self.signatures.get("main") or Signature.plain(self.main)

    def with_signature(
        self, arguments: Sequence[Attributes] | None = None, results: Sequence[Attributes] | None = None
    ) -> "Graph":
        """The graph with other attributes on main's arguments, or on its results."""
        old = self.signature
        new = replace(
            old,
            argument_attributes=old.argument_attributes if arguments is None else tuple(arguments),
            result_attributes=old.result_attributes if results is None else tuple(results),
        )
        return replace(self, signatures={**self.signatures, "main": new})

    @property
    def partitions(self) -> int:
        return int(self.attributes.get(PARTITIONS, "1").partition(":")[0])

    @property
    def replicas(self) -> int:
        """The number of replicas. Main's types are those of one replica."""
        return int(self.attributes.get(REPLICAS, "1").partition(":")[0])

    @property
    def replica_axis(self) -> tuple[int, ...]:
        """The extra leading axis of inputs and outputs if there are replicas. Main's types do not have it."""
        return (self.replicas,) if self.replicas > 1 else ()

    @property
    def devices(self) -> int:
        return self.partitions * self.replicas

    def walk(self) -> Iterator[Op]:
        for block in (self.main, *self.functions.values()):
            yield from block.walk()


def _unpickled(_regions: object, *parts: Any) -> Graph:
    return Graph(*parts)


def _types(function: Block | Signature) -> tuple[list[TensorType], list[TensorType]]:
    return [value.type for value in function.arguments], [value.type for value in function.returns]


def constant(literal: Array) -> Op:
    """A `stablehlo.constant` op with this value."""
    return Op("stablehlo.constant", (), (Value(TensorType.of(literal)),), literal=literal)
