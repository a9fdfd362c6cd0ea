"""Small pages that scripts build."""


def app(script, around=""):
    """A shell whose script may await, and has `show(html)` and `load(url)`."""
    return (
        f"<!doctype html><meta charset=utf-8>{around}<div id=app></div><script type=module>"
        "const show = html => { document.getElementById('app').innerHTML = html };"
        "const load = async (...ask) => (await fetch(...ask)).text();"
        f"{script}</script>"
    )


def showing(path, around=""):
    """A shell that shows what one request brings."""
    return app(f"show(await load('{path}'))", around)


def rendered(url, **options):
    return {"url": url, "render": True, **options}
