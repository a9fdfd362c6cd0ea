import io
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from deltasync.extract import limits
from tests.support.reading import read, refusal, text_of

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)


def docx(body, **parts):
    out = io.BytesIO()
    with ZipFile(out, "w", ZIP_DEFLATED) as archive:
        for name, xml in ({"document": f"<w:body>{body}</w:body>"} | parts).items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {NAMESPACES}>{xml}</w:{name}>")
    return out.getvalue()


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(text, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{run(text)}</w:p>"


def cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph(text)}</w:tc>"


def math(structure, properties="", **arguments):
    inner = "".join(
        f"<m:{name}><m:r><m:t>{text}</m:t></m:r></m:{name}>" for name, text in arguments.items()
    )
    return f"<m:{structure}><m:{structure}Pr>{properties}</m:{structure}Pr>{inner}</m:{structure}>"


def test_tracked_changes_are_accepted_in_a_file_told_by_its_content():
    changes = f"<w:del><w:r><w:delText>5</w:delText></w:r></w:del><w:ins>{run(6)}</w:ins>"
    assert text_of(docx(f"<w:p>{changes}</w:p>"), "get", kind="application/zip") == "6"


def test_a_table_keeps_its_columns_through_merged_cells_and_empty_rows():
    rows = [
        cell("") * 3,
        cell("Plan") + cell("Fee", '<w:gridSpan w:val="2"/>'),
        cell("A", '<w:vMerge w:val="restart"/>') + cell("4") + cell("a|b"),
        cell("", "<w:vMerge/>") + cell("5") + cell("c"),
    ]
    table = "".join(f"<w:tr>{row}</w:tr>" for row in rows)
    assert text_of(docx(f"<w:tbl>{table}</w:tbl>"), "a.docx").splitlines() == [
        "| Plan | Fee |  |",
        "| --- | --- | --- |",
        "| A | 4 | a\\|b |",
        "|  | 5 | c |",
    ]


@pytest.mark.parametrize("kind", ["footnote", "endnote"])
def test_a_note_stands_where_it_is_cited(kind):
    body = f'<w:p>{run("Daily")}<w:r><w:{kind}Reference w:id="7"/></w:r>{run(".")}</w:p>'
    equation = f"<m:oMath>{math('sSup', e='x', sup='2')}</m:oMath>"
    note = f'<w:{kind} w:id="7"><w:p>{run("Up to ")}{equation}</w:p></w:{kind}>'
    assert text_of(docx(body, **{f"{kind}s": note}), "a.docx") == "Daily^[Up to $x^{2}$]."


@pytest.mark.parametrize(
    ("equation", "text"),
    [
        (math("f", num="a+b", den="2"), r"\frac{a+b}{2}"),
        (math("rad", deg="", e="x"), r"\sqrt{x}"),
        (math("nary", '<m:chr m:val="∑"/>', sub="i", sup="", e="i"), "∑_{i} i"),
        (math("d", '<m:begChr m:val="["/>', e="0,1"), "[0,1)"),
        (f"<m:m>{math('mr', e='1')}{math('mr', e='2')}</m:m>", r"1 \\ 2"),
        (f"<w:del>{math('box', e='5')}</w:del><w:ins>{math('box', e='6')}</w:ins>", "6"),
    ],
)
def test_equations(equation, text):
    body = f"<w:p><m:oMathPara><m:oMath>{equation}</m:oMath></m:oMathPara></w:p>"
    assert text_of(docx(body), "a.docx") == f"${text}$"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (f'<w:fldSimple w:instr="DOCPROPERTY Fee">{run(40)}</w:fldSimple>', "40"),
        (f'<w:dir w:val="rtl">{run("שלום")}</w:dir>', "שלום"),
        (
            f"<w:r><w:ruby><w:rt>{run('ちゃ')}</w:rt><w:rubyBase>{run('茶')}</w:rubyBase></w:ruby></w:r>",
            "茶",
        ),
        (run("draft", "<w:vanish/>") + run("final", '<w:vanish w:val="0"/>'), "final"),
    ],
)
def test_the_text_is_what_word_shows(markup, text):
    assert text_of(docx(f"<w:p>{markup}</w:p>"), "a.docx") == text


def test_an_outline_level_makes_a_heading_in_a_style_or_a_paragraph():
    styles = (
        '<w:style w:type="paragraph" w:styleId="Top"><w:pPr><w:outlineLvl w:val="0"/></w:pPr></w:style>'
        '<w:style w:type="paragraph" w:styleId="Clause"><w:basedOn w:val="Top"/></w:style>'
    )
    body = paragraph("Fees", '<w:pStyle w:val="Clause"/>')
    body += paragraph("Late", '<w:outlineLvl w:val="1"/>')
    body += paragraph("Ten.", '<w:outlineLvl w:val="9"/>')
    assert read(docx(body, styles=styles), "a.docx").chunks == [(("Fees", "Late"), None, "Ten.")]


def test_a_file_that_unpacks_to_too_much_is_refused():
    assert refusal(docx(" " * limits.MAX_TEXT_BYTES), "a.docx").reason == "too_large"


def test_a_file_with_a_password_says_so():
    assert "password" in refusal(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(512), "a.docx").message
