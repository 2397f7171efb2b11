"""Verdicts: against goldens, between backends, and over a corpus."""
