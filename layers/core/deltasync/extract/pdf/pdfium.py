"""Takes the text, form fields and outline from a PDF. It runs only in an isolated process."""

import ctypes
from collections.abc import Callable
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from deltasync.errors import SourceError
from deltasync.extract.limits import MAX_PDF_PAGES, MAX_TEXT_BYTES, too_large

_ENCRYPTED = (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)
_TICKED_FIELDS = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICE_FIELDS = (pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)


def parse_pdf(body: bytes) -> dict[str, Any]:
    """Returns the title, the outline, and the text and filled fields of each page."""
    pdf = _open(body)
    if len(pdf) > MAX_PDF_PAGES:
        raise too_large(MAX_PDF_PAGES, "pages")
    pdf.init_forms()
    texts = []
    fields = []
    total_chars = 0
    for page in pdf:
        texts.append(page.get_textpage().get_text_range())
        fields.append(_filled_fields(pdf, page))
        page.close()
        total_chars += len(texts[-1]) + sum(map(len, fields[-1]))
        if total_chars > MAX_TEXT_BYTES:
            raise too_large(MAX_TEXT_BYTES, "characters")
    title = _string(pdfium.FPDF_GetMetaText, pdf, b"Title")
    return {"title": title, "outline": _outline(pdf), "texts": texts, "fields": fields}


def _open(body: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _ENCRYPTED:
            message = "the PDF is encrypted: publish a copy without a password"
            raise SourceError("unreadable", message) from None
        raise


def _outline(pdf: pypdfium2.PdfDocument) -> list[tuple[int, int, str]]:
    """Returns the page index, the level and the title of each entry that leads to a page."""
    entries = []
    for bookmark in pdf.get_toc():
        destination = bookmark.get_dest()
        page_index = destination.get_index() if destination else None
        title = _string(pdfium.FPDFBookmark_GetTitle, bookmark)
        if title and page_index is not None:
            entries.append((page_index, bookmark.level + 1, title))
    return entries


def _filled_fields(pdf: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> list[str]:
    """Returns a line for each filled field, and for each text that was typed onto the page."""
    lines = []
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        kind = pdfium.FPDFAnnot_GetSubtype(annotation)
        is_hidden = pdfium.FPDFAnnot_GetFlags(annotation) & pdfium.FPDF_ANNOT_FLAG_HIDDEN
        if kind == pdfium.FPDF_ANNOT_WIDGET and pdf.formenv and not is_hidden:
            lines.append(_field_line(pdf.formenv, annotation))
        elif kind == pdfium.FPDF_ANNOT_FREETEXT and not is_hidden:
            lines.append(_string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents"))
        pdfium.FPDFPage_CloseAnnot(annotation)
    return [line for line in lines if line.strip()]


def _field_line(form: Any, widget: Any) -> str:
    """Returns `label: value`, or "" for a field that is empty or not ticked."""
    value = _shown_value(form, widget)
    tooltip = _string(pdfium.FPDFAnnot_GetFormFieldAlternateName, form, widget)
    label = tooltip or _string(pdfium.FPDFAnnot_GetFormFieldName, form, widget)
    return f"{label.rstrip(': ')}: {value}" if value.strip() else ""


def _shown_value(form: Any, widget: Any) -> str:
    """Returns what a field shows: a choice's labels rather than its codes, and no password."""
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in _TICKED_FIELDS and not pdfium.FPDFAnnot_IsChecked(form, widget):
        return ""
    is_text = kind == pdfium.FPDF_FORMFIELD_TEXTFIELD
    flags = pdfium.FPDFAnnot_GetFormFieldFlags(form, widget)
    if is_text and flags & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    labels = _chosen_labels(form, widget) if kind in _CHOICE_FIELDS else []
    return ", ".join(labels) or _string(pdfium.FPDFAnnot_GetFormFieldValue, form, widget)


def _chosen_labels(form: Any, widget: Any) -> list[str]:
    return [
        _string(pdfium.FPDFAnnot_GetOptionLabel, form, widget, index)
        for index in range(pdfium.FPDFAnnot_GetOptionCount(form, widget))
        if pdfium.FPDFAnnot_IsOptionSelected(form, widget, index)
    ]


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    """Calls a PDFium function that fills a buffer with UTF-16, after asking it for the size."""
    size_bytes = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size_bytes // 2))()
    getter(*arguments, buffer, size_bytes)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
