"""The one answer to what a program gives, what the spec leaves open, and what rounding can explain."""

from xladiff.base.compare.tolerance import Rounding
from xladiff.ops.equivalents import canonical_op
from xladiff.ops.float_model import FloatModel
from xladiff.ops.freedoms import SpecFreedom
from xladiff.oracle.envelope.assessment import Assessment
from xladiff.oracle.envelope.envelope import Envelope
from xladiff.oracle.evaluation.evaluator import Evaluation, evaluate, outputs_of
from xladiff.oracle.evaluation.op_evaluator import Intercept
from xladiff.oracle.evaluation.walker import TooLong
from xladiff.oracle.single_op.bounds import Bound, op_bounds
from xladiff.oracle.single_op.judgement import OpJudgement, ResultJudgement, judge_op

__all__ = [
    "Assessment",
    "Bound",
    "Envelope",
    "Evaluation",
    "FloatModel",
    "Intercept",
    "OpJudgement",
    "ResultJudgement",
    "Rounding",
    "SpecFreedom",
    "TooLong",
    "canonical_op",
    "evaluate",
    "judge_op",
    "op_bounds",
    "outputs_of",
]
