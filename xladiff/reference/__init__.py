"""An evaluator of graphs, written from the StableHLO spec, that says where the spec allows other bits."""

from xladiff.reference.evaluator import Evaluation, Intercept, TooLong, evaluate
from xladiff.reference.step import Liberty

__all__ = ["Evaluation", "Intercept", "Liberty", "TooLong", "evaluate"]
