"""Reading a page as a browser builds it.

`renderer` takes a fetched page to the run's `browser`, which starts `chromium` on first use. There a `visit` runs
the page's scripts until its `traffic` and its text are still. Chromium has no network: `resources` gets all that a
page asks for from the batch's fetcher. Only `chromium` and `visit` import Playwright.
"""
