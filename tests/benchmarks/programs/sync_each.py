"""Syncs each URL of a JSON list into a stream of its own, and prints the streams' cursors.

With one page in a stream, no guard can tell an outage from the page's neighbours.
"""

import json
import sys
from pathlib import Path

from deltasync import Client

store, urls = sys.argv[1:]
cursors = []
for number, url in enumerate(json.loads(Path(urls).read_bytes())):
    with Client(store, stream=f"page-{number}", allow_named_hosts=True) as client:
        cursors.append(client.sync(url).cursor)
print(json.dumps(cursors))
