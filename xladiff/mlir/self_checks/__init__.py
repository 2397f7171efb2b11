"""Files that hold their own inputs and checks, as the tests of StableHLO do."""
