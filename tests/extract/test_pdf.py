import io

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, read_object

from tests.extract.test_formats import pdf
from tests.support.reading import text_of


def with_fields(body, *fields):
    """Adds a widget for each field, which is given as the entries of a PDF dictionary."""
    writer = PdfWriter(clone_from=io.BytesIO(body))
    for entries in fields:
        source = f"<< /Type /Annot /Subtype /Widget /Rect [0 0 90 20] {entries} >>\n\n"
        writer.add_annotation(0, read_object(io.BytesIO(source.encode()), None))
    form = DictionaryObject({NameObject("/Fields"): writer.pages[0].annotations})
    writer.root_object[NameObject("/AcroForm")] = form
    out = io.BytesIO()
    writer.write(out)
    return out.getvalue()


def test_a_long_listing_keeps_its_lines():
    lines = [f"entry {n:04} of the register" for n in range(120)]
    body = pdf([lines[:40], lines[40:80], lines[80:]], [("Each entry of the register", 0)])
    assert [line for line in text_of(body, "a.pdf").split("\n") if line] == lines


def test_form_fields_are_read_as_they_are_shown():
    tick_box = "/FT /Btn /AP << /N << /Yes 0 /Off 0 >> >>"
    body = with_fields(
        pdf([["Order."]]),
        "/FT /Tx /T (f1) /TU (Name:) /V (Ada)",
        "/FT /Tx /T (empty)",
        "/FT /Tx /T (hidden) /F 2 /V (x)",
        "/FT /Tx /T (password) /Ff 8192 /V (x)",
        f"{tick_box} /T (gift) /V /Yes /AS /Yes",
        f"{tick_box} /T (rush) /V /Off /AS /Off",
        "/FT /Ch /T (country) /Ff 131072 /Opt [[(de) (Germany)] [(fr) (France)]] /V (fr)",
        "/FT /Ch /T (sizes) /Ff 2097152 /Opt [(S) (M) (L)] /V [(S) (L)]",
    )
    assert text_of(body, "a.pdf").split("\n\n") == [
        "Order.",
        "Name: Ada",
        "gift: Yes",
        "country: France",
        "sizes: S, L",
    ]


def test_a_header_that_names_the_current_chapter_is_dropped():
    pages = []
    outline = []
    for number, title in enumerate(["Green tea", "Coffee", "Cocoa"], 1):
        outline.append((title, len(pages)))
        pages.append([title, f"{title} is a drink."])
        pages.append([f"CHAPTER {number}. {title.upper()}", f"{title} is served hot."])
    text = text_of(pdf(pages, outline), "a.pdf")
    assert "CHAPTER" not in text
    assert text.count("is a drink.") == text.count("is served hot.") == 3
