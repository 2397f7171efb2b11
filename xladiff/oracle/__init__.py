"""An evaluator of graphs, written from the StableHLO spec, that says where the spec allows other bits."""

from xladiff.oracle.evaluator import Evaluation, Intercept, TooLong, evaluate
from xladiff.oracle.step import Liberty

__all__ = ["Evaluation", "Intercept", "Liberty", "TooLong", "evaluate"]
