"""Where a program loses its own digits on its inputs, and where its NaNs come from, on any backend."""
