"""Fetching sources. `port` is all that the steps see of it."""
