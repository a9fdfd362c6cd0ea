"""Reading a page as a browser builds it.

`renderer` takes a fetched page to the run's `browser`, which starts `chromium` on first use. There a `visit` runs
the page's scripts until its `traffic` and its text are still. Chromium has no network: `relay` answers all that a
page asks for, with what `resources` gets from the batch's fetcher. Only `chromium`, `visit` and `relay` import
Playwright.
"""
