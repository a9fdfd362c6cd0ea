"""What every reader yields, and the bounds that it keeps."""

from typing import Any

Record = dict[str, Any]
# A record's place in its file, such as "line 7", and the record.
# It is a plain tuple for speed: a file can have millions.
LocatedRecord = tuple[str, Record]

MAX_RECORD_CHARS = 16 << 20
MAX_DEPTH = 100
ERROR_FIELDS = ("error", "errors", "fault")  # where servers report a failure
