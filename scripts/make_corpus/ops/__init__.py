"""StableHLO ops. Each function writes the text of an op and computes its result as the spec defines it."""
