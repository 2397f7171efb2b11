"""Where an exposed program needs barriers, so that a long elementwise chain compiles in little time."""

from collections.abc import Collection

from xladiff.ir import Block, Op, Value
from xladiff.ops import definition

_LONGEST_CHAIN = 24


def deep_in_chains(main: Block) -> set[Op]:
    """The elementwise ops that lie deep in a chain.

    XLA computes each exposed value anew from the start of its chain, which takes quadratic time.
    """
    depths: dict[Value, int] = {}
    for op in main.walk():
        if (is_elementwise := definition(op).is_elementwise) or definition(op).is_rearranging:
            depths[op.result] = max(depths.get(value, 0) for value in op.operands) + is_elementwise
    return {op for op in main.walk() if definition(op).is_elementwise and depths[op.result] > _LONGEST_CHAIN}


def constants_of(deep: Collection[Op], main: Block) -> set[Op]:
    """The constants that only `deep` ops read. A barrier on them lets similar ops share one kernel."""
    read_by_deep, read_by_others = set[Value](), set[Value]()
    for op in reversed(list(main.walk())):
        is_passing_on = (
            definition(op).is_rearranging and op.result in read_by_deep and op.result not in read_by_others
        )
        (read_by_deep if op in deep or is_passing_on else read_by_others).update(op.operands)
    only_deep = read_by_deep - read_by_others
    return {op for op in main.walk() if op.literal is not None and op.result in only_deep}
