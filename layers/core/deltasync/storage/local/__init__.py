"""The storage ports on a local disk: SQLite and files."""
