"""Comparing a run with a stored earlier one, for `--baseline` and `--compare`."""
