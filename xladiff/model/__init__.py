"""What moves between the steps, as plain frozen data."""
