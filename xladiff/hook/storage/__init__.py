"""Writing the folder of a capture: its cases, their arrays, and the log of all calls."""
