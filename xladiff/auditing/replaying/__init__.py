"""Following a segment through the values that a backend exposed, op by op. This runs in a worker."""
