"""Writes the corpus: StableHLO text, inputs, and goldens that no compiler had a hand in.

It imports nothing from xladiff, so that its goldens also test the reference.
"""
