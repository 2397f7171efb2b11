"""XLA through PJRT."""
