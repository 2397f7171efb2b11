"""Cases on disk: finding, reading, selecting and writing them."""
