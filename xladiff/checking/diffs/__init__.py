"""Backends against each other, and programs against each other."""
