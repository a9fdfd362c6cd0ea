"""Turns HTML into Markdown blocks: parses it within limits, finds the content and walks it."""
