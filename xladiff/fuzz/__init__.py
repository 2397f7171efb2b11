"""Finding miscompiles with generated programs that have one right answer."""
