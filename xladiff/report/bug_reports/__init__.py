"""What `reduce` and `fuzz` write for a fault."""
