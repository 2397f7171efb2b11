"""Finding compiler bugs with generated programs."""
