"""`make demo`: sync a small site on loopback, edit it, sync again, and show the diff. Given a URL, sync that."""

import hashlib
import json
import shlex
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PREVIEW_LINES = 40
LAYOUT = """<!doctype html><title>Kettle</title>
<nav><a href="/">Home</a> <a href="/install">Install</a> <a href="/pricing">Pricing</a></nav>
<main>{}</main>
<footer>Built on Monday.</footer>"""
PAGES = {
    "/": """<h1>Kettle</h1><p>Kettle is a job queue for small teams.</p>
        <h2>Retries</h2><p>A failed job is tried three times, a minute apart.</p>
        <h2>Support</h2><p>We answer within one working day.</p>""",
    "/install": """<h1>Install</h1>
        <h2>Linux</h2><p>Unpack the archive and start the server.</p><pre><code>kettle serve</code></pre>
        <h2>Solaris</h2><p>Build Kettle from source.</p>""",
    "/pricing": """<h1>Pricing</h1>
        <h2>Free</h2><p>One queue, and 1,000 jobs a month.</p>
        <h2>Team</h2><p>Ten queues for $20 a month, billed monthly.</p>""",
}
EDITS = {
    "$20 a month, billed monthly": "$25 a month, billed yearly",
    "<h2>Support</h2>": "<h2>Getting help</h2>",
    "<h2>Solaris</h2><p>Build Kettle from source.</p>": "",
    "<h2>Free</h2>": "<h2>Students</h2><p>Half price with a school address.</p><h2>Free</h2>",
    "Built on Monday": "Built on Tuesday",
}
site = {path: LAYOUT.format(content) for path, content in PAGES.items()}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = site.get(self.path, "").encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def deltasync(*words, capture=False, **options):
    command = [sys.executable, "-m", "deltasync", *words]
    done = subprocess.run(
        command, stdout=subprocess.PIPE if capture else None, encoding="utf-8", **options
    )
    if done.returncode not in (0, 3):
        sys.exit(done.returncode)
    return done.stdout


def show(caption, *words, **options):
    print(f"\n# {caption}\n$ deltasync {shlex.join(words)}", flush=True)
    return deltasync(*words, **options)


def sample_site():
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        sync = ("sync", "--site", f"http://127.0.0.1:{server.server_port}/")
        show("The first sync finds the pages, and commits every section.", *sync, cwd=folder)
        show("Running it again is harmless.", *sync, cwd=folder)
        for old, new in EDITS.items():
            site.update({path: page.replace(old, new) for path, page in site.items()})
        show("Someone edits four sections, and the date in every page's footer.", *sync, cwd=folder)
        show(
            "Only the four are delivered.",
            "changes",
            "--after",
            "1",
            "--format",
            "text",
            cwd=folder,
        )
        rows = show(
            "A program gets JSON Lines. Here is one.",
            "changes",
            "--after",
            "1",
            cwd=folder,
            capture=True,
        )
        print(next(row for row in rows.splitlines() if json.loads(row)["event"] == "UPDATED"))
        server.shutdown()
    print("\nTry a page of your own: make demo URL=https://...")


def real_page(url):
    """Each URL has a store that is kept, so that a later demo shows what changed in between."""
    store = (
        "--store",
        str(Path(".deltasync", f"demo-{hashlib.sha256(url.encode()).hexdigest()[:8]}")),
    )
    before = json.loads(deltasync("health", *store, capture=True))["last_cursor"]
    show("Sync the page.", "sync", url, *store)
    changes = ("changes", "--after", str(before), "--format", "text", *store)
    lines = show("What was committed.", *changes, capture=True).splitlines()
    print(*lines[:PREVIEW_LINES], sep="\n")
    if len(lines) > PREVIEW_LINES:
        print(f"... and {len(lines) - PREVIEW_LINES} more lines")
    show("Running it again is harmless.", "sync", url, *store)
    print("\nRun this demo again after the page has changed, and it shows the diff.")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        real_page(sys.argv[1])
    else:
        sample_site()
