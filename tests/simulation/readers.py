"""Where both simulations have their pages read. Most pages come again, so each is read once in a process."""

from concurrent.futures import Executor, Future

OVERSIZED = b"<html><body>More than a reader can hold.</body></html>"
MAX_REMEMBERED = 20_000

_pages = {}


class Readers(Executor):
    """Reads pages in the calling process, and runs out of memory on an oversized one."""

    def submit(self, extract_page, response, *options):
        if response.body == OVERSIZED:
            raise MemoryError
        key = (response.body, response.url, response.final_url, response.content_type, options)
        if key not in _pages:
            if len(_pages) >= MAX_REMEMBERED:
                _pages.clear()
            _pages[key] = extract_page(response, *options)
        future = Future()
        future.set_result(_pages[key])
        return future
