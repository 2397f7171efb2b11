"""Runs one case on one backend, and compares its outputs with the golden."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from xladiff.backends import profile_of
from xladiff.base import (
    EXACT,
    Array,
    InternalError,
    OutputComparison,
    TensorType,
    Tolerance,
    Unsupported,
    XladiffError,
    compare_output,
    counted,
    draw,
    name_at,
    working_on,
)
from xladiff.checking.preparing import Prepared, prepare
from xladiff.checking.variation import allowing_rounding, is_free_to_vary, with_variation
from xladiff.model import BackendSpec, Case, Run, Status, Verdict
from xladiff.runtime import Cancelled, Session, spill_inputs

_MOST_PICTURES = 4


def check_case(session: Session, case: Case, backend: BackendSpec, repeat: int = 1) -> Verdict:
    def work() -> Verdict:
        prepared = prepare(session, case, backend).require_golden()
        prepared = replace(prepared, inputs=spill_inputs(prepared.inputs))
        return check_prepared(session, prepared, backend, repeat)

    return guarded(case.name, backend, work)


def check_prepared(
    session: Session, prepared: Prepared, backend: BackendSpec, repeat: int = 1, pictures: bool = False
) -> Verdict:
    def work() -> Verdict:
        is_alone = needs_own_worker(prepared.case, backend)
        try:
            run = session.run(prepared.program, backend, prepared.inputs, repeat, fresh=is_alone)
        except Unsupported as error:
            if not (prepared.allows_rounding and profile_of(backend).is_reference):
                raise
            from xladiff.checking.rounding.golden import without_the_reference

            return unless_edited(prepared, without_the_reference(session, prepared, backend, error))
        return judge(prepared, backend, run, pictures, session)

    return guarded(prepared.case.name, backend, work)


def needs_own_worker(case: Case, backend: BackendSpec) -> bool:
    """Wrong code can corrupt its worker's memory, and the next case would crash for no fault of its own."""
    is_known_to_fail = any(xfail.backend.name == backend.name for xfail in case.xfails)
    return is_known_to_fail and profile_of(backend).corrupts_worker


def guarded(case: str, backend: BackendSpec, work: Callable[[], Verdict]) -> Verdict:
    """Whatever goes wrong becomes the verdict, so that one case never stops the rest."""
    started = time.perf_counter()
    try:
        with working_on(case):
            verdict = work()
    except Cancelled:
        raise
    except Exception as error:
        verdict = failed(case, backend, error)
    return replace(verdict, seconds=time.perf_counter() - started)


def failed(case: str, backend: BackendSpec, error: Exception) -> Verdict:
    return Verdict.of_error(
        case, str(backend), error if isinstance(error, XladiffError) else InternalError.of(error)
    )


def judge(
    prepared: Prepared, backend: BackendSpec, run: Run, pictures: bool = False, session: Session | None = None
) -> Verdict:
    """The verdict on a run. Without a session, rounding is not allowed for."""
    assert prepared.expected
    if run.other_outputs is not None:
        return unstable(prepared, backend, run, pictures)
    verdict = compare(prepared, backend, run.outputs, prepared.expected, pictures)
    if (
        session is not None
        and verdict.status is Status.DIFFERS
        and is_free_to_vary(session, prepared, backend)
    ):
        verdict = with_variation(session, prepared, backend, run.outputs, verdict)
        if verdict.passed:
            return replace(unless_edited(prepared, verdict), cached=run.cached)
        prepared = allowing_rounding(prepared)
    if prepared.allows_rounding and session is not None:
        from xladiff.checking.rounding.golden import (
            against_golden,  # the plain gate does without the reference
        )

        verdict = against_golden(session, prepared, backend, run.outputs, verdict, is_own_run=True)
    return replace(unless_edited(prepared, verdict), cached=run.cached)


def unless_edited(prepared: Prepared, verdict: Verdict) -> Verdict:
    """Nothing passes against a golden that was changed after it was recorded."""
    if prepared.golden_edited:
        edited = "the golden is not the one that was recorded"
        hint = "record it again with xladiff record --update"
        if verdict.status.passed:
            return Verdict(verdict.case, verdict.backend, Status.INVALID, f"{edited}, so it is stale", hint)
        verdict = replace(verdict, message=f"{verdict.message}, and {edited}", hint=hint)
    return verdict


