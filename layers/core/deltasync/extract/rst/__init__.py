"""Reads reStructuredText: docutils parses it, and its tree is written out as Markdown blocks."""
