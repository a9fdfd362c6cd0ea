"""Recognises text that changes by itself: ageing stamps, and counters of views and comments.

The same words in a sentence are content, so they count only where they stand alone.
"""

import re
from dataclasses import replace

from deltasync.extract.blocks import Block, Heading
from deltasync.extract.html.prices import has_price
from deltasync.extract.model import DroppedElement

_MAX_STAMP_CHARS = 100
_MAX_PLAN_LINES = 6

# The patterns are matched against lower-case text, which makes them quicker to compile.
_AMOUNT = r"(?:\d{1,3}|an?|one|a few|eine[mr]|un[ae]?|uma?|een)"
_ROUGHLY = r"(?:(?:about|over|almost|less than|more than|för|etwa|environ|plus de|más de) )?"
# `il y a 3 places` is no age, so these languages need their units spelt out.
_UNIT = (
    r"(?:se[ckg]\w*|min\w*|stunden?|std|tag(?:en)?|wochen?|monat(?:en)?|jahr(?:en)?|h"
    r"|heures?|jours?|semaines?|mois|ans?|horas?|d[ií]as?|semanas?|m[eê]s(?:es)?|a[ñn]os?)"
)
_AGE = (
    rf"(?:{_ROUGHLY}(?:(?:\d{{1,3}} ?|{_AMOUNT} )[^\W\d]{{1,10}}[.,]? ){{1,2}}"
    r"(?:ago|fa|geleden|sedan|siden|temu|atrás|назад|тому|önce|lalu)"
    rf"|(?:vor|il y a|hace|há) {_ROUGHLY}{_AMOUNT} ?{_UNIT}"
    r"|[约約]?\d{1,3} ?(?:秒|分[钟鐘]?|小[时時]|時間|天|日|周|週間?|[个個ヶか]月|年) ?前"
    r"|\d{1,3} ?(?:초|분|시간|일|주|개월|년) ?전)"
)
# Alone, these may be a heading in a diary or a day in a timetable.
_NEAR_DAY = (
    r"(?:just now|today|yesterday|(?:this|last) (?:week|month|year)"
    r"|heute|gestern|aujourd['’]hui|hier|cette semaine|hoy|ayer)"
)
_VERB = (
    r"(?:(?:last )?(?:posted|updated|published|edited|modified|asked|answered|active|seen"
    r"|created|submitted|commented|replied|opened|reviewed)"
    r"|(?:zuletzt )?(?:aktualisiert|veröffentlicht|bearbeitet)|publié|mis à jour|modifié"
    r"|publicado|actualizado|atualizado|pubblicato|aggiornato|geplaatst|bijgewerkt"
    r"|опубликовано|обновлено|更新于?|发布于|投稿)"
)
_NUMBER = r"\d(?:[\d.,]| \d)*(?: ?[km万])?"
_COUNTED = (
    r"(?:views?|comments?|repl(?:y|ies)|likes?"
    r"|aufrufe?|kommentare?|vues?|commentaires?|visualizaciones|vistas|coment[aá]rios?"
    r"|visualizações|visualizzazioni|comment[oi]|weergaven|reacties?|wyświetle\w+|komentarz[ey]?"
    r"|просмотр\w{0,2}|комментари\w{1,2}|次?(?:浏览|阅读)|条?评论|回視聴|件のコメント|조회수?|댓글)"
)
_COUNTER = (
    rf"(?:{_NUMBER} ?{_COUNTED}|{_COUNTED} ?[:：(]? ?{_NUMBER}\)?"
    rf"|(?:viewed|read) {_NUMBER} times|no comments(?: yet)?)"
)
# The groups are what stays: who did what, without when.
_STAMP = (
    rf"(?:({_VERB}(?: by [^,.]{{1,40}}?)?)[:,]? ?|(by [^,.]{{1,40}}?),? )?"
    rf"(?:{_AGE}|(?(1){_NEAR_DAY}|(?!))|(?:,? ?{_COUNTER})+)(?(1)\.?)(?=$| by )"
)
# A stamp has a digit or one of these. Most short lines have none, and are spared the rest.
_SIGN = re.compile(rf"\d|\b(?:ago|fa|geleden|vor|il y a|hace|há|no comments|{_NEAR_DAY})\b")
_SEPARATOR = re.compile(r"( ?[·•|] ?| [-–—/] |\n)")


def is_age(text: str) -> bool:
    """Whether the text is nothing but a time relative to now, such as `3 hours ago`."""
    return re.fullmatch(f"{_AGE}|{_NEAR_DAY}", text.lower()) is not None


def drop_stamps(
    items: list[Block | Heading], dropped: list[DroppedElement] | None
) -> list[Block | Heading]:
    """Cuts stamps and counters from short lines, and notes those lines in `dropped`, if given."""
    kept: list[Block | Heading] = []
    for item in items:
        if len(item.text) > _MAX_STAMP_CHARS or isinstance(item, Heading) or not _has_sign(item):
            kept.append(item)
            continue
        text = _without_stamps(item.text)
        if text == item.text or _is_listed_value(item, kept):
            kept.append(item)
            continue
        if dropped is not None:
            dropped.append(DroppedElement("text", "stamp or counter", item.text))
        if text:
            kept.append(replace(item, text=text))
    return kept or items


def _has_sign(block: Block) -> bool:
    """Whether the block may hold a stamp. Code and tables never do."""
    text = block.text
    if block.head or "`" in text or text[-1] == ":":
        return False
    return _SIGN.search(text.lower()) is not None


def _is_listed_value(block: Block, before: list[Block | Heading]) -> bool:
    """Whether the block is a bare value in a list or under a price, as a plan's `500 views` is."""
    stamp = _match_stamp(block.text)
    if stamp is None or stamp.lastindex:
        return False
    return bool(block.marker) or any(has_price(item.text) for item in before[-_MAX_PLAN_LINES:])


def _without_stamps(line: str) -> str:
    """Returns a short line without those of its parts that are a stamp or a counter."""
    pieces = ["", *_SEPARATOR.split(line)]
    kept: list[str] = []
    for separator, part in zip(pieces[::2], pieces[1::2], strict=True):
        stamp = _match_stamp(part)
        rest = _cut(part, stamp) if stamp else part
        if rest or not stamp:
            kept += [separator if kept else "", rest]
    return "".join(kept)


def _match_stamp(text: str) -> re.Match[str] | None:
    # The capital dotted I is the one letter whose lower case is longer, which would shift a cut.
    return re.match(_STAMP, text.replace("İ", "i").lower())


def _cut(text: str, stamp: re.Match[str]) -> str:
    """Returns the text without the age or the count."""
    kept_chars = stamp.end(stamp.lastindex) if stamp.lastindex else 0
    return (text[:kept_chars] + text[stamp.end() :]).strip()
