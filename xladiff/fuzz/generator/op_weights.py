"""How often each op goes into a program. How it is made is up to its own sampler."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from xladiff.base import Kind
from xladiff.ir import Value
from xladiff.ops import OpDef, Role, Sampler, definitions


@dataclass(frozen=True, eq=False)
class OpChoice:
    """An op that a program may draw."""

    kind: str
    family: str  # ops of one family are often drawn together
    weight: float = 1.0
    cost: float = 1.0  # the time that XLA takes to compile it, relative to an op that fuses
    avoids: tuple[Kind, ...] = ()  # kinds of element that the op takes, but for which it is seldom exact
    pattern: Callable[[Sampler, Value], Value] | None = None  # adds several ops, ending with this kind

    @cached_property
    def definition(self) -> OpDef:
        return definitions()[self.kind]

    @cached_property
    def element_kinds(self) -> tuple[Kind, ...]:
        """The kinds of element that the main operand may have."""
        return tuple(kind for kind in self.definition.element_kinds if kind not in self.avoids)


_TUNED = (
    OpChoice("add", "arithmetic", 4),
    OpChoice("subtract", "arithmetic", 2),
    OpChoice("multiply", "arithmetic", 3),
    OpChoice("divide", "arithmetic", 1.5, cost=2, avoids=("complex",)),
    OpChoice("remainder", "arithmetic", 1.5, cost=2),
    OpChoice("power", "arithmetic", 0.4, avoids=("float", "complex")),
    OpChoice("negate", "arithmetic"),
    OpChoice("abs", "arithmetic", avoids=("complex",)),
    OpChoice("sign", "arithmetic", 0.5, avoids=("complex",)),
    OpChoice("sqrt", "arithmetic", 0.2, avoids=("complex",)),
    OpChoice("maximum", "order", 2.5, avoids=("complex",)),
    OpChoice("minimum", "order", 2.5, avoids=("complex",)),
    OpChoice("clamp", "order", 2.5, avoids=("complex",)),
    OpChoice("compare", "order", 2),
    OpChoice("select", "order", 2.5),
    OpChoice("and", "bits", 1.5),
    OpChoice("or", "bits"),
    OpChoice("xor", "bits"),
    OpChoice("not", "bits"),
    OpChoice("shift_left", "bits"),
    OpChoice("shift_right_arithmetic", "bits"),
    OpChoice("shift_right_logical", "bits"),
    OpChoice("popcnt", "bits", 0.4),
    OpChoice("count_leading_zeros", "bits", 0.4),
    OpChoice("convert", "conversion", 4),
    OpChoice("bitcast_convert", "conversion", avoids=("bool", "complex")),
    OpChoice("reduce_precision", "conversion", 0.3),
    OpChoice("floor", "conversion", 0.3),
    OpChoice("ceil", "conversion", 0.3),
    OpChoice("round_nearest_afz", "conversion", 0.3),
    OpChoice("round_nearest_even", "conversion", 0.3),
    OpChoice("is_finite", "conversion", 0.2),
    OpChoice("complex", "conversion", 0.2),
    OpChoice("real", "conversion", 0.2),
    OpChoice("imag", "conversion", 0.2),
    OpChoice("slice", "slicing", 4),
    OpChoice("dynamic_slice", "slicing", 2.5),
    OpChoice("dynamic_update_slice", "slicing", 4, cost=3),
    OpChoice("pad", "slicing", 4, cost=2),
    OpChoice("concatenate", "slicing", 3, cost=3),
    OpChoice("reverse", "slicing", 2.5),
    OpChoice("real_dynamic_slice", "slicing", 0.1),
    OpChoice("dynamic_pad", "slicing", 0.1),
    OpChoice("reshape", "layout", 3),
    OpChoice("transpose", "layout", 3),
    OpChoice("broadcast_in_dim", "layout", 3),
    OpChoice("iota", "layout", 1.5, avoids=("complex",)),
    OpChoice("broadcast", "layout", 0.1),
    OpChoice("dynamic_reshape", "layout", 0.1),
    OpChoice("dynamic_broadcast_in_dim", "layout", 0.1),
    OpChoice("dynamic_iota", "layout", 0.1, avoids=("complex",)),
    OpChoice("get_dimension_size", "layout", 0.1),
    OpChoice("gather", "indexing", 3, cost=2),
    OpChoice("scatter", "indexing", 3, cost=8),
    OpChoice("dynamic_gather", "indexing", 0.1),
    OpChoice("torch_index_select", "indexing", 0.1),
    OpChoice("sort", "indexing", cost=4, avoids=("complex",)),
    OpChoice("reduce", "reduction", 3.5, cost=3),
    OpChoice("reduce_window", "reduction", 2.5, cost=4),
    OpChoice("select_and_scatter", "reduction", 0.3, cost=20, avoids=("bool", "complex")),
    OpChoice("dot_general", "reduction", 3, cost=6),
    OpChoice("dot", "reduction", 0.2, cost=6),
    OpChoice("convolution", "reduction", 2, cost=10, avoids=("bool", "complex")),
    OpChoice("while", "control", 2, cost=6),
    OpChoice("if", "control", 0.7, cost=4),
    OpChoice("case", "control", 0.5, cost=4),
    OpChoice("func.call", "control", 0.5),
    OpChoice("composite", "control", 0.2),
    OpChoice("optimization_barrier", "control", 0.3),
    OpChoice("map", "control", 0.3),
    OpChoice("constant", "arithmetic", 0.1, cost=0.2),
)

# Any other op is drawn only where a campaign is steered towards it. Library functions go into float
# programs, collectives into sharded ones, and random numbers have no one right answer.
ON_REQUEST = tuple(
    OpChoice(op.kind, op.kind, weight=0)
    for op in definitions().values()
    if op.sample
    and not op.ulps
    and op.role not in (Role.COLLECTIVE, Role.RANDOM)
    and all(choice.kind != op.kind for choice in _TUNED)
)


def _can_be_exact(op: OpDef) -> bool:
    """An op that takes only floats is known to be exact only if it computes nothing."""
    return "int" in op.element_kinds or not (op.rounds or op.is_discontinuous)


EXACT_CHOICES = _TUNED + tuple(choice for choice in ON_REQUEST if _can_be_exact(choice.definition))
EXACT_KINDS = frozenset(choice.kind for choice in EXACT_CHOICES)
