"""The analysis of one program on its inputs, which runs in a worker.

One paired run clears a sound program. More are made only if an output has lost its digits or is not finite.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.auditing import Place, flattened, is_finite
from xladiff.base import Array, Unsupported
from xladiff.ir import Dataflow, Graph, Op
from xladiff.model import Testcase
from xladiff.ops import as_double, is_long_double
from xladiff.sharding import unsharded
from xladiff.triage.stability.birth_reasons import is_derivative
from xladiff.triage.stability.births import swallowed_birth, traced_birth
from xladiff.triage.stability.findings import Remedy, Stability, UnstableOp
from xladiff.triage.stability.harm import harmed_outputs, misled_outputs
from xladiff.triage.stability.kinds import described
from xladiff.triage.stability.losses import losses_by_op
from xladiff.triage.stability.remedies import RemedySearch, Widening, reads_float_bits
from xladiff.triage.stability.runs.digits import Pair, lost_elements, right_digits
from xladiff.triage.stability.runs.nan_watch import NanWatch
from xladiff.triage.stability.runs.paired_run import PairedRun
from xladiff.triage.stability.runs.trails import RecordedRun
from xladiff.triage.stability.samples import Numbering

_FIRST_RECORD_BYTES, _RECORD_BYTES = 64 << 20, 256 << 20


def analyse(testcase: Testcase, given: Sequence[Array] | None = None, has_births: bool = True) -> Stability:
    """Where the program loses its digits, and where the NaNs and infinities of its outputs are born.

    `given` are a backend's outputs, and `has_births` says whether the backend met a NaN or an infinity on the
    way. Both only select the NaNs and infinities to trace. They do not affect which ops are unstable.
    """
    try:
        with np.errstate(all="ignore"):
            return _analysed(flattened(testcase), given, has_births)
    except Unsupported as error:
        return Stability(unknown=error.message)


def _analysed(flat: Testcase, given: Sequence[Array] | None, has_births: bool) -> Stability:
    graph, inputs, number = unsharded(flat.graph), flat.inputs, _numbering(flat.graph)
    watch = NanWatch()
    is_watched = has_births or not all(map(is_finite, given or ()))
    recording = _recorded(graph, inputs, False, watch if is_watched else None)
    # A value that overflows f64 on the way may yet end finite, which long double shows.
    if recording.run.is_coarse and not all(np.isfinite(x.precise).all() for x in recording.outputs):
        recording = _recorded(graph, inputs, True, None)
    latest = recording.run.latest
    digits = {number(op): right_digits(x, lost_elements(x)) for op, x in latest.items() if not x.is_exact}
    flow = Dataflow(graph)
    stability = _instability(recording, flow, number)
    ours = [each.rounded for each in recording.outputs]
    if given is None or [x.shape for x in given] != [x.shape for x in ours]:
        given = ours
    broken = [at for at, array in enumerate(given) if not is_finite(array)]
    if broken:
        birth = traced_birth(flow, recording, watch, _shared_nonfinite(broken, given, ours), number)
    else:
        birth = swallowed_birth(flow, recording, watch, number)
    return replace(
        stability,
        op_digits=digits,
        birth=birth,
        unexplained=tuple(at for at in broken if (~np.isfinite(given[at]) & np.isfinite(ours[at])).any()),
        nonfinite_ops={number(op): is_derivative(flow, op) for op in watch.nonfinite_ops},
    )


def _in_double(pair: Pair) -> Pair:
    """The pair in f64 at most, since a long double cannot be sent out of the worker."""
    return pair._replace(precise=as_double(pair.precise)) if is_long_double(pair.precise) else pair


def _numbering(graph: Graph) -> Numbering:
    """Each op's number in the audit. One that unsharding rewrote is known by its place in the source."""
    ops = list(enumerate(graph.main.walk()))
    numbers, places = {op: at for at, op in ops}, {Place.of(op): at for at, op in reversed(ops)}
    return lambda op: numbers[op] if op in numbers else places.get(Place.of(op), len(ops))


def _recorded(
    graph: Graph, inputs: Sequence[Array], is_thorough: bool, watch: NanWatch | None
) -> RecordedRun:
    """A paired run. A thorough one computes even large elementwise ops in long double."""
    run = PairedRun(graph, inputs, is_thorough, _FIRST_RECORD_BYTES, watch)
    room = max(_RECORD_BYTES, sum(array.nbytes for array in inputs) // 2)
    return RecordedRun(run, run.outputs(), lambda: PairedRun(graph, inputs, is_thorough, room))


def _instability(recording: RecordedRun, flow: Dataflow, number: Numbering) -> Stability:
    """The unstable ops with their remedies, and the outputs that they harm."""
    lost = {at: indices for at, each in enumerate(recording.outputs) if len(indices := lost_elements(each))}
    misled = misled_outputs(recording)
    only_misled = misled.keys() - lost.keys()
    lost = misled | lost
    if not lost:
        return Stability()
    found = losses_by_op(recording, lost, only_misled)
    blamed = {at: lost[at] for each in found for at in each.outputs}
    harmed = harmed_outputs(recording, blamed) if blamed else {}
    found = [replace(each, outputs=outputs) for each in found if (outputs := each.outputs & harmed.keys())]
    if not found:
        return Stability()
    suspects = [each.typical.link.execution.owner for each in found]
    widening = RemedySearch(recording.run, harmed, lost).fewest(suspects)
    needed = widening.ops if widening and widening.is_minimal else ()
    ops: dict[int, UnstableOp] = {}
    for each in (op for losses in found for op in described(losses, needed, flow, number)):
        remedy = _remedy(recording.run.graph, widening, each, number)
        ops.setdefault(each.op.number, replace(each, remedy=remedy))
    digits = {at: right_digits(each, lost[at]) for at, each in harmed.items()}
    outputs_as_known = tuple(_in_double(harmed.get(at, x)) for at, x in enumerate(recording.outputs))
    return Stability(tuple(ops.values()), digits, outputs=outputs_as_known)


def _remedy(graph: Graph, widening: Widening | None, unstable: UnstableOp, number: Numbering) -> Remedy:
    if widening is None or not widening.digits.keys() >= set(unstable.op.outputs):
        return Remedy(is_complete=not reads_float_bits(graph))
    ops: list[Op] = sorted(widening.ops, key=number)
    digits = min(widening.digits[at] for at in unstable.op.outputs)
    return Remedy(widening.type.name, tuple(map(Place.of, ops)), digits, widening.is_minimal)


def _shared_nonfinite(
    broken: Sequence[int], given: Sequence[Array], ours: Sequence[Array]
) -> dict[int, Array]:
    """By output, the backend's NaNs that the reference has too. If there are none, its infinities."""
    for test in (np.isnan, np.isinf):
        found = {at: np.flatnonzero(test(given[at]) & ~np.isfinite(ours[at])) for at in broken}
        if any(map(len, found.values())):
            return {at: indices for at, indices in found.items() if len(indices)}
    return {}
