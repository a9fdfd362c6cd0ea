"""The chart of docs/operating/performance.md."""

from html import escape

_WIDTH, _MARGIN, _LABELS, _LONGEST_BAR, _BAR, _GROUP, _TOP = 720, 16, 80, 540, 18, 72, 52
_COLOURS = ("#0969da", "#8c959f")


def draw_pairs(path, title, names, groups):
    """Each group is a label and two times in seconds. All bars share one scale, which starts at zero."""
    scale = _LONGEST_BAR / max(seconds for _, *times in groups for seconds in times)
    shapes = [_text(_MARGIN, 26, title, "bold")]
    for number, (label, *times) in enumerate(groups):
        top = _TOP + number * _GROUP
        shapes.append(_text(_MARGIN, top, label))
        for row, (name, colour, seconds) in enumerate(zip(names, _COLOURS, times, strict=True)):
            x, y, width = _MARGIN + _LABELS, top + 8 + row * (_BAR + 2), round(seconds * scale)
            shapes.append(
                f'<rect x="{x}" y="{y}" width="{width}" height="{_BAR}" fill="{colour}"/>'
            )
            shapes += [
                _text(_MARGIN, y + 14, name),
                _text(x + width + 6, y + 14, f"{seconds:.2f} s"),
            ]
    size = f'width="{_WIDTH}" height="{_TOP + len(groups) * _GROUP - 8}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" role="img">'
    background = f'<title>{escape(title)}</title><rect {size} fill="#fff"/>'
    path.write_text("\n".join([opening, background, *shapes, "</svg>\n"]), encoding="utf-8")


def _text(x, y, words, weight="normal"):
    return f'<text x="{x}" y="{y}" font-weight="{weight}">{escape(words)}</text>'
