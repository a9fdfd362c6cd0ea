"""Converts a Word document to plain HTML. It runs only in an isolated process."""

import io
import re
from xml.etree import ElementTree
from zipfile import ZipFile

import mammoth

from deltasync.extract.limits import MAX_TEXT_BYTES, MAX_WORD_PARTS, too_large
from deltasync.extract.word.elements import namespace, setting
from deltasync.extract.word.simplifying import heading_level, simplify

_XML_SUFFIXES = (".xml", ".rels")
_STYLES_PART = "word/styles.xml"
_STYLE_ID = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_MAX_STYLE_ANCESTORS = 10
_STYLE_MAP = [
    "p[style-name='Title'] => h1.title:fresh",
    # A table of contents repeats the headings, with page numbers that change as text reflows.
    "p[style-name^='toc '] => !",
    "p[style-name^='Contents '] => !",
    "p[style-name='Source Code'] => pre:fresh",
    "p[style-name='HTML Preformatted'] => pre:separator('\\n')",
    "p[style-name='Preformatted Text'] => pre:separator('\\n')",
]


def convert(body: bytes) -> str:
    """Returns the document as HTML, without the data of its images."""
    with ZipFile(io.BytesIO(body)) as archive:
        _check_size(archive)
        style_map = _STYLE_MAP + _heading_styles(archive)
        simplified = _simplified(archive)
    result = mammoth.convert_to_html(
        simplified,
        style_map="\n".join(style_map),
        include_embedded_style_map=False,
        external_file_access=False,
        convert_image=mammoth.images.img_element(lambda image: {}),
    )
    html: str = result.value
    if len(html) > MAX_TEXT_BYTES:
        raise too_large(MAX_TEXT_BYTES, "characters")
    return html


def _check_size(archive: ZipFile) -> None:
    """Refuses by the stated sizes, beyond which `zipfile` returns nothing."""
    parts = archive.infolist()
    if len(parts) > MAX_WORD_PARTS:
        raise too_large(MAX_WORD_PARTS, "parts")
    xml_parts = [part for part in parts if part.filename.endswith(_XML_SUFFIXES)]
    if sum(part.file_size for part in xml_parts) > MAX_TEXT_BYTES:
        raise too_large(MAX_TEXT_BYTES, "bytes of unpacked XML")


def _simplified(archive: ZipFile) -> io.BytesIO:
    """Returns an archive of the XML parts alone, each of them simplified."""
    out = io.BytesIO()
    with ZipFile(out, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            if name.endswith(_XML_SUFFIXES):
                copy.writestr(name, simplify(archive.read(name)))
    return out


def _heading_styles(archive: ZipFile) -> list[str]:
    """Returns a mapping for each style with an outline level, as a template's own headings have."""
    if _STYLES_PART not in archive.namelist():
        return []
    root = ElementTree.fromstring(archive.read(_STYLES_PART))
    id_attribute = f"{namespace(root)}styleId"
    styles = {style.get(id_attribute, ""): style for style in root.findall("{*}style")}
    mappings = []
    for style_id in filter(_STYLE_ID.fullmatch, styles):
        level = _heading_level(style_id, styles)
        if level:
            mappings.append(f"p.{style_id} => h{level}:fresh")
    return mappings


def _heading_level(style_id: str, styles: dict[str, ElementTree.Element]) -> int | None:
    """Returns the level that a style states or inherits, or None for body text."""
    for _ in range(_MAX_STYLE_ANCESTORS):
        if style_id not in styles:
            break
        stated = setting(styles[style_id], "{*}pPr/{*}outlineLvl")
        if stated:
            return heading_level(stated)
        style_id = setting(styles[style_id], "{*}basedOn")
    return None
