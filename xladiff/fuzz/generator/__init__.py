"""Seeded programs, and their right answers."""

from xladiff.fuzz.generator.generation import generate, kinds_named
from xladiff.fuzz.generator.mutation import mutate
from xladiff.fuzz.generator.sample import Mode, Sample, Steering
from xladiff.fuzz.generator.table import OP_KINDS

__all__ = ["OP_KINDS", "Mode", "Sample", "Steering", "generate", "kinds_named", "mutate"]
