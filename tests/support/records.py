"""Record sources, and the files and APIs behind them."""

import io
import json
import zipfile
from urllib.parse import parse_qsl

import openpyxl


def keyed(url, name=None, paginate=None, **options):
    return {"url": url, "name": name, "records": {"key": ["id"], **options}, "paginate": paginate}


def numbered(count, start=0, **fields):
    return [{"id": n, **fields} for n in range(start, start + count)]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def serve_api(site, answer):
    """Serve at /api the JSON that `answer` gives for a query's parameters."""

    def page(request):
        return 200, {}, json.dumps(answer(dict(parse_qsl(request.path.partition("?")[2])))).encode()

    site.pages["/api"] = page
    return site.url("/api")


def workbook(**sheets):
    """An .xlsx file with the given rows on each sheet."""
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()
