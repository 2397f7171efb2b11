"""Python functions and their arguments, as cases."""
