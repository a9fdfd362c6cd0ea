"""The route that searches a mirror. Only the local server has it, since a stack keeps no mirror."""

from pydantic import Field

from deltasync.api.http import Call, Reply, Route, RunStarter
from deltasync.mirror.search import Hit, SearchIndex
from deltasync.model.base import Input, Model


class _SearchQuery(Input):
    q: str = Field(min_length=1, max_length=2000, description="A question, or some words.")
    source: str | None = Field(None, description="Only hits of the source with this name.")
    limit: int = Field(10, ge=1, le=100)
    section: bool = Field(False, description="Add each hit's whole section.")


class SearchHits(Model):
    hits: list[Hit] = Field(description="Best first.")


def search_route(index: SearchIndex) -> Route:
    def run(starter: RunStarter, call: Call) -> Reply:
        query = call.parse(_SearchQuery)
        hits = index.search(query.q, limit=query.limit, source=query.source, section=query.section)
        return Reply(SearchHits(hits=hits).to_json())

    summary = "The chunks that best match a query"
    return Route("GET", "/search", run, summary, SearchHits, query=(_SearchQuery,))
