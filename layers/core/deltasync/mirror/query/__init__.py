"""Ranking a mirror's chunks for a search, by words and by vectors."""
