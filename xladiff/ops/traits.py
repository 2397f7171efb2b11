"""The one table of what each op is like. Every set of ops that behave alike is drawn from it."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from xladiff.base.values.types import Element, Kind
from xladiff.ir.graph import Op


class Role(Enum):
    ELEMENTWISE = auto()  # its result at an index depends only on its operands at that index
    REARRANGING = auto()  # it takes one operand, and only puts its elements elsewhere
    COPYING = auto()  # each element of its result is an element of an operand
    CREATING = auto()  # its result depends on no operand's values
    CONTRACTION = auto()  # sums of products
    COMBINING = auto()  # a region of scalars combines or orders its elements
    TRANSFORM = auto()  # a numerical algorithm over whole rows or matrices
    RANDOM = auto()
    CONTROL = auto()
    COLLECTIVE = auto()
    BROADCASTING = auto()  # CHLO's: it broadcasts its operands to one shape, then applies an elementwise op


@dataclass(frozen=True)
class Traits:
    kind: str  # as `Op.kind` has it
    role: Role
    takes: tuple[Kind, ...]  # the kinds of element of its main operand
    operands: int | None = None  # how many hold data, which come before any indices and sizes; None for all
    ulps: float = 0  # for a library function, how far from the true value an f32 or f64 result may be
    jumps: bool = False  # whether the least change of a float operand can change the result by much
    types: tuple[str, ...] = ()  # where it takes only some types of those kinds, their names
    rounds: bool = True  # whether a float result may need more digits than its operands have

    def accepts(self, element: Element) -> bool:
        return element.kind in self.takes and (not self.types or element.name in self.types)

    @property
    def name(self) -> str:
        return self.kind if "." in self.kind else f"stablehlo.{self.kind}"


FLOAT: tuple[Kind, ...] = ("float",)
INTEGER: tuple[Kind, ...] = ("int", "uint")
INEXACT: tuple[Kind, ...] = ("float", "complex")
SIGNED: tuple[Kind, ...] = ("int", *INEXACT)
BITS: tuple[Kind, ...] = ("bool", *INTEGER)
REAL: tuple[Kind, ...] = (*INTEGER, "float")
NUMBER: tuple[Kind, ...] = (*REAL, "complex")
ORDERED: tuple[Kind, ...] = ("bool", *REAL)
ANY: tuple[Kind, ...] = ("bool", *NUMBER)


def _rows(
    role: Role,
    kinds: str,
    takes: tuple[Kind, ...] = ANY,
    operands: int | None = None,
    ulps: float = 0,
    jumps: bool = False,
) -> list[Traits]:
    return [Traits(kind, role, takes, operands, ulps, jumps) for kind in kinds.split()]


def _each(
    kinds: str, takes: tuple[Kind, ...], operands: int, ulps: float = 0, jumps: bool = False
) -> list[Traits]:
    return _rows(Role.ELEMENTWISE, kinds, takes, operands, ulps, jumps)


def _only(types: str, rows: list[Traits]) -> list[Traits]:
    return [replace(traits, types=tuple(types.split())) for traits in rows]


_TABLE = [
    *_each("add multiply maximum minimum", ANY, 2),
    *_each("subtract divide", NUMBER, 2),
    *_each("remainder", REAL, 2, jumps=True),
    *_each("negate", NUMBER, 1),
    *_each("abs", SIGNED, 1),
    *_each("sign", SIGNED, 1, jumps=True),
    *_each("sqrt", INEXACT, 1),
    *_each("real imag", INEXACT, 1),
    *_only("f32 f64", _each("complex", FLOAT, 2)),
    *_each("and or xor", BITS, 2),
    *_each("not", BITS, 1),
    *_each("shift_left shift_right_arithmetic shift_right_logical", INTEGER, 2),
    *_each("popcnt count_leading_zeros", INTEGER, 1),
    *_each("ceil floor round_nearest_afz round_nearest_even is_finite", FLOAT, 1, jumps=True),
    *_each("reduce_precision", FLOAT, 1),
    *_each("fma", FLOAT, 3),
    *_each("chlo.mulhi", INTEGER, 2),
    *_each("convert", ANY, 1),
    *_each("compare", ANY, 2, jumps=True),
    *_each("clamp select", ANY, 3),
    *_each("cbrt cosine exp2 exponential log log2 rsqrt sine", INEXACT, 1, ulps=4),
    *_each("exponential_minus_one log_plus_one logistic tan tanh", INEXACT, 1, ulps=8),
    *_each("atan2", INEXACT, 2, ulps=8),
    *_each("power", NUMBER, 2, ulps=8),
    *_each("chlo.acos chlo.acosh chlo.asin chlo.asinh chlo.atan chlo.atanh", INEXACT, 1, ulps=8),
    *_each("chlo.cosh chlo.sinh chlo.tan", INEXACT, 1, ulps=8),
    *_each("chlo.erf", FLOAT, 1, ulps=8),
    *_each("chlo.bessel_i1e chlo.digamma chlo.erf_inv chlo.erfc chlo.lgamma", FLOAT, 1, ulps=64),
    *_each("chlo.polygamma chlo.zeta", FLOAT, 2, ulps=64),
    *_each("chlo.square chlo.conj", INEXACT, 1),
    *_each("chlo.is_inf chlo.is_neg_inf chlo.is_pos_inf", FLOAT, 1, jumps=True),
    *_each("chlo.next_after", FLOAT, 2, jumps=True),
    *_rows(Role.REARRANGING, "broadcast broadcast_in_dim reshape reverse slice transpose", operands=1),
    *_rows(Role.COPYING, "concatenate optimization_barrier"),
    *_rows(Role.COPYING, "dynamic_pad dynamic_update_slice pad", operands=2),
    *_rows(Role.COPYING, "dynamic_gather dynamic_slice gather torch_index_select", operands=1),
    *_rows(Role.COPYING, "dynamic_broadcast_in_dim dynamic_reshape real_dynamic_slice", operands=1),
    *_rows(Role.COPYING, "bitcast_convert", operands=1, jumps=True),
    *_rows(Role.CREATING, "chlo.constant chlo.constant_like constant get_dimension_size", operands=0),
    *_rows(Role.CREATING, "dynamic_iota iota", NUMBER, operands=0),
    *_rows(Role.CONTRACTION, "convolution dot dot_general dynamic_conv", operands=2),
    *_rows(Role.TRANSFORM, "einsum", NUMBER),
    *_rows(Role.TRANSFORM, "chlo.ragged_dot", NUMBER, operands=2),
    *_rows(Role.COMBINING, "map reduce reduce_window scatter"),
    *_rows(Role.COMBINING, "select_and_scatter sort", jumps=True),
    *_rows(Role.COMBINING, "chlo.top_k", REAL, operands=1, jumps=True),
    *_rows(Role.TRANSFORM, "batch_norm_grad batch_norm_inference batch_norm_training", FLOAT),
    *_rows(Role.TRANSFORM, "cholesky triangular_solve", INEXACT),
    *_only("f32 f64 complex<f32> complex<f64>", _rows(Role.TRANSFORM, "fft", INEXACT)),
    *_rows(Role.RANDOM, "rng", ORDERED),
    *_rows(Role.RANDOM, "rng_bit_generator", REAL),
    *_rows(Role.CONTROL, "case composite func.call if while"),
    *_rows(Role.COLLECTIVE, "all_gather all_reduce all_to_all collective_broadcast collective_permute"),
    *_rows(Role.COLLECTIVE, "cross-replica-sum reduce_scatter"),
    *_only("ui32", _rows(Role.COLLECTIVE, "partition_id replica_id", INTEGER)),
]
_KEEPING_DIGITS = """abs ceil chlo.conj chlo.constant chlo.constant_like chlo.next_after chlo.top_k clamp
complex constant floor imag maximum minimum negate real reduce_precision remainder round_nearest_afz
round_nearest_even select sign sort"""
_TABLE = [
    replace(traits, rounds=False)
    if traits.role in (Role.REARRANGING, Role.COPYING) or traits.kind in _KEEPING_DIGITS.split()
    else traits
    for traits in _TABLE
]
_BROADCAST = """add and atan2 compare complex divide maximum minimum multiply next_after or polygamma power
remainder select shift_left shift_right_arithmetic shift_right_logical subtract xor zeta"""
# For each of CHLO's broadcasting ops, the elementwise op that it applies.
BROADCASTS = {
    f"chlo.broadcast_{name}": traits
    for traits in _TABLE
    if (name := traits.kind.removeprefix("chlo.")) in _BROADCAST.split()
}
_TABLE += [replace(traits, kind=kind, role=Role.BROADCASTING) for kind, traits in BROADCASTS.items()]
TRAITS = {traits.kind: traits for traits in _TABLE}


def kinds_of(*roles: Role) -> frozenset[str]:
    return frozenset(traits.kind for traits in _TABLE if traits.role in roles)


ELEMENTWISE = kinds_of(Role.ELEMENTWISE)
REARRANGING = kinds_of(Role.REARRANGING)
# They compute nothing, so they neither round nor flush.
COPYING = kinds_of(Role.REARRANGING, Role.COPYING) | {"constant", "select"}
CONTRACTIONS = kinds_of(Role.CONTRACTION)
COMBINING = kinds_of(Role.COMBINING)
COLLECTIVES = kinds_of(Role.COLLECTIVE)
CONTROL = kinds_of(Role.CONTROL)
LIBRARY = frozenset(traits.kind for traits in _TABLE if traits.ulps)


def is_elementwise(op: Op) -> bool:
    return op.kind in ELEMENTWISE
