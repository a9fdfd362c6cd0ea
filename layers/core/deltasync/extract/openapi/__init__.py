"""Reads OpenAPI 2 and 3 descriptions, in JSON or YAML, with a section for each operation."""
