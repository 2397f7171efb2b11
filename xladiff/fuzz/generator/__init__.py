"""Seeded programs that have exactly one right answer, and that answer."""

from xladiff.fuzz.generator.generation import generate
from xladiff.fuzz.generator.mutation import mutate
from xladiff.fuzz.generator.sample import Sample, Steering
from xladiff.fuzz.generator.table import OP_KINDS

__all__ = ["OP_KINDS", "Sample", "Steering", "generate", "mutate"]
