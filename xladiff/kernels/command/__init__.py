"""The `verify` command: the kernels that a file registers, run in a child process."""
