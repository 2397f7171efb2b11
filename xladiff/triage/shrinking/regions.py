"""Getting inside loops and branches, and making them simpler."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from xladiff.base import Array, Unsupported
from xladiff.ir import Block, Op, Value, instantiated, substituted, taken_branch, uses
from xladiff.model import Testcase
from xladiff.ops import definition
from xladiff.oracle import outputs_of
from xladiff.sharding import constrained, is_split, unsharded
from xladiff.triage.shrinking.search import Search, greedy
from xladiff.triage.shrinking.shardings import placement_of
from xladiff.triage.shrinking.values import counting

_MOST_TRIPS = 2000
_TRIPS_TRIED = 24
_MOST_UNROLLED = 3
_MOST_OPS_TO_BYPASS = 200
_MOST_INNER_OPS = 40


@greedy
def enter_regions(search: Search) -> Iterator[Testcase]:
    """Replace a branch by the arm that it took, and a loop by one trip with that trip's real state."""
    known = search.best.known
    for op in search.testcase.main.ops:
        if definition(op).is_branch and op.operands[0] in known:
            yield search.replacing(op, *instantiated(taken_branch(op, known[op.operands[0]]), []))
        elif definition(op).is_loop and search.best.truth and known.keys() >= set(uses(op)):
            yield from _trips(search, op)


def _trips(search: Search, loop: Op) -> Iterator[Testcase]:
    """Single trips of the loop as testcases of their own, and then a short loop unrolled."""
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
    """What the loop carries into each trip. It runs in a worker."""
    states = list[Sequence[Array]]()

    def run(region: Block, state: Sequence[Array]) -> Sequence[Array]:
        given = {**known, **dict(zip(region.arguments, state, strict=True))}
        part = testcase.rebuilt(region.ops, region.returns, given)
        return outputs_of(unsharded(part.graph), part.inputs)

    state: Sequence[Array] = [known[value] for value in loop.operands]
    with contextlib.suppress(Unsupported):
        while len(states) < _MOST_TRIPS and run(loop.regions[0], state)[0]:
            states.append(state)
            state = run(loop.regions[1], state)
    return states


@greedy
def freeze_carried(search: Search) -> Iterator[Testcase]:
    """Let a value that a loop carries keep its initial value, and so take it out of the loop."""
    for loop in search.testcase.graph.walk():
        if definition(loop).is_loop and len(loop.operands) > 1:
            yield from (_frozen(search, loop, at) for at in range(len(loop.operands)))


def _frozen(search: Search, loop: Op, at: int) -> Testcase:
    def others(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return values[:at] + values[at + 1 :]

    initial = loop.operands[at]
    condition, body = (substituted(region, {region.arguments[at]: initial}) for region in loop.regions)
    regions = (
        replace(condition, arguments=others(condition.arguments)),
        Block(others(body.arguments), body.ops, others(body.returns)),
    )
    smaller = replace(loop, operands=others(loop.operands), results=others(loop.results), regions=regions)
    return search.replacing(loop, [smaller], (*loop.results[:at], initial, *loop.results[at + 1 :]))


@greedy
def bypass_ops(search: Search) -> Iterator[Testcase]:
    """Let an operand of the same type stand for an op's result, also inside regions."""
    ops = list(search.testcase.graph.walk())
    # A combiner's last op stays: without it, the result would depend on an order that is left open.
    combiners = [region for op in ops if not definition(op).is_control for region in op.regions]
    combined = {value for region in combiners for value in region.returns}
    for op in [op for op in ops if len(op.results) == 1][-_MOST_OPS_TO_BYPASS:]:
        for operand in dict.fromkeys(op.operands):
            if operand.type == op.result.type and op.result not in combined:
                yield search.replacing(op, [], [operand])


@greedy
def simplify_bodies(search: Search) -> Iterator[Testcase]:
    """In a loop or branch that must stay, replace a branch by an arm and any other op by an argument."""
    control = [op for op in search.testcase.main.walk() if definition(op).is_control]
    inner = [op for outer in control for body in outer.regions[-2:] for op in body.ops if op.literal is None]
    if len(inner) > _MOST_INNER_OPS:
        return
    for op in reversed(inner):
        if definition(op).is_branch:
            yield from (search.replacing(op, *instantiated(arm, [])) for arm in op.regions)
        elif all(value.type.shape for value in op.results):  # a scalar may be what ends the loop
            data = {value: search.best.known.get(value, counting(value.type)) for value in op.results}
            yield search.replacing(op, [], op.results, data)
