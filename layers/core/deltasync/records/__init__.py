"""From the bytes of a file or an API's page to keyed records in canonical form, with no I/O.

`file` unpacks a response and gives it to a reader from the table in `formats`.
`entries` normalizes the records that come back, and puts each under its key.
`paging` finds the next page of an API.
"""

# Raise it with any change that can give other records for the same bytes.
# Files are then read again despite their ETags.
RULES_VERSION = 2
