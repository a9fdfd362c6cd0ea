"""Compares old and new chunks, records and texts. The package is pure."""
