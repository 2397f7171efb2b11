"""Loops and branches on stacks. Where the devices take different paths, all are run and masked."""

from collections.abc import Callable, Sequence

from xladiff.ir.editing import copied
from xladiff.ir.graph import Block, Op, Value
from xladiff.sharding.unsharding.stacks import Rows, Stack, aligned, common_rows, height, stacked_value
from xladiff.sharding.unsharding.translation import Translation


def loop(to: Translation, op: Op, operands: Sequence[Stack]) -> list[Stack]:
    """What a loop carries may come to differ between devices, so it is translated until its rows settle."""
    rows = [common_rows([stack.rows]) for stack in operands]
    while True:
        condition, goes_on = _condition(to, op.regions[0], rows)
        if goes_on is not None and not to.communicates(op):
            return to.each_row(op)
        body, needed = _body(to, op, rows, goes_on)
        if list(map(height, needed)) == list(map(height, rows)):
            break
        rows = needed
    initial = [aligned(to.build, stack, each) for stack, each in zip(operands, rows, strict=True)]
    return _results(to, op, [*initial, *to.broken], rows, [condition, body])


def _arguments(values: Sequence[Value], rows: Sequence[Rows]) -> list[Stack]:
    return [Stack(stacked_value(value, each), each) for value, each in zip(values, rows, strict=True)]


def _condition(to: Translation, region: Block, rows: Sequence[Rows]) -> tuple[Block, Rows]:
    arguments = _arguments(region.arguments, rows)
    found: list[Rows] = []

    def fill() -> list[Value]:
        (answer,) = to.run(region, arguments)
        found.append(common_rows([answer.rows]))
        value = aligned(to.build, answer, found[0])
        return [value if found[0] is None else to.build.reduce("or", value, 0, [0])]

    block = _region(to, [stack.value for stack in arguments], fill, carries=True, returns_checks=False)
    return block, found[0]


def _body(to: Translation, op: Op, rows: Sequence[Rows], goes_on: Rows) -> tuple[Block, list[Rows]]:
    build, (condition, region) = to.build, op.regions
    arguments = _arguments(region.arguments, rows)
    needed: list[Rows] = []

    def fill() -> list[Value]:
        results = to.run(region, arguments)
        needed.extend(common_rows([old, new.rows, goes_on]) for old, new in zip(rows, results, strict=True))
        values = [aligned(build, stack, each) for stack, each in zip(results, needed, strict=True)]
        if goes_on is None:
            return values
        (mask,) = to.run(copied(condition), arguments)
        return [
            build.select(aligned(build, mask, each), new, aligned(build, old, each))
            for new, old, each in zip(values, arguments, needed, strict=True)
        ]

    return _region(to, [stack.value for stack in arguments], fill, carries=True), needed


def branch(to: Translation, op: Op, index: Stack) -> list[Stack]:
    if index.rows is not None:
        return _masked(to, op, index) if to.communicates(op) else to.each_row(op)
    outcomes: list[list[Stack]] = []

    def translated(region: Block) -> Block:
        def fill() -> list[Value]:
            outcomes.append(to.run(region, []))
            return []

        return _region(to, [], fill)

    blocks = list(map(translated, op.regions))
    rows = [common_rows(stack.rows for stack in column) for column in zip(*outcomes, strict=True)]

    def finished(block: Block, stacks: Sequence[Stack]) -> Block:
        end = to.build.region(
            [], lambda: [aligned(to.build, *pair) for pair in zip(stacks, rows, strict=True)]
        )
        return Block((), block.ops + end.ops, end.returns + block.returns)

    return _results(to, op, [index.value], rows, list(map(finished, blocks, outcomes)))


def _masked(to: Translation, op: Op, index: Stack) -> list[Stack]:
    build, chosen = to.build, to.run(op.regions[-1], [])
    for number, region in enumerate(op.regions[:-1]):
        mask = index
        if op.kind == "case":
            own = build.broadcast(build.index(number), index.value.type.shape, ())
            mask = Stack(build.compare("EQ", index.value, own), index.rows)
        for place, stack in enumerate(to.run(region, [])):
            rows = common_rows([mask.rows, stack.rows, chosen[place].rows])
            chosen[place] = Stack(
                build.select(*(aligned(build, s, rows) for s in (mask, stack, chosen[place]))), rows
            )
    return chosen


def _region(
    to: Translation,
    arguments: Sequence[Value],
    fill: Callable[[], list[Value]],
    carries: bool = False,
    returns_checks: bool = True,
) -> Block:
    """The outcome of the checks so far goes into and out of a region as one more value."""
    outer = to.broken
    to.broken = [Value(value.type) for value in outer] if carries else outer
    block = to.build.region(
        [*arguments, *to.broken * carries], lambda: [*fill(), *to.broken * returns_checks]
    )
    to.broken = outer
    return block


def _results(
    to: Translation, op: Op, operands: Sequence[Value], rows: Sequence[Rows], regions: Sequence[Block]
) -> list[Stack]:
    results = _arguments(op.results, rows)
    to.broken = [Value(value.type) for value in to.broken]
    to.build.like(op, operands, [*(stack.value for stack in results), *to.broken], regions=regions)
    return results
