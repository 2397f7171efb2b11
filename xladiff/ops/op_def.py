"""`OpDef`: all that xladiff knows of one op."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

from xladiff.base import Array, Element, Kind, TensorType
from xladiff.ir import Block, Op, Value
from xladiff.ops.freedoms import Mask
from xladiff.ops.step import Rule, Step

# Values for `OpDef.element_kinds`.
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
    CONTROL = auto()  # a loop, a branch or a call, which an evaluation runs itself
    COLLECTIVE = auto()
    OTHER = auto()  # nothing may be assumed of it: a custom call, or an op that has no definition


class IllTyped(Exception):
    """The operands or attributes of an op that xladiff built do not fit it."""


def expect(op: Op, condition: object, requirement: str) -> None:
    """Raise `IllTyped` unless the condition holds. `requirement` completes "this op needs ..."."""
    if not condition:
        types = ", ".join(str(value.type) for value in op.operands)
        raise IllTyped(f"{op.name}({types}) needs {requirement}")


def expect_axes(op: Op, axes: Sequence[int], rank: int) -> None:
    """Check that the axes are distinct, and exist in a tensor of that rank."""
    is_valid = len(set(axes)) == len(axes) and all(0 <= axis < rank for axis in axes)
    expect(op, is_valid, f"distinct axes below {rank}, and has {list(axes)}")


def expect_integers(op: Op, values: Iterable[Value], shape: Sequence[int]) -> None:
    """Check the operands that hold indices or sizes."""
    fits = all(value.type.element.is_integer and value.type.shape == tuple(shape) for value in values)
    expect(op, fits, f"indices or sizes that are integers of shape {list(shape)}")


def as_stated(op: Op) -> list[TensorType]:
    """The type rule that takes the stated result types, for an op such as a call that cannot infer them."""
    return [value.type for value in op.results]


def shaped(shape_of: Callable[[Op], Sequence[int]]) -> Callable[[Op], list[TensorType]]:
    """Make the type rule of an op with one result, which has the element type of its first operand."""
    return lambda op: [TensorType(tuple(shape_of(op)), op.operands[0].type.element)]


@dataclass(frozen=True, eq=False)
class OpDef:
    kind: str  # as `Op.kind` has it; for a custom call, "@" and its target
    element_kinds: tuple[Kind, ...] = ANY  # the kinds of element of its main operand
    # Computes the results, and tells the `Step` how far a right result may be off and what is left open.
    value: Rule | None = None
    _: KW_ONLY
    role: Role

    # Checks the operands and returns the result types. It reads from the op's results what it cannot infer.
    types: Callable[[Op], Sequence[TensorType]] = as_stated
    # Given a `Sampler`, the kind and a main operand, it adds one such op. `conform` and `fuzz` both use it.
    sample: Callable[..., Any] | None = None
    # Returns a block that computes the op from its operands with other ops, or None to use `value`.
    expansion: Callable[[Op], Block | None] | None = None
    # Given a step, the operands and their masks, it returns the results' masks. Most roles imply a default.
    propagate_masks: Callable[..., Mask | list[Mask]] | None = None
    terms: Callable[[Op], int] | None = None  # the most terms in one element of a result
    # For a sum of products: given the op and its operands, the same as a batch of matrix products.
    matrices: Callable[..., Any] | None = None
    # Given a step, the operands, a result's index and flat places in it, the exact terms of those elements.
    terms_at: Callable[[Step, Sequence[Array], int, Array], Sequence[Array]] | None = None
    cost: Callable[[Op], float] | None = None  # in scalar steps, if not one for each term of each element

    operands: int | None = None  # how many operands hold data, before any indices and sizes; None for all
    least_rank: int = 0  # the least rank of a main operand that `sample` can use
    element_names: tuple[str, ...] = ()  # set if it takes only some of the types in `element_kinds`
    ulps: float = 0  # for a library function, how far from the true value an f32 or f64 result may be
    narrow_ulps: float = 0.5  # the same for a narrower type, before the last rounding
    is_discontinuous: bool = False  # whether the least change of a float operand can move the result far
    rounds: bool = True  # whether a float result may need more digits than its operands have
    reads_bits: bool = False  # whether its meaning depends on its operand's format, and not only on the value
    is_reduction: bool = False  # whether its first region folds many terms into each element of a result
    is_dot: bool = False  # whether it is a contraction that `DotDimensions` describes
    is_loop: bool = False
    is_branch: bool = False
    static_form: str = ""  # the op that has as attributes the sizes that this one takes as operands
    elementwise_op: "OpDef | None" = None  # for a broadcasting op, the elementwise one

    def accepts(self, element: Element) -> bool:
        """Whether the main operand may have this element type."""
        return element.kind in self.element_kinds and (
            not self.element_names or element.name in self.element_names
        )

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
        """Whether the op computes nothing, so that it neither rounds nor flushes."""
        return self.role in (Role.REARRANGING, Role.COPYING) or self.kind in ("constant", "select")
