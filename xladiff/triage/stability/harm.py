"""Further precise runs, which confirm that an output really loses the digits that the paired run lost."""

from collections.abc import Mapping, Sequence

import numpy as np

from xladiff.base import Array, element_of
from xladiff.ir import Op, Value
from xladiff.ops import widen
from xladiff.oracle import CALIBRATION, Budget
from xladiff.triage.stability.runs.arithmetic import Arithmetic
from xladiff.triage.stability.runs.digits import Pair, absolute_errors, lost_elements
from xladiff.triage.stability.runs.paired_run import PairedRun, SingleRun, is_extended
from xladiff.triage.stability.runs.trails import RecordedRun


def harmed_outputs(recording: RecordedRun, lost: Mapping[int, Array]) -> dict[int, Pair]:
    """The outputs among `lost` that really lose digits, each with its best known true value."""
    run, outputs = recording.run, {at: recording.outputs[at] for at in lost}
    # A precise run that follows the rounded run's choices can be wrong, so an independent one must agree.
    if (run.has_other_choices or run.is_coarse) and (true := _precise_outputs(run)):
        outputs = {at: pair._replace(precise=true[at]) for at, pair in outputs.items()}
        outputs = {at: pair for at, pair in outputs.items() if len(lost_elements(pair))}
    small = [at for at, pair in outputs.items() if _is_small_beside_the_rest(pair, lost[at])]
    if small and (moved := _precise_outputs(run, is_jittered=True)):
        for at in small:
            error, doubt = (
                np.median(absolute_errors(outputs[at]._replace(rounded=each).at(lost[at])))
                for each in (outputs[at].rounded, moved[at])
            )
            # Such elements are zero to within the inputs' rounding, like the empty bins of a spectrum.
            if error <= CALIBRATION.input_rounding_factor * doubt:
                del outputs[at]
    return outputs


def misled_outputs(recording: RecordedRun) -> dict[int, Array]:
    """The lost elements of the float outputs, if a loop or a branch went another way than it truly does."""
    if recording.run.wrong_turn is None or (true := _precise_outputs(recording.run)) is None:
        return {}
    floats = {at: pair for at, pair in enumerate(recording.outputs) if pair.element.is_inexact}
    lost = {at: lost_elements(pair._replace(precise=true[at])) for at, pair in floats.items()}
    return {at: indices for at, indices in lost.items() if len(indices)}


def _is_small_beside_the_rest(pair: Pair, lost: Array) -> bool:
    """Whether the errors of these elements are no more than the rounding of the output's largest."""
    if not pair.element.is_inexact:
        return False
    sizes = np.abs(widen(pair.precise))
    share = min(CALIBRATION.input_rounding_factor**2 * pair.roundoff, pair.most_error / 4)
    return bool(
        absolute_errors(pair.at(lost)).max() <= share * sizes.max(where=np.isfinite(sizes), initial=0)
    )


def _precise_outputs(paired: PairedRun, is_jittered: bool = False) -> list[Array] | None:
    """The outputs of a precise run that makes its own choices. Jitter moves each input by one rounding."""
    graph, inputs, budget = paired.graph, paired.inputs, Budget(4 * paired.budget.taken)
    arithmetic = Arithmetic(graph, budget)
    if is_jittered:
        inputs = [arithmetic.jittered(array, element_of(array.dtype)) for array in inputs]

    def compute(_: Op, op: Op, operands: Sequence[Array], outer: Mapping[Value, Array]) -> list[Array]:
        return arithmetic.precise(op, operands, outer, is_extended(op, is_thorough=True))

    return SingleRun(graph, budget, compute).outputs(inputs)
