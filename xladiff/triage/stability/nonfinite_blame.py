"""Which NaN of an audit matters, and whether the program or the compiler made it."""

from collections.abc import Sequence
from dataclasses import replace

from xladiff.auditing import Finding, Findings, Nonfinite, OutOfTime, Runner, flattened, is_finite
from xladiff.base import Array, InternalError, Rounding, XladiffError
from xladiff.ir import Block, uses
from xladiff.model import Testcase
from xladiff.triage.stability.analysis import analyse
from xladiff.triage.stability.findings import Stability


def with_stability(
    runner: Runner, testcase: Testcase, plain: Sequence[Array], findings: Findings
) -> tuple[Findings, Stability]:
    """The program's stability, and the audit's findings with their `first_nonfinite`.

    An op that took a lawful freedom becomes a fault, if that leads to a NaN which the program does not have.
    """
    try:
        stability = runner.in_worker(analyse, testcase, plain, bool(findings.births))
    except InternalError:
        raise
    except (OutOfTime, XladiffError) as error:
        why = error.message if isinstance(error, XladiffError) else "the time ran out"
        stability = Stability(unknown=why, is_cut_short=True)
    born = _decisive_birth(runner, testcase, plain, findings, stability)
    ops = findings.ops
    if born is not None and not born.is_derivative:
        is_derivative = stability.nonfinite_ops.get(born.op.number, born.op.place.is_backward)
        born = replace(born, is_derivative=is_derivative)
    if born is not None and (after := born.after) is not None:
        ops = tuple(after if each.number == after.number else each for each in ops)
    return replace(findings, ops=ops, first_nonfinite=born), stability


def _decisive_birth(
    runner: Runner, testcase: Testcase, plain: Sequence[Array], findings: Findings, stability: Stability
) -> Nonfinite | None:
    broken = {at for at, array in enumerate(plain) if not is_finite(array)}
    faulty = {each.number for each in findings.faults}
    births = [each for each in findings.births if not broken or broken.intersection(each.op.outputs)]
    if wrong := next((x for x in births if x.made_by == "compiler" and x.op.number in faulty), None):
        return wrong
    if stability.unknown:
        first = next(iter(births), None)
        return first and replace(first, made_by="unknown")
    only_on_backend = [each for each in births if each.op.number not in stability.nonfinite_ops]
    sound = set(stability.unexplained) - stability.output_digits.keys()
    suspect = next((each for each in only_on_backend if sound.intersection(each.op.outputs)), None)
    if suspect is not None and (blamed := _blamed_on_compiler(runner, testcase, plain, findings, suspect)):
        return blamed
    if (traced := stability.birth) is not None:
        device = next((each.op.device for each in births if each.op.number == traced.op.number), None)
        return replace(traced, op=replace(traced.op, device=device))
    if stability.unexplained:
        return _birth_by_rounding([*only_on_backend, *births], stability, plain)
    if broken:
        # A NaN that is in no input must come from some op, even if it could not be traced back to one.
        is_born = any(map(_has_nan, plain)) and not any(map(_has_nan, testcase.inputs))
        return next(iter(births), None) if is_born else None
    return _birth_behind_finite_outputs(births, stability)


def _has_nan(array: Array) -> bool:
    return bool((array != array).any())


def _birth_by_rounding(
    births: Sequence[Nonfinite], stability: Stability, plain: Sequence[Array]
) -> Nonfinite | None:
    """The birth of a NaN that the backend has and the reference lacks, as a last bit differed."""
    unexplained, evidence = set(stability.unexplained), "whether it is born depends on how the last bit falls"
    for born in births:
        if outputs := tuple(sorted(unexplained.intersection(born.op.outputs))):
            return replace(born, op=replace(born.op, evidence=evidence, outputs=outputs), made_by="program")
    for unstable in stability.unstable:
        if unexplained.intersection(unstable.op.outputs):
            kind = "nan" if any(_has_nan(plain[at]) for at in unexplained) else "inf"
            return Nonfinite(replace(unstable.op, evidence=evidence, element=None), kind, "program")
    return None


def _birth_behind_finite_outputs(births: Sequence[Nonfinite], stability: Stability) -> Nonfinite | None:
    """An overflow can also do harm by turning into a finite number, as in 1 / inf."""
    harmful = {each.op.number: each.op.outputs for each in stability.unstable}
    born = next((each for each in births if each.op.number in harmful), next(iter(births), None))
    if born is None:
        return None
    op = replace(born.op, outputs=harmful.get(born.op.number, ()))
    return replace(born, op=op, made_by="program", is_harmless=not op.outputs)


def _blamed_on_compiler(
    runner: Runner, testcase: Testcase, plain: Sequence[Array], findings: Findings, born: Nonfinite
) -> Nonfinite | None:
    """The birth with the earlier op that spoiled its operands. None if rounding could give those."""
    feeding = _upstream_ops(flattened(testcase).main, born.op.number)
    earlier = [each for each in findings.ops if each.cause and each.number in feeding]
    after: Finding | None = min(earlier, key=lambda each: each.urgency, default=None)
    if after is not None and after.rounding is Rounding.BEYOND:
        return replace(born, made_by="compiler", after=after)
    try:
        if runner.rounding(testcase, plain) is not Rounding.BEYOND:
            return None
    except (OutOfTime, XladiffError):
        return replace(born, made_by="unknown")
    leads = "but that leads to a NaN or an infinity which the program does not have"
    after = after and replace(after, rounding=Rounding.BEYOND, evidence=f"{after.evidence}, {leads}")
    return replace(born, made_by="compiler", after=after)


def _upstream_ops(main: Block, number: int) -> set[int]:
    """The numbers of the ops that this one depends on, with all ops of a loop or branch on the way."""
    ops = list(main.walk())
    numbers, op = {each: at for at, each in enumerate(ops)}, ops[number]
    live, found = set(op.operands), set[int]()
    for outer in reversed(main.ops):
        inside = [outer, *(each for region in outer.regions for each in region.walk())]
        if not live.isdisjoint(outer.results) or op in inside:
            live.update(uses(outer))
            found.update(numbers[each] for each in inside)
    return found
