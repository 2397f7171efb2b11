"""The one answer to what a program gives, what the spec leaves open, and what rounding can explain."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.oracle.calibration import CALIBRATION
    from xladiff.oracle.causes import Cause, Diagnosis
    from xladiff.oracle.classifier import classify, ratio_in_words
    from xladiff.oracle.distances import distance, index_of_max, overall_distance, strided_sample
    from xladiff.oracle.envelope.assessment import Assessment
    from xladiff.oracle.envelope.envelope import Envelope
    from xladiff.oracle.envelope.noisy_runs import independent_run
    from xladiff.oracle.evaluation.dependence import copied_labels, is_copy
    from xladiff.oracle.evaluation.evaluator import Evaluation, evaluate, outputs_of
    from xladiff.oracle.evaluation.op_evaluator import Compute, Intercept, OpEvaluator, compute
    from xladiff.oracle.evaluation.walker import Budget, Cell, TooLong, Walker
    from xladiff.oracle.kernels.freedom_search import FreedomSearch
    from xladiff.oracle.kernels.freedoms import ORDINARY, Freedoms, KernelFreedom
    from xladiff.oracle.kernels.kernel_envelope import KernelAssessment, KernelEnvelope
    from xladiff.oracle.kernels.sample_choice import choose_sample, cost_of, narrowed_to
    from xladiff.oracle.kernels.sampled_graph import Selection, picked, sampled, sampled_program
    from xladiff.oracle.kernels.unused_inputs import may_have_unused, unused_elements
    from xladiff.oracle.nearness import is_among, small_sample
    from xladiff.oracle.program_causes import (
        NEGLIGIBLE_SHARE,
        Outputs,
        ProgramCause,
        exact_miscompile,
        is_much_nearer,
        outputs_distance,
        program_cause,
    )
    from xladiff.oracle.single_op.bounds import op_bounds
    from xladiff.oracle.single_op.context import OpContext, computes, is_narrow
    from xladiff.oracle.single_op.judgement import (
        OpJudgement,
        ResultJudgement,
        judge_op,
        operands_by_element,
        right_results,
        subnormal_operands,
    )
    from xladiff.oracle.single_op.reordering import REORDERED, sampled_places, some_order_gives
    from xladiff.oracle.variation import is_usual_variation
else:
    __getattr__ = on_first_use(__name__)
