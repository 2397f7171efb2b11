"""Checksums of the arrays of a call, taken on the host or on the device."""
