"""Records from HTML: the rows of a table, or repeated elements."""
