"""Cases: finding, reading, selecting and writing them, and making them from dumps, functions and captures."""
