import json

import pytest

from deltasync.model.records import Records
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.entries import entries
from deltasync.records.file import RecordFile


@pytest.fixture
def read():
    """The watched part of each record in a body, as a first sync reads it. The key is `id` unless given."""

    def texts(body, content_type=None, **options):
        body = body if isinstance(body, str | bytes) else json.dumps(body)
        options = Records.parse({"key": ["id"]} | options)
        memory = ColumnMemory(learning=True)
        file = RecordFile(
            body.encode() if isinstance(body, str) else body, content_type, options, memory
        )
        return [json.loads(text) for _, _, text, _ in entries(file, options, memory)]

    return texts
