"""Takes the HTML of pages once their network is idle, and prints how many sections they had."""

import asyncio
import json
import os
import sys
from pathlib import Path

from playwright.async_api import async_playwright

LOOPBACK_ONLY = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


async def read(browser, urls, profiles):
    sections = 0
    tab = None
    for url in urls:
        tab = tab or await browser.new_page()
        await tab.goto(url, wait_until="networkidle")
        sections += (await tab.content()).count("<h2>")
        if profiles == "fresh":
            await tab.close()
            tab = None
    return sections


async def main(chromium, listing, tabs, profiles):
    urls = iter(json.loads(Path(listing).read_text()))
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=chromium, args=LOOPBACK_ONLY, chromium_sandbox=os.geteuid() != 0
        )
        counts = await asyncio.gather(*(read(browser, urls, profiles) for _ in range(int(tabs))))
    print(sum(counts))


asyncio.run(main(*sys.argv[1:]))
