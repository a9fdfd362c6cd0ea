"""Listings and linked pages for tests of discovery."""

SIGN_IN = "<h1>Log in</h1><form><input name=user><input type=password></form>"


def urlset(*urls, lastmod=None):
    date = f"<lastmod>{lastmod}</lastmod>" if lastmod else ""
    entries = "".join(f"<url><loc>{url}</loc>{date}</url>" for url in urls)
    return f'<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


def sitemap_index(*urls):
    return (
        "<sitemapindex>"
        + "".join(f"<sitemap><loc>{url}</loc></sitemap>" for url in urls)
        + "</sitemapindex>"
    )


def linked(topic, *targets, head=""):
    menu = "".join(f'<li><a href="{target}">on</a>' for target in targets)
    return f"<head>{head}</head><nav><ul>{menu}</ul></nav><main><h1>{topic}</h1><p>Notes on {topic}.</p></main>"


def topics(site, count, folder="/docs/"):
    return [site.put(f"{folder}{n}", linked(f"subject {n}")) for n in range(count)]
