"""For each family of ops, how to add one to a program, given its main operand."""
