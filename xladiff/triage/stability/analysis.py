"""The analysis of one program on its inputs. It runs in a worker.

One paired run clears a sound program. Only if an output has lost its digits or is not finite is there more.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.auditing.exposing.segments import flattened
from xladiff.auditing.findings import Place
from xladiff.auditing.nonfinite import is_finite
from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array
from xladiff.ir.graph import Graph, Op
from xladiff.model.testcase import Testcase
from xladiff.ops.precision import is_long_double
from xladiff.ops.step import as_double
from xladiff.sharding.unsharding import unsharded
from xladiff.triage.stability.birth_reasons import ProgramFacts
from xladiff.triage.stability.births import swallowed_birth, traced_birth
from xladiff.triage.stability.findings import Remedy, Stability, UnstableOp
from xladiff.triage.stability.harm import harmed_outputs, misled_outputs
from xladiff.triage.stability.kinds import described
from xladiff.triage.stability.losses import culprits
from xladiff.triage.stability.remedies import RemedySearch, Widening, reads_float_bits
from xladiff.triage.stability.runs.digits import Pair, lost_elements, right_digits
from xladiff.triage.stability.runs.nan_watch import NanWatch
from xladiff.triage.stability.runs.paired_run import PairedRun
from xladiff.triage.stability.runs.trails import RecordedRun
from xladiff.triage.stability.samples import Numbering

_FIRST_RECORD_BYTES, _RECORD_BYTES = 64 << 20, 256 << 20


def analyse(testcase: Testcase, given: Sequence[Array] | None = None, has_births: bool = True) -> Stability:
    """`given` are a backend's outputs, and `has_births` says whether it met a NaN or an infinity on the way.

    They only say which of those to account for. What is unstable does not depend on them.
    """
    try:
        with np.errstate(all="ignore"):
            return _analysed(flattened(testcase), given, has_births)
    except Unsupported as error:
        return Stability(unknown=error.message)


def _analysed(flat: Testcase, given: Sequence[Array] | None, has_births: bool) -> Stability:
    graph, inputs, number = unsharded(flat.graph), flat.inputs, _numbering(flat.graph)
    watch = NanWatch()
    watches = has_births or not all(map(is_finite, given or ()))
    recording = _recorded(graph, inputs, False, watch if watches else None)
    # What overflows f64 may yet have a true value that fits.
    if recording.run.is_coarse and not all(np.isfinite(x.precise).all() for x in recording.outputs):
        recording = _recorded(graph, inputs, True, None)
    outputs = recording.outputs
    latest = (each for each in recording.run.latest.items() if not each[1].is_exact)
    digits = {number(op): right_digits(value, lost_elements(value)) for op, value in latest}
    facts = ProgramFacts(graph)
    unstable, harmed, output_digits = _unstable(graph, inputs, recording, facts, number)
    ours = [each.rounded for each in outputs]
    if given is None or [x.shape for x in given] != [x.shape for x in ours]:
        given = ours
    broken = [at for at, array in enumerate(given) if not is_finite(array)]
    shared = _shared_nonfinite(broken, given, ours)
    birth = (
        traced_birth(facts, recording, watch, shared, number)
        if broken
        else swallowed_birth(facts, recording, watch, number)
    )
    return Stability(
        unstable,
        output_digits,
        digits,
        birth,
        tuple(at for at in broken if (~np.isfinite(given[at]) & np.isfinite(ours[at])).any()),
        {number(op): facts.is_derivative(op) for op in watch.nonfinite_ops},
        outputs=tuple(_in_double(harmed.get(at, each)) for at, each in enumerate(outputs))
        if unstable
        else (),
    )


def _in_double(pair: Pair) -> Pair:
    """A long double cannot leave the worker."""
    return pair._replace(precise=as_double(pair.precise)) if is_long_double(pair.precise) else pair


def _numbering(graph: Graph) -> Numbering:
    """An op that was rewritten for one device is known by its place."""
    ops = list(enumerate(graph.main.walk()))
    numbers, places = {op: at for at, op in ops}, {Place.of(op): at for at, op in reversed(ops)}
    return lambda op: numbers[op] if op in numbers else places.get(Place.of(op), len(ops))


def _recorded(
    graph: Graph, inputs: Sequence[Array], is_thorough: bool, watch: NanWatch | None
) -> RecordedRun:
    run = PairedRun(graph, inputs, is_thorough, _FIRST_RECORD_BYTES, watch)
    room = max(_RECORD_BYTES, sum(array.nbytes for array in inputs) // 2)
    return RecordedRun(run, run.outputs(), lambda: PairedRun(graph, inputs, is_thorough, room))


def _unstable(
    graph: Graph,
    inputs: Sequence[Array],
    recording: RecordedRun,
    facts: ProgramFacts,
    number: Numbering,
) -> tuple[tuple[UnstableOp, ...], dict[int, Pair], dict[int, float]]:
    """The ops, the outputs that they harm, and the right digits of those."""
    lost = {at: indices for at, each in enumerate(recording.outputs) if len(indices := lost_elements(each))}
    misled = misled_outputs(graph, inputs, recording)
    lost, turned = misled | lost, misled.keys() - lost.keys()
    found = culprits(recording, lost, turned) if lost else []
    blamed = {at: lost[at] for each in found for at in each.outputs}
    harmed = harmed_outputs(graph, inputs, recording, blamed) if blamed else {}
    found = [replace(each, outputs=outputs) for each in found if (outputs := each.outputs & harmed.keys())]
    if not found:
        return (), {}, {}
    suspects = [each.typical.link.execution.owner for each in found]
    widening = RemedySearch(graph, inputs, recording.run, harmed, lost).fewest(suspects)
    needed = widening.ops if widening and widening.is_minimal else ()
    ops: dict[int, UnstableOp] = {}
    for each in (op for culprit in found for op in described(culprit, needed, facts, number)):
        ops.setdefault(each.op.number, replace(each, remedy=_remedy(graph, widening, each, number)))
    return tuple(ops.values()), harmed, {at: right_digits(each, lost[at]) for at, each in harmed.items()}


def _remedy(graph: Graph, widening: Widening | None, unstable: UnstableOp, number: Numbering) -> Remedy:
    if widening is None or not widening.digits.keys() >= set(unstable.op.outputs):
        return Remedy(is_complete=not reads_float_bits(graph))
    ops: list[Op] = sorted(widening.ops, key=number)
    digits = min(widening.digits[at] for at in unstable.op.outputs)
    return Remedy(widening.type.name, tuple(map(Place.of, ops)), digits, widening.is_minimal)


def _shared_nonfinite(
    broken: Sequence[int], given: Sequence[Array], ours: Sequence[Array]
) -> dict[int, Array]:
    """An infinity in an output may be meant, so NaNs come first."""
    for test in (np.isnan, np.isinf):
        found = {at: np.flatnonzero(test(given[at]) & ~np.isfinite(ours[at])) for at in broken}
        if any(map(len, found.values())):
            return {at: indices for at, indices in found.items() if len(indices)}
    return {}
