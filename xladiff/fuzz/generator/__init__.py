"""Seeded programs, and their right answers."""

from xladiff.fuzz.generator.generation import generate, kinds_named
from xladiff.fuzz.generator.mutation import mutate
from xladiff.fuzz.generator.sample import Mode, Sample, Steering

__all__ = ["Mode", "Sample", "Steering", "generate", "kinds_named", "mutate"]
