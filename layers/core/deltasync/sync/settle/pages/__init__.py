"""Settling pages: what was observed of each, what becomes of it, and its rows."""
