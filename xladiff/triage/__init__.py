"""From "differs" to a cause, a place and a small case."""
