"""A program as plain data, which can be searched, edited and printed without jaxlib."""
