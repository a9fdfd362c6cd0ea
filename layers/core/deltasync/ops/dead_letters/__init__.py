"""Listing, dropping and replaying dead letters."""
