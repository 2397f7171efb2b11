"""The one answer to what a program gives, what the spec leaves open, and what rounding can explain."""

from xladiff.compare.tolerance import Rounding
from xladiff.reference.assessment import Assessment
from xladiff.reference.bounds import Bound, OpJudgement, judge_op, op_bounds
from xladiff.reference.calculator import Intercept
from xladiff.reference.envelope import Envelope
from xladiff.reference.evaluator import Evaluation, evaluate
from xladiff.reference.float_model import FloatModel
from xladiff.reference.liberties import Liberty
from xladiff.reference.rules import meaning
from xladiff.reference.walker import TooLong

__all__ = [
    "Assessment",
    "Bound",
    "Envelope",
    "Evaluation",
    "FloatModel",
    "Intercept",
    "Liberty",
    "OpJudgement",
    "Rounding",
    "TooLong",
    "evaluate",
    "judge_op",
    "meaning",
    "op_bounds",
]
