"""Fetching sources. The steps see only `port`, and get their fetcher from `fetchers`.

An HTTP fetch goes from `fetcher` (retries, redirects, politeness) through `client` (httpx) and
`transport` (the connection pools) to `dialer` (the checked address).
"""
