"""Rewriting a program so that a backend returns its intermediate values, a segment at a time."""
