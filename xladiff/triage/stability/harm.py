"""Whether the digits that an output lacks in the paired run are a harm, by further precise runs."""

from collections.abc import Mapping, Sequence

import numpy as np

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array, element_of
from xladiff.ir.graph import Graph
from xladiff.ops.precision import widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.evaluation.walker import Budget
from xladiff.triage.stability.runs.arithmetic import Arithmetic
from xladiff.triage.stability.runs.digits import Pair, gaps, lost_elements
from xladiff.triage.stability.runs.paired_run import SingleRun, is_extended
from xladiff.triage.stability.runs.trails import RecordedRun


def harmed_outputs(
    graph: Graph, inputs: Sequence[Array], recording: RecordedRun, lost: Mapping[int, Array]
) -> dict[int, Pair]:
    """Those among `lost` that do suffer, each with its best known true value."""
    run, outputs = recording.run, {at: recording.outputs[at] for at in lost}
    # A precise run that was held to the other's choices may go astray, so a free one must agree.
    if (run.has_other_choices or run.is_coarse) and (true := _precise(graph, inputs, run.budget.taken)):
        outputs = {at: pair._replace(precise=true[at]) for at, pair in outputs.items()}
        outputs = {at: pair for at, pair in outputs.items() if len(lost_elements(pair))}
    small = [at for at, pair in outputs.items() if _is_small_beside_the_rest(pair, lost[at])]
    if small and (moved := _precise(graph, inputs, run.budget.taken, is_jittered=True)):
        for at in small:
            error, doubt = (
                np.median(gaps(outputs[at]._replace(rounded=each).at(lost[at])))
                for each in (outputs[at].rounded, moved[at])
            )
            # Such elements are zeros for all that the inputs can tell, as the empty bins of a spectrum are.
            if error <= CALIBRATION.input_rounding_factor * doubt:
                del outputs[at]
    return outputs


def misled_outputs(graph: Graph, inputs: Sequence[Array], recording: RecordedRun) -> dict[int, Array]:
    """The lost elements of the float outputs, if a loop or a branch went another way than it truly does."""
    run = recording.run
    if run.wrong_turn is None or (true := _precise(graph, inputs, run.budget.taken)) is None:
        return {}
    floats = {at: each for at, each in enumerate(recording.outputs) if each.element.is_inexact}
    return {at: lost for at, x in floats.items() if len(lost := lost_elements(x._replace(precise=true[at])))}


def _is_small_beside_the_rest(pair: Pair, lost: Array) -> bool:
    """Whether the errors of these elements are no more than the rounding of the output's largest."""
    if not pair.element.is_inexact:
        return False
    sizes = np.abs(widen(pair.precise))
    share = min(CALIBRATION.input_rounding_factor**2 * pair.roundoff, pair.most_error / 4)
    return bool(gaps(pair.at(lost)).max() <= share * sizes.max(where=np.isfinite(sizes), initial=0))


def _precise(
    graph: Graph, inputs: Sequence[Array], steps: int, is_jittered: bool = False
) -> list[Array] | None:
    """With its own choices. If it `is_jittered`, each input is off by up to one rounding."""
    arithmetic = Arithmetic(graph, budget := Budget(4 * steps))
    if is_jittered:
        inputs = [arithmetic.jittered(array, element_of(array.dtype)) for array in inputs]
    run = SingleRun(
        graph, budget, lambda _, op, xs, outer: arithmetic.precise(op, xs, outer, is_extended(op, True))
    )
    try:
        return run.run(graph.main, inputs, {})
    except Unsupported:
        return None
