"""Passes that remove ops. The remaining ops still compute the same values as in the user's program."""

import contextlib
from collections.abc import Collection, Iterator

from xladiff.base import Unsupported
from xladiff.ir import Op, inlined, uses
from xladiff.model import Testcase
from xladiff.triage.observations import Observation
from xladiff.triage.shrinking.search import Search, greedy


def inline_calls(search: Search) -> None:
    with contextlib.suppress(Unsupported):
        if search.testcase.graph.functions:
            search.attempt([Testcase(inlined(search.testcase.graph), search.testcase.inputs)])


@greedy
def drop_outputs(search: Search) -> Iterator[Testcase]:
    """Keep only the output that shows the fault, or else drop runs of outputs, halving their length."""
    main, symptom = search.testcase.main, search.best.symptom
    if symptom.mask is not None:
        yield _with_shown_output(search)
    yield search.testcase.rebuilt(main.ops, main.returns, {})  # without dead ops and unused arguments
    size = len(main.returns) // 2
    while size:
        for at in range(0, len(main.returns), size):
            yield search.testcase.rebuilt(main.ops, main.returns[:at] + main.returns[at + size :], {})
        size //= 2


def _with_shown_output(search: Search) -> Testcase:
    main = search.testcase.main
    return search.testcase.rebuilt(main.ops, [main.returns[search.best.symptom.output]], {})


def cut_tail(search: Search) -> None:
    """Bisect for the earliest ops that show the fault.

    The first round returns every value that the dropped ops read, and so finds the fault wherever it flows.
    That can keep ops from fusing, so the second round returns only what no kept op reads.
    """
    for expose_all in (True, False):
        start, low, high = search.best, 0, len(_computing(search.testcase))
        while high - low > 1:
            middle = (low + high) // 2
            if search.attempt([_head(start, middle, expose_all)]):
                innocent = {op.results for op in _computing(start.testcase)[:low]}
                if search.best.symptom.mask is not None:
                    search.attempt([_with_shown_output(search)])
                start, remaining = search.best, _computing(search.testcase)
                low, high = sum(op.results in innocent for op in remaining), len(remaining)
            else:
                low = middle


def _head(seen: Observation, count: int, expose_all: bool) -> Testcase:
    """The testcase with only its first `count` ops that compute."""
    main, computing = seen.testcase.main, _computing(seen.testcase)
    kept, dropped = computing[:count], computing[count:]
    wanted = {*main.returns, *(value for op in dropped for value in uses(op))}
    if not expose_all:
        wanted -= {value for op in kept for value in uses(op)}
    returns = [value for op in kept for value in op.results if value in wanted]
    return seen.testcase.rebuilt(main.ops, returns + [v for v in main.returns if v in main.arguments], {})


def cut_ops(search: Search) -> None:
    """Turn ever shorter runs of ops into arguments that hold their values."""
    size = max(1, len(_computing(search.testcase)) // 2)
    while size:
        ops = _computing(search.testcase)
        runs = [ops[at : at + size] for at in range(0, len(ops), size)] if size < len(ops) else []
        if search.attempt(_as_arguments(search.best, run) for run in runs):
            size = min(size, max(1, len(_computing(search.testcase)) // 2))
        else:
            size //= 2


def _as_arguments(seen: Observation, ops: Collection[Op]) -> Testcase:
    main, gone = seen.testcase.main, {value for op in ops for value in op.results}
    returns = [value for value in main.returns if value not in gone]
    return seen.testcase.rebuilt([op for op in main.ops if gone.isdisjoint(op.results)], returns, seen.known)


@greedy
def return_operands(search: Search) -> Iterator[Testcase]:
    """Return an operand of an output's op in the place of that output."""
    main = search.testcase.main
    producers = {value: op for op in _computing(search.testcase) for value in op.results}
    for output in filter(producers.__contains__, main.returns):
        for operand in filter(producers.__contains__, dict.fromkeys(uses(producers[output]))):
            returns = dict.fromkeys(operand if value is output else value for value in main.returns)
            yield search.testcase.rebuilt(main.ops, list(returns), {})


@greedy
def lift_constants(search: Search) -> Iterator[Testcase]:
    """Turn a constant into an argument."""
    return (_as_arguments(search.best, [op]) for op in search.testcase.main.ops if op.literal is not None)


def _computing(testcase: Testcase) -> list[Op]:
    return [op for op in testcase.main.ops if op.literal is None]
