"""Which ops and types a backend gets right: a table of small programs, judged by the reference."""
