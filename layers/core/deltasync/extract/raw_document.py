"""What every reader is given."""

from dataclasses import dataclass

from deltasync.decoding import decode, markup_as_utf8
from deltasync.extract.model import ReadOptions


@dataclass(frozen=True)
class RawDocument:
    """A fetched body, and what the caller wants from it."""

    body: bytes
    url: str
    content_type: str | None
    options: ReadOptions
    want_links: bool = False
    want_explanation: bool = False

    @property
    def media_type(self) -> str:
        """The content type without its parameters, or "" if there is none."""
        return (self.content_type or "").partition(";")[0].strip().lower()

    def text(self) -> str:
        """Decodes the body, with line feeds as line ends and without NUL characters."""
        text = decode(self.body, self.content_type)
        return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")

    def utf8_markup(self) -> bytes:
        """Returns the body as UTF-8, honouring any encoding that its markup declares."""
        return markup_as_utf8(self.body, self.content_type)
