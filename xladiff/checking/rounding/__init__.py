"""Comparisons that allow for rounding: by the envelope, by an audit, or by both."""
