"""Giving a mirror's chunks their vectors."""
