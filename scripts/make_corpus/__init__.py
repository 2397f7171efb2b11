"""Writes the corpus: StableHLO text, inputs, and goldens that no compiler had a hand in."""
