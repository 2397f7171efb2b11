"""Many cases on many backends, in shared compiles and with a journal to resume from."""
