"""Rebuilding a lost or damaged state from the log."""
