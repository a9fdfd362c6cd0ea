"""Searches a mirror: TARGET ROUNDS QUERY... Prints the seconds of the first search, and each query's best after it."""

import json
import sys
import time

from deltasync import SearchIndex


def timed(index, query):
    start = time.perf_counter()
    assert len(index.search(query)) == 10
    return time.perf_counter() - start


def main(target, rounds, *queries):
    index = SearchIndex(target)
    first_s = timed(index, "load the model")
    return first_s, [min(timed(index, query) for _ in range(int(rounds))) for query in queries]


print(json.dumps(main(*sys.argv[1:])))
