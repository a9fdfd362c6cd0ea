"""Settling record sets: what becomes of each, and its rows."""
