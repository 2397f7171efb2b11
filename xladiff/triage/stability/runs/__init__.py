"""Running a program in its own types and in high precision, and following elements back through the run."""
