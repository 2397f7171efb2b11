"""How far rounding can move the outputs of a whole program."""
