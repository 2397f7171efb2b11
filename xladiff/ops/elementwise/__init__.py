"""The ops whose result at an index depends only on their operands at that index."""
