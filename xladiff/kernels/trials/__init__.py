"""Choosing, preparing, running and judging single calls of a kernel."""
