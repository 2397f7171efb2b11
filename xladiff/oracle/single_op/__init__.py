"""One op on its own operands: its bound, whether a result is lawful, and proofs of a cause."""
