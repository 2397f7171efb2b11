"""The folder of a capture: making one, running a command into it, and reading it back."""
