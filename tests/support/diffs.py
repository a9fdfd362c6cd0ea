"""Reading a diff back."""

from deltasync.delta.excerpts import marked


def side(lines, without):
    """Returns the text that a diff's lines spell without what was added, or without what was removed."""
    kept = [line for line in lines if line.kind != without]
    return "\n".join("".join(s.text for s in line.spans if s.kind != without) for line in kept)


def marks(lines):
    """Returns each piece of marked text in its marks."""
    spans = [span for line in lines for span in line.spans]
    return [marked(span) for span in spans if span.kind != "same" and span.text]
