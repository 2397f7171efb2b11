"""`OpDef`: all that xladiff knows of one op."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

from xladiff.base.values.types import Array, Element, Kind, TensorType
from xladiff.ir.graph import Block, Op
from xladiff.ops.freedoms import Mask
from xladiff.ops.step import Rule, Step

# The kinds of element that an op takes.
FLOAT: tuple[Kind, ...] = ("float",)
INTEGER: tuple[Kind, ...] = ("int", "uint")
INEXACT: tuple[Kind, ...] = ("float", "complex")
SIGNED: tuple[Kind, ...] = ("int", *INEXACT)
BITS: tuple[Kind, ...] = ("bool", *INTEGER)
REAL: tuple[Kind, ...] = (*INTEGER, "float")
NUMBER: tuple[Kind, ...] = (*REAL, "complex")
ORDERED: tuple[Kind, ...] = ("bool", *REAL)
ANY: tuple[Kind, ...] = ("bool", *NUMBER)


class Role(Enum):
    ELEMENTWISE = auto()  # its result at an index depends only on its operands at that index
    BROADCASTING = auto()  # CHLO's: it broadcasts its operands to one shape, then applies an elementwise op
    REARRANGING = auto()  # it takes one operand, and only puts its elements elsewhere
    COPYING = auto()  # each element of its result is an element of an operand
    CREATING = auto()  # its result depends on no operand's values
    CONTRACTION = auto()  # sums of products
    COMBINING = auto()  # a region of scalars combines or orders its elements
    TRANSFORM = auto()  # a numerical algorithm over whole rows or matrices
    RANDOM = auto()
    CONTROL = auto()  # a loop, a branch or a call
    COLLECTIVE = auto()
    OTHER = auto()  # nothing may be assumed of it: a custom call, or an op that has no definition


class IllTyped(Exception):
    """The operands or attributes of an op that xladiff built do not fit it."""


def expect(op: Op, holds: object, what: str) -> None:
    if not holds:
        types = ", ".join(str(value.type) for value in op.operands)
        raise IllTyped(f"{op.name}({types}) needs {what}")


def as_stated(op: Op) -> list[TensorType]:
    return [value.type for value in op.results]


def shaped(shape_of: Callable[[Op], Sequence[int]]) -> Callable[[Op], list[TensorType]]:
    """The type rule of an op with one result, which has its first operand's element type."""
    return lambda op: [TensorType(tuple(shape_of(op)), op.operands[0].type.element)]


@dataclass(frozen=True, eq=False)
class OpDef:
    kind: str  # as `Op.kind` has it; for a custom call, "@" and its target
    element_kinds: tuple[Kind, ...] = ANY  # the kinds of element of its main operand
    # Computes its results. It tells the `Step` how far a right result may be off, and what is left open.
    value: Rule | None = None
    _: KW_ONLY
    role: Role

    # The types of its results. It may read from the op's first result what the operands leave open.
    types: Callable[[Op], Sequence[TensorType]] = as_stated
    # Given a `Sampler`, the kind and a main operand, it adds one such op. `conform` and `fuzz` both use it.
    sample: Callable[..., Any] | None = None
    # A few other ops that stand for it, if any. The block takes its operands.
    expansion: Callable[[Op], Block | None] | None = None
    # Given a step, the operands and their masks, the mask of its results, where the role does not tell.
    propagate_masks: Callable[..., Mask | list[Mask]] | None = None
    terms: Callable[[Op], int] | None = None  # the most that it combines into one element of a result
    # Given a step, the operands, a result's index and flat places in it, the exact terms of those elements.
    terms_at: Callable[[Step, Sequence[Array], int, Array], Sequence[Array]] | None = None
    cost: Callable[[Op], float] | None = None  # in scalar steps, if not one for each term of each element

    operands: int | None = None  # how many hold data, which come before any indices and sizes; None for all
    least_rank: int = 0  # of the main operand that its sampler needs
    only: tuple[str, ...] = ()  # where it takes only some types of those kinds, their names
    ulps: float = 0  # for a library function, how far from the true value an f32 or f64 result may be
    narrow_ulps: float = 0.5  # and how far a narrower one, before its last rounding
    is_discontinuous: bool = (
        False  # whether the least change of a float operand can change the result by much
    )
    rounds: bool = True  # whether a float result may need more digits than its operands have
    static_form: str = ""  # the op that has as attributes the sizes that this one takes as operands
    elementwise_op: "OpDef | None" = None  # for a broadcasting op, the elementwise one

    def accepts(self, element: Element) -> bool:
        return element.kind in self.element_kinds and (not self.only or element.name in self.only)

    @cached_property
    def name(self) -> str:
        return self.kind if "." in self.kind else f"stablehlo.{self.kind}"

    @cached_property
    def is_elementwise(self) -> bool:
        return self.role is Role.ELEMENTWISE

    @cached_property
    def is_rearranging(self) -> bool:
        return self.role is Role.REARRANGING

    @cached_property
    def is_contraction(self) -> bool:
        return self.role is Role.CONTRACTION

    @cached_property
    def is_combining(self) -> bool:
        return self.role is Role.COMBINING

    @cached_property
    def is_control(self) -> bool:
        return self.role is Role.CONTROL

    @cached_property
    def is_collective(self) -> bool:
        return self.role is Role.COLLECTIVE

    @cached_property
    def only_copies(self) -> bool:
        """Whether it computes nothing, so that it neither rounds nor flushes."""
        return self.role in (Role.REARRANGING, Role.COPYING) or self.kind in ("constant", "select")
