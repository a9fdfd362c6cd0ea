"""Reads Word documents: mammoth converts them to HTML, which is written out as Markdown blocks."""
