"""Sets of ops that behave alike."""

from xladiff.graph.ir import Op


def _kinds(words: str) -> frozenset[str]:
    return frozenset(words.split())


ELEMENTWISE = _kinds(
    """abs add and atan2 cbrt ceil clamp compare complex convert cosine count_leading_zeros divide exponential
    exponential_minus_one floor imag is_finite log log_plus_one logistic maximum minimum multiply negate not
    or popcnt power real reduce_precision remainder round_nearest_afz round_nearest_even rsqrt select
    shift_left shift_right_arithmetic shift_right_logical sign sine sqrt subtract tan tanh xor"""
)
# They take one operand, and only put its elements elsewhere.
REARRANGING = _kinds("broadcast_in_dim reshape reverse slice transpose")
# They compute nothing, so they neither round nor flush.
COPYING = REARRANGING | _kinds(
    """bitcast_convert concatenate constant dynamic_slice dynamic_update_slice gather optimization_barrier pad
    select"""
)
CONTRACTIONS = _kinds("convolution dot dot_general")
COLLECTIVES = _kinds(
    """all_gather all_reduce all_to_all collective_broadcast collective_permute cross-replica-sum partition_id
    reduce_scatter replica_id"""
)
CONTROL = _kinds("case composite func.call if while")


def is_elementwise(op: Op) -> bool:
    if op.name.startswith("chlo."):
        return {value.type.shape for value in op.operands} == {value.type.shape for value in op.results}
    return op.kind in ELEMENTWISE
