"""From a failing case to the few ops that make it fail, and their cause."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from xladiff.compare.outputs import compare_output
from xladiff.compare.tolerance import EXACT
from xladiff.errors import Unsupported
from xladiff.graph.editing import uses
from xladiff.graph.ir import Op, Value
from xladiff.graph.testcase import Testcase
from xladiff.judge.backend_outputs import is_quick_to_interpret
from xladiff.judge.preparing import Prepared
from xladiff.model.backend import INTERPRETER, BackendSpec
from xladiff.model.verdict import Status
from xladiff.reference import TooLong
from xladiff.triage.causes import Cause, Diagnosis
from xladiff.triage.diagnose import diagnose
from xladiff.triage.noise import INEXACT
from xladiff.triage.runner import Runner, Truth
from xladiff.triage.shrinking import cuts, regions
from xladiff.triage.shrinking.search import Search
from xladiff.triage.symptoms import REPEATS, Grade, Observation, observe
from xladiff.values.types import Array

_KEEPING_VALUES = (
    cuts.inline_calls,
    cuts.drop_outputs,
    cuts.cut_tail,
    cuts.cut_ops,
    cuts.return_operands,
    regions.enter_regions,
)
_HARMLESS_FINDS = 8
_BUGS = (Cause.MISCOMPILE, Cause.CRASH, Cause.HANG, Cause.NONDETERMINISM)


@dataclass(frozen=True)
class Located:
    observation: Observation  # with the user's own values
    diagnosis: Diagnosis
    clearest: Observation  # the same, unless other inputs prove more


def calibrate(
    runner: Runner, prepared: Prepared, testcase: Testcase, reference: BackendSpec | None
) -> Truth | None:
    """Set the runner up so that its truth is the golden, if any right evaluation is. Gives that truth."""
    try:
        try:
            truth = runner.truth(testcase)
        except TooLong:
            runner.borrows_loops = True
            truth = runner.truth(testcase)
    except Unsupported:
        return None
    rounds = any(taken & INEXACT for taken in truth.liberties.values())
    authority = reference or BackendSpec.parse(INTERPRETER)
    if rounds and not is_golden(prepared, truth.outputs) and authority.name != runner.backend.name:
        with contextlib.suppress(Unsupported):
            if reference or is_quick_to_interpret(runner.session, prepared.program):
                other = replace(runner, authority=authority).truth(testcase)
                if is_golden(prepared, other.outputs):
                    runner.authority = authority
                    return other
    return truth


def is_golden(prepared: Prepared, outputs: Sequence[Array]) -> bool:
    expected = prepared.expected or ()
    return len(outputs) == len(expected) and all(
        compare_output(output, expected[index], prepared.tolerance(index)).passed
        for index, output in enumerate(outputs)
    )


def first_observation(runner: Runner, testcase: Testcase, status: Status) -> Observation | None:
    repeat = REPEATS if status is Status.NONDETERMINISTIC else 2
    seen = observe(runner, testcase, repeat, needs_truth=status is Status.DIFFERS)
    if seen is None and runner.tolerance:
        runner.tolerance = EXACT
        return first_observation(runner, testcase, status)
    return seen


def locate(
    runner: Runner, first: Observation, improved: Callable[[Observation], None] | None = None
) -> Located:
    """A harmless difference may stand in front of a bug. So its ops are cut out, and the search goes on."""
    earliest = found = _narrowed(runner, first, improved)
    rest: Observation | None = first
    for _ in range(_HARMLESS_FINDS):
        if found.diagnosis.cause in _BUGS:
            return found
        rest = rest and _healed(runner, rest, found.observation)
        if rest is None or rest.symptom.grade is Grade.SLIGHT:
            break
        found = _narrowed(runner, rest, None)
    if found.diagnosis.cause is not Cause.MISCOMPILE and (inner := _ahead_of_rounding(runner, first)):
        found = _narrowed(runner, inner, None)
    return found if found.diagnosis.cause is Cause.MISCOMPILE else earliest


def _ahead_of_rounding(runner: Runner, whole: Observation) -> Observation | None:
    """A gross difference in the last exact values, or in those that enter a loop: later ops may blur it."""
    search = Search(runner, whole)
    cuts.inline_calls(search)
    main, truth = search.testcase.main, search.best.truth
    if truth is None:
        return None
    exact: set[Value] = set()
    loose: set[Value] = set()
    exposed: list[Value] = []
    for op in main.ops:
        is_exact = not truth.liberties.get(op) and loose.isdisjoint(uses(op))
        if not is_exact:
            exposed += [
                value for value in uses(op) if value in exact or (op.kind == "while" and value in loose)
            ]
        if op.literal is None:
            (exact if is_exact else loose).update(op.results)
    exposed += [value for value in main.returns if value in exact]
    seen = (
        observe(runner, search.testcase.rebuilt(main.ops, list(dict.fromkeys(exposed)), {}))
        if exposed
        else None
    )
    return seen if seen and not seen.symptom.signature and seen.symptom.grade >= Grade.GROSS else None


def _narrowed(runner: Runner, first: Observation, improved: Callable[[Observation], None] | None) -> Located:
    search = Search(runner, first, improved)
    search.settle(_KEEPING_VALUES)
    return Located(search.best, *diagnose(runner, search.best))


def _healed(runner: Runner, whole: Observation, part: Observation) -> Observation | None:
    """`whole` with the right values in place of what `part` gets wrong."""
    search = Search(runner, whole)
    cuts.inline_calls(search)
    places = {
        (op.name, op.line) for op in part.testcase.main.ops if op.line is not None and op.literal is None
    }
    results = {op.results for op in part.testcase.main.ops if op.literal is None}

    def is_at_fault(op: Op) -> bool:
        return op.results in results or (op.name, op.line) in places

    if not any(map(is_at_fault, search.testcase.main.ops)):
        regions.enter_regions(search)
    ops = list(filter(is_at_fault, search.testcase.main.ops))
    healed = cuts.without(search.best, ops)
    return observe(runner, healed) if ops and healed.main.returns and healed.main.ops else None
