"""What `explain` finds, as text and as JSON."""
