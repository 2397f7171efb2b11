"""Each op of a program, judged on the operands that the backend itself gave it."""
