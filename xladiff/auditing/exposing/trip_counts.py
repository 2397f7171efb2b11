"""A variant of a program that returns only the largest trip count of each loop.

It compiles much faster than the exposed program, whose buffers are sized by these counts.
"""

from collections.abc import Collection
from dataclasses import replace

from xladiff.ir import Block, Op, Value
from xladiff.model import Testcase
from xladiff.ops import Builder, definition


def counting(testcase: Testcase, opened: Collection[Op]) -> tuple[Testcase, list[Op]]:
    """The counting program, and the loop that each output counts. It enters only the ops in `opened`."""
    build, counts = _block(testcase.main, opened)
    main = Block(testcase.main.arguments, tuple(build.ops), tuple(counts.values()))
    return Testcase(replace(testcase.graph, main=main), testcase.inputs), list(counts)


def _block(block: Block, opened: Collection[Op]) -> tuple[Builder, dict[Op, Value]]:
    build, counts = Builder(), dict[Op, Value]()
    for op in block.ops:
        if op in opened and definition(op).is_loop:
            counts |= _loop(op, opened, build)
        elif op in opened and definition(op).is_branch:
            counts |= _branch(op, opened, build)
        else:
            build.add(op)
    return build, counts


def _loop(op: Op, opened: Collection[Op], build: Builder) -> dict[Op, Value]:
    (condition, body), zero = op.regions, build.index(0)
    inner, counts = _block(body, opened)
    own, *carried = state = [Value(zero.type) for _ in range(len(counts) + 1)]
    updated = [inner.emit("add", [own, inner.index(1)])]
    updated += [inner.emit("maximum", pair) for pair in zip(carried, counts.values(), strict=True)]
    regions = (
        replace(condition, arguments=(*condition.arguments, *(Value(zero.type) for _ in state))),
        Block((*body.arguments, *state), tuple(inner.ops), (*body.returns, *updated)),
    )
    results = [Value(zero.type) for _ in state]
    operands = (*op.operands, *[zero] * len(state))
    build.add(replace(op, operands=operands, results=(*op.results, *results), regions=regions))
    return dict(zip([op, *counts], results, strict=True))


def _branch(op: Op, opened: Collection[Op], build: Builder) -> dict[Op, Value]:
    arms, zero = [_block(region, opened) for region in op.regions], build.index(0)
    loops = [loop for _, counts in arms for loop in counts]
    regions = tuple(
        Block(region.arguments, tuple(inner.ops), (*region.returns, *(counts.get(x, zero) for x in loops)))
        for region, (inner, counts) in zip(op.regions, arms, strict=True)
    )
    results = [Value(zero.type) for _ in loops]
    build.add(replace(op, results=(*op.results, *results), regions=regions))
    return dict(zip(loops, results, strict=True))
