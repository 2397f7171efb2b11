"""Getting inside loops and branches, and making them simpler."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array
from xladiff.ir.control import taken_branch
from xladiff.ir.editing import instantiated, substituted, uses
from xladiff.ir.graph import Block, Op, Value
from xladiff.model.testcase import Testcase
from xladiff.ops.registry import definition
from xladiff.oracle import evaluate
from xladiff.sharding.resharding import constrained, is_split
from xladiff.sharding.unsharding import unsharded
from xladiff.triage.shrinking.search import Search
from xladiff.triage.shrinking.shardings import placement_of

_MOST_TRIPS = 2000
_TRIPS_TRIED = 24
_MOST_UNROLLED = 3
_MOST_OPS_TO_BYPASS = 200


def enter_regions(search: Search) -> None:
    """A branch gives way to the arm that it took, and a loop to one trip with that trip's real state."""

    def candidates(search: Search) -> Iterator[Testcase]:
        for op in search.testcase.main.ops:
            if op.kind in ("if", "case") and op.operands[0] in search.best.known:
                branch = taken_branch(op, search.best.known[op.operands[0]])
                yield search.replacing(op, *instantiated(branch, []))
            elif op.kind == "while" and search.best.truth and search.best.known.keys() >= set(uses(op)):
                yield from _trips(search, op)

    search.exhaust(candidates)


def _trips(search: Search, loop: Op) -> Iterator[Testcase]:
    given = {value: search.best.known[value] for value in uses(loop)}
    body, states = loop.regions[1], search.runner.in_worker(_states, search.testcase, loop, given)
    step = max(1, len(states) // _TRIPS_TRIED)
    placement = placement_of(search.runner, search.testcase.graph)
    carried = zip(body.arguments, loop.operands, strict=True)
    placed = {**placement, **{argument: placement.get(value, {}) for argument, value in carried}}
    pins = {value: placed[value] for value in (*body.arguments, *given) if is_split(placed.get(value, {}))}
    for state in [*states[::step], *states[-1:]]:
        known = {**search.best.known, **dict(zip(body.arguments, state, strict=True))}
        constants = [op for op in search.testcase.main.ops if op.literal is not None]
        made = [value for op in body.ops for value in op.results if value in body.returns]
        trip = search.testcase.rebuilt([*constants, *body.ops], made, known)
        yield Testcase(constrained(trip.graph, pins), trip.inputs) if pins else trip
    if len(states) <= _MOST_UNROLLED:
        ops: list[Op] = []
        values: Sequence[Value] = loop.operands
        for _ in states:
            copy, values = instantiated(body, values)
            ops += copy
        yield search.replacing(loop, ops, values)


def _states(testcase: Testcase, loop: Op, known: Mapping[Value, Array]) -> list[Sequence[Array]]:
    """What the loop carries into each trip."""
    states = list[Sequence[Array]]()

    def run(region: Block, state: Sequence[Array]) -> Sequence[Array]:
        part = testcase.rebuilt(
            region.ops, region.returns, {**known, **dict(zip(region.arguments, state, strict=True))}
        )
        return evaluate(unsharded(part.graph), part.inputs, keep_values=False, track_freedoms=False).outputs

    state: Sequence[Array] = [known[value] for value in loop.operands]
    with contextlib.suppress(Unsupported):
        while len(states) < _MOST_TRIPS and run(loop.regions[0], state)[0]:
            states.append(state)
            state = run(loop.regions[1], state)
    return states


def freeze_carried(search: Search) -> None:
    """Let a value that a loop carries stay what it was, and so leave the loop."""

    def frozen(loop: Op, at: int) -> Testcase:
        def others(values: tuple[Value, ...]) -> tuple[Value, ...]:
            return values[:at] + values[at + 1 :]

        condition, body = (substituted(r, {r.arguments[at]: loop.operands[at]}) for r in loop.regions)
        regions = (
            replace(condition, arguments=others(condition.arguments)),
            Block(others(body.arguments), body.ops, others(body.returns)),
        )
        smaller = replace(loop, operands=others(loop.operands), results=others(loop.results), regions=regions)
        return search.replacing(
            loop, [smaller], (*loop.results[:at], loop.operands[at], *loop.results[at + 1 :])
        )

    def candidates(search: Search) -> Iterator[Testcase]:
        loops = [op for op in search.testcase.graph.walk() if op.kind == "while" and len(op.operands) > 1]
        return (frozen(loop, at) for loop in loops for at in range(len(loop.operands)))

    search.exhaust(candidates)


def bypass_ops(search: Search) -> None:
    """Let an operand of the same type stand for an op's result, also inside regions."""

    def candidates(search: Search) -> Iterator[Testcase]:
        ops = [op for op in search.testcase.graph.walk() if len(op.results) == 1]
        fixed = {
            last
            for op in search.testcase.graph.walk()
            if not definition(op).is_control
            for last in _last_ops(op)
        }
        for op in (op for op in ops[-_MOST_OPS_TO_BYPASS:] if op not in fixed):
            for operand in (value for value in dict.fromkeys(op.operands) if value.type == op.result.type):
                yield search.replacing(op, [], [operand])

    search.exhaust(candidates)


def _last_ops(op: Op) -> Sequence[Op]:
    """A combiner's last op stays: without it, the result would depend on an order that is left open."""
    return [
        each
        for region in op.regions
        for each in region.ops
        if not set(each.results).isdisjoint(region.returns)
    ]