def unstable(prepared: Prepared, backend: BackendSpec, run: Run, pictures: bool = False) -> Verdict:
    """The verdict on a backend that differs from itself, from one run or from one device to the next."""
    assert run.other_outputs is not None
    verdict = compare(prepared, backend, run.other_outputs, run.outputs, pictures, lambda _: EXACT)
    if where := run.disagreement:
        first, other = where.devices
        message = (
            f"device {other} disagrees with device {first} on the shard {where.shard}: {verdict.message}"
        )
        hint = "their copies must be equal; in a shard_map, a psum or an all_gather may be missing"
        return replace(verdict, message=message, hint=hint)
    return replace(
        verdict, status=Status.NONDETERMINISTIC, message=f"from one run to the next, {verdict.message}"
    )


def compare(
    prepared: Prepared,
    backend: BackendSpec,
    actual: Sequence[Array],
    expected: Sequence[Array],
    pictures: bool = False,
    tolerance: Callable[[int], Tolerance] | None = None,
) -> Verdict:
    tolerance = tolerance or prepared.tolerance
    pairs = list(zip(actual, expected, strict=False))
    names = prepared.program.output_names
    outputs = tuple(
        replace(compare_output(*pair, tolerance(index), index), name=name_at(names, index))
        for index, pair in enumerate(pairs)
    )
    status, message = _outcome(outputs)
    if len(actual) != len(expected):
        status = Status.DIFFERS
        message = f"it gives {counted(len(actual), 'output')}, but {len(expected):,} were expected"
    elif misfit := _against_signature(actual, prepared.program.outputs):
        status, message = Status.DIFFERS, misfit
    drawn = [
        output.index for output in outputs if pictures and output.mismatches and not output.shape_differs
    ]
    drawings = tuple(draw(*pairs[index], tolerance(index), index) for index in drawn[:_MOST_PICTURES])
    return Verdict(prepared.case.name, str(backend), status, message, outputs=outputs, pictures=drawings)


def _outcome(outputs: Sequence[OutputComparison]) -> tuple[Status, str]:
    failing = [output for output in outputs if not output.passed]
    if not failing:
        tolerated = sum(output.tolerated for output in outputs)
        if tolerated:
            return Status.WITHIN_TOLERANCE, f"the tolerance covers {counted(tolerated, 'unequal element')}"
        return Status.EXACT, ""
    first = failing[0]
    if first.shape_differs:
        message = f"{first.label} is {first.type}, but {first.expected_type} was expected"
    else:
        message = f"{first.label} differs in {first.mismatches:,} of {counted(first.elements, 'element')}"
    more = f" (and {counted(len(failing) - 1, 'more output')})" if len(failing) > 1 else ""
    return Status.DIFFERS, message + more


def _against_signature(actual: Sequence[Array], types: Sequence[TensorType]) -> str:
    """A golden of another type compares by value, which must not excuse an output of another type."""
    if len(actual) != len(types):
        return f"it gives {counted(len(actual), 'output')}, but the function returns {len(types):,}"
    for index, (array, type) in enumerate(zip(actual, types, strict=True)):
        if array.dtype != type.element.dtype or not type.admits(array.shape):
            return f"output {index} is {TensorType.of(array)}, but the function returns {type}"
    return ""


def with_expectation(session: Session, case: Case, backend: BackendSpec, verdict: Verdict) -> Verdict:
    """Apply the case's `[xfail]` table."""
    if (
        not case.xfails
        or verdict.is_fault_elsewhere
        or not (verdict.status.passed or verdict.status.backend_failed)
    ):
        return verdict
    try:
        version = session.identity(backend).version
    except XladiffError:
        return verdict
    covering = [xfail for xfail in case.xfails if xfail.covers(backend, version)]
    if covering and verdict.status.backend_failed:
        return replace(verdict, xfail="expected", hint=covering[0].reason)
    # The mark is about the case's own inputs, and says nothing of those of other sizes.
    if strict := [xfail for xfail in covering if xfail.strict and not verdict.shape_params]:
        message = f"it passes, but was expected to fail: {strict[0].reason}"
        return replace(verdict, xfail="unexpected-pass", message=message, hint="remove it from [xfail]")
    return verdict
