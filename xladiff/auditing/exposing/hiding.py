"""Which values of a program need not be exposed, or must not be if ops are to be fused."""

from collections import Counter
from collections.abc import Collection, Iterator

from xladiff.ir import MANUAL, Block, Value
from xladiff.ops import Role, canonical_op, definition, is_per_device
from xladiff.oracle import computes


def implied_values(main: Block) -> set[Value]:
    """Constants, and rearranged values that only elementwise ops read. An error in one shows in its readers.

    They are about half of a program's values, and each that is exposed costs a kernel.
    """
    ops, can_hide = list(main.walk()), set(hideable(main))
    implied, read_otherwise = set[Value](), set[Value]()
    for op in reversed(ops):
        if op.literal is not None or (
            definition(op).is_rearranging and op.result in can_hide and op.result not in read_otherwise
        ):
            implied.add(op.result)
        elif not definition(op).is_elementwise:
            read_otherwise.update(op.operands)
    return implied


def with_what_they_imply(hidden: Collection[Value], implied: Collection[Value], main: Block) -> set[Value]:
    """The hidden values, and the implied values that only rearrange one of them."""
    found = set(hidden)
    for op in main.walk():
        if op.operands and op.results and op.results[0] in implied and op.operands[0] in found:
            found.add(op.result)
    return found


def alternating(main: Block) -> Iterator[set[Value]]:
    """Two sets of values to hide. Each op and its sole reader can fuse under one of the two sets."""
    ops = list(main.walk())
    readers = Counter(value for op in ops for value in set(op.operands))
    depths: dict[Value, int] = {}
    for op in reversed(ops):
        depth = depths.get(op.results[0], 0) + computes(op) if op.results else 0
        depths |= {value: depth for value in op.operands if readers[value] == 1}
    candidates = [value for value in hideable(main) if value in depths]
    rounds = ({value for value in candidates if depths[value] % 2 == parity} for parity in (1, 0))
    return filter(None, rounds)


def hideable(main: Block) -> list[Value]:
    """The values that the reference can stand in for, and that no loop, branch or collective takes."""
    ops = list(main.walk())
    control = [op for op in ops if definition(canonical_op(op)).is_control or is_per_device(op)]
    needed = {*main.returns, *(value for op in control for value in op.operands)}
    needed.update(value for op in control for region in op.regions for value in region.returns)
    in_scalar_regions = {
        inner
        for op in ops
        if not definition(op).is_control and op.kind != MANUAL
        for region in op.regions
        for inner in region.walk()
    }
    plain = (
        op
        for op in ops
        if definition(canonical_op(op)).role not in (Role.CONTROL, Role.COLLECTIVE, Role.OTHER)
        and op not in in_scalar_regions
    )
    return [
        op.result for op in plain if len(op.results) == 1 and op.literal is None and op.result not in needed
    ]
