"""Taking ops away. Those that stay still compute the values that they did in the user's program."""

import contextlib
from collections.abc import Collection, Iterator, Sequence

from xladiff.base.errors import Unsupported
from xladiff.ir.editing import inlined, uses
from xladiff.ir.graph import Op, Value
from xladiff.model.testcase import Testcase
from xladiff.triage.shrinking.search import Search
from xladiff.triage.symptoms import Observation


def inline_calls(search: Search) -> None:
    with contextlib.suppress(Unsupported):
        if search.testcase.graph.functions:
            search.attempt([Testcase(inlined(search.testcase.graph), search.testcase.inputs)])


def drop_outputs(search: Search) -> None:
    def candidates(search: Search) -> Iterator[Testcase]:
        main, symptom = search.testcase.main, search.best.symptom
        shown = [main.returns[symptom.output]] if symptom.mask is not None else []
        choices = [shown, main.returns]
        size = len(main.returns) // 2
        while size:
            choices += [
                main.returns[:at] + main.returns[at + size :] for at in range(0, len(main.returns), size)
            ]
            size //= 2
        return (search.testcase.rebuilt(main.ops, returns, {}) for returns in choices)

    search.exhaust(candidates)


def cut_tail(search: Search) -> None:
    """Bisect for the earliest ops that show the fault.

    Returning all that the rest would read finds it wherever it flows. That can keep ops from fusing, so
    the second round returns only what no remaining op reads.
    """
    for expose_all in (True, False):
        start, low, high = search.best, 0, len(_computing(search.testcase))
        while high - low > 1:
            middle = (low + high) // 2
            if search.attempt([_head(start, middle, expose_all)]):
                cleared = {op.results for op in _computing(start.testcase)[:low]}
                _keep_shown_output(search)
                start, left = search.best, _computing(search.testcase)
                low, high = sum(op.results in cleared for op in left), len(left)
            else:
                low = middle


def _keep_shown_output(search: Search) -> None:
    main, symptom = search.testcase.main, search.best.symptom
    if symptom.mask is not None:
        search.attempt([search.testcase.rebuilt(main.ops, [main.returns[symptom.output]], {})])


def _head(seen: Observation, count: int, expose_all: bool) -> Testcase:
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
        if search.attempt(without(search.best, run) for run in runs):
            size = min(size, max(1, len(_computing(search.testcase)) // 2))
        else:
            size //= 2


def without(seen: Observation, ops: Collection[Op]) -> Testcase:
    main, gone = seen.testcase.main, {value for op in ops for value in op.results}
    returns = [value for value in main.returns if value not in gone]
    return seen.testcase.rebuilt([op for op in main.ops if gone.isdisjoint(op.results)], returns, seen.known)


def return_operands(search: Search) -> None:
    """Return what an output is made of, in its place."""

    def candidates(search: Search) -> Iterator[Testcase]:
        main = search.testcase.main
        made = {value: op for op in _computing(search.testcase) for value in op.results}
        for output in (value for value in main.returns if value in made):
            for operand in (value for value in dict.fromkeys(uses(made[output])) if value in made):
                yield search.testcase.rebuilt(main.ops, _swapped(main.returns, output, operand), {})

    search.exhaust(candidates)


def lift_constants(search: Search) -> None:
    search.exhaust(lambda s: (without(s.best, [op]) for op in s.testcase.main.ops if op.literal is not None))


def _swapped(values: Sequence[Value], old: Value, new: Value) -> list[Value]:
    return list(dict.fromkeys(new if value is old else value for value in values))


def _computing(testcase: Testcase) -> list[Op]:
    return [op for op in testcase.main.ops if op.literal is None]
