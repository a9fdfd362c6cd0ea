"""Bytes to text, by a mark, by a label, or by neither."""

import subprocess
import sys

import pytest

from deltasync.decoding import decode, markup_as_utf8

TEXT = "Café “noir”, 5 €"


@pytest.mark.parametrize(
    ("body", "kind", "text"),
    [
        (b"\x93a\x94", "text/html; charset=ISO-8859-1", "“a”"),
        ("€ 𠀀".encode("gb18030"), "text/html; charset=gb2312", "€ 𠀀"),
        ("é茶".encode() + b"\xff", "text/html; charset=utf-8", "é茶\ufffd"),
        ("é".encode(), "text/html; charset=rot13", "é"),
        ("<!--<meta charset=koi8-r>-->é".encode(), None, "<!--<meta charset=koi8-r>-->é"),
        ("<meta charset=shift_jis>①".encode("cp932"), None, "<meta charset=shift_jis>①"),
    ],
)
def test_a_label_is_read_as_browsers_read_it(body, kind, text):
    assert decode(body, kind, markup=True) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_mark_outranks_a_label(encoding):
    body = f"\ufeff{TEXT}".encode(encoding)
    assert decode(body, "text/plain; charset=koi8-r") == TEXT
    assert markup_as_utf8(body, None) == TEXT.encode()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("start", ["", "BMI,age\n", "plain " * 50_000], ids=["short", "BM", "long"])
def test_text_with_no_mark_or_label_is_detected(encoding, start):
    assert decode((start + TEXT).encode(encoding)) == start + TEXT


def test_utf_8_does_not_load_the_detector():
    program = (
        "import sys; from deltasync.decoding import decode;"
        "decode(bytes([0xC3, 0xA9])); sys.exit('chardet' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_one_stray_byte_does_not_garble_unlabelled_utf_8():
    assert decode("Привет, café".encode() + b"\xff") == "Привет, café\ufffd"


@pytest.mark.parametrize(
    "text",
    [
        "# Guide\n\nCafé text here.\0\n\n## Use\n\nCall it.\n",
        "The pump is checked once a year. " * 20 + "\0Ask at the café.",
        "Grüße aus Köln. " * 40 + "\0" * 512,
    ],
    ids=["short", "long", "padded"],
)
def test_stray_nuls_do_not_garble_unlabelled_utf_8(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_unmarked_utf_16_is_detected_although_it_is_valid_utf_8(encoding):
    text = "Насос нужно проверять раз в год, а фильтр менять каждый месяц.\n" * 5
    assert decode(text.encode(encoding)) == text
