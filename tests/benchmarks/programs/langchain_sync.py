"""Indexes lists of URLs with LangChain, one list after another, and prints what each had to embed.

Takes a JSON file of `url_lists`, and optionally `select`, `drop` and `with_texts`. Embedding costs no time, and
nothing is stored on disk. A URL's first path segment is its release, and no part of its identity.
"""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp
from langchain_core.documents import Document
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_core.vectorstores import VectorStore
from langchain_pages import chunks_of

CONNECTIONS = 16


class CountingStore(VectorStore):
    def __init__(self):
        self.texts = []

    def add_documents(self, documents, **_):
        self.texts += [document.page_content for document in documents]

    def delete(self, ids=None, **_):
        return True

    def similarity_search(self, *_, **__):
        raise NotImplementedError

    from_texts = similarity_search


async def fetch_all(urls):
    connector = aiohttp.TCPConnector(limit=CONNECTIONS)
    async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as session:

        async def fetch(url):
            async with session.get(url) as response:
                return await response.read()

        return await asyncio.gather(*map(fetch, urls))


def main(url_lists, select=None, drop=None, with_texts=False):
    records, embedded = InMemoryRecordManager("benchmark"), set()
    for urls in url_lists:
        store, bodies = CountingStore(), asyncio.run(fetch_all(urls))
        documents = [
            Document(text, metadata={"source": url.split("/", 4)[4]})
            for url, body in zip(urls, bodies, strict=True)
            for text in chunks_of(body, select, drop)
        ]
        index(
            documents, records, store, cleanup="full", source_id_key="source", key_encoder="sha256"
        )
        fresh = set(store.texts) - embedded
        embedded |= fresh
        yield {
            "chunks": len(documents),
            "chars": sum(map(len, store.texts)),
            "uncached_chars": sum(map(len, fresh)),
            "uncached_texts": sorted(fresh) if with_texts else None,
        }


print(json.dumps(list(main(**json.loads(Path(sys.argv[1]).read_text())))))
