"""Loops and branches on stacks. Where the devices take different paths, all are run and masked."""

from collections.abc import Callable, Sequence

from xladiff.ir import Block, Op, Value, copied
from xladiff.sharding.unsharding.stacks import Rows, Stack, aligned, common_rows, height, stacked_value
from xladiff.sharding.unsharding.translation import Translation


def loop(state: Translation, op: Op, operands: Sequence[Stack]) -> list[Stack]:
    """Translate a `while`. This is repeated until the rows of the carried values stop changing."""
    rows = [common_rows([stack.rows]) for stack in operands]
    while True:
        condition, predicate_rows = _condition(state, op.regions[0], rows)
        if predicate_rows is not None and not state.communicates(op):
            return state.each_row(op)
        body, needed = _body(state, op, rows, predicate_rows)
        if list(map(height, needed)) == list(map(height, rows)):
            break
        rows = needed
    initial = [aligned(state.build, stack, own_rows) for stack, own_rows in zip(operands, rows, strict=True)]
    return _results(state, op, [*initial, *state.broken], rows, [condition, body])


def _arguments(values: Sequence[Value], rows: Sequence[Rows]) -> list[Stack]:
    return [
        Stack(stacked_value(value, own_rows), own_rows) for value, own_rows in zip(values, rows, strict=True)
    ]


def _condition(state: Translation, region: Block, rows: Sequence[Rows]) -> tuple[Block, Rows]:
    """The condition, which holds while it does on any device, and the rows of the devices' own answers."""
    arguments = _arguments(region.arguments, rows)
    found: list[Rows] = []

    def fill() -> list[Value]:
        (answer,) = state.run(region, arguments)
        found.append(common_rows([answer.rows]))
        value = aligned(state.build, answer, found[0])
        return [value if found[0] is None else state.build.reduce("or", value, 0, [0])]

    block = _region(state, [stack.value for stack in arguments], fill, carries=True, returns_checks=False)
    return block, found[0]


def _body(state: Translation, op: Op, rows: Sequence[Rows], predicate_rows: Rows) -> tuple[Block, list[Rows]]:
    """The body, which leaves the state of finished devices as it is, and the rows that its results need."""
    build, (condition, region) = state.build, op.regions
    arguments = _arguments(region.arguments, rows)
    needed: list[Rows] = []

    def fill() -> list[Value]:
        results = state.run(region, arguments)
        needed.extend(
            common_rows([old, new.rows, predicate_rows]) for old, new in zip(rows, results, strict=True)
        )
        values = [aligned(build, stack, own_rows) for stack, own_rows in zip(results, needed, strict=True)]
        if predicate_rows is None:
            return values
        (mask,) = state.run(copied(condition), arguments)
        return [
            build.select(aligned(build, mask, own_rows), new, aligned(build, old, own_rows))
            for new, old, own_rows in zip(values, arguments, needed, strict=True)
        ]

    return _region(state, [stack.value for stack in arguments], fill, carries=True), needed


def branch(state: Translation, op: Op, index: Stack) -> list[Stack]:
    """Translate an `if` or a `case`."""
    if index.rows is not None:
        return _masked(state, op, index) if state.communicates(op) else state.each_row(op)
    outcomes: list[list[Stack]] = []

    def translated(region: Block) -> Block:
        def fill() -> list[Value]:
            outcomes.append(state.run(region, []))
            return []

        return _region(state, [], fill)

    blocks = list(map(translated, op.regions))
    rows = [common_rows(stack.rows for stack in column) for column in zip(*outcomes, strict=True)]

    def finished(block: Block, stacks: Sequence[Stack]) -> Block:
        end = state.build.region(
            [], lambda: [aligned(state.build, *pair) for pair in zip(stacks, rows, strict=True)]
        )
        return Block((), block.ops + end.ops, end.returns + block.returns)

    return _results(state, op, [index.value], rows, list(map(finished, blocks, outcomes)))


def _masked(state: Translation, op: Op, index: Stack) -> list[Stack]:
    """Run every branch on all devices, and select for each device the results of its own."""
    build, chosen = state.build, state.run(op.regions[-1], [])
    for number, region in enumerate(op.regions[:-1]):
        mask = index
        if op.kind == "case":
            own = build.broadcast(build.index(number), index.value.type.shape, ())
            mask = Stack(build.compare("EQ", index.value, own), index.rows)
        for place, stack in enumerate(state.run(region, [])):
            rows = common_rows([mask.rows, stack.rows, chosen[place].rows])
            chosen[place] = Stack(
                build.select(*(aligned(build, s, rows) for s in (mask, stack, chosen[place]))), rows
            )
    return chosen


def _region(
    state: Translation,
    arguments: Sequence[Value],
    fill: Callable[[], list[Value]],
    carries: bool = False,
    returns_checks: bool = True,
) -> Block:
    """Build a region. The first broken claim's code is an argument if `carries`, and may be returned."""
    outer = state.broken
    if carries:
        state.broken = [Value(value.type) for value in outer]
        arguments = [*arguments, *state.broken]
    block = state.build.region(arguments, lambda: [*fill(), *state.broken] if returns_checks else fill())
    state.broken = outer
    return block


def _results(
    state: Translation, op: Op, operands: Sequence[Value], rows: Sequence[Rows], regions: Sequence[Block]
) -> list[Stack]:
    results = _arguments(op.results, rows)
    state.broken = [Value(value.type) for value in state.broken]
    state.build.copy_of(op, operands, [*(stack.value for stack in results), *state.broken], regions=regions)
    return results
