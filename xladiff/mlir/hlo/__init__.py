"""Restoring what XLA's importer of HLO loses."""
