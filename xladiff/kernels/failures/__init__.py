"""What is done with a failing trial: it is shrunk, explained and kept."""
