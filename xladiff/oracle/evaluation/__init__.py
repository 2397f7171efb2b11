"""Running a program in NumPy, by the spec."""
