"""Builders for formatted text within paragraphs.

Whether `**` works depends on its neighbours, so the builders return spans and only `compose` writes
Markdown. Every `str` given to them is literal text:

    compose("see ", strong("this ", link("page", url)), " or ", code("a`b"))

Ranges that overlap need no nesting: cut the text at each boundary and give each piece a `Span`.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any

from markdown_it.common.normalize_url import validateLink
from markdown_it.common.utils import isMdAsciiPunct, isPunctChar, isWhiteSpace

from switch_bridge.markup.escaping import entities, escape, escape_inline, protect_layout
from switch_bridge.markup.mentions import mention_href


@dataclass(frozen=True, slots=True)
class Span:
    """Literal text in one style. For a mention, `href` is `mention_href(external_id)`."""

    text: str
    strong: bool = False
    emphasis: bool = False
    strike: bool = False
    code: bool = False
    href: str | None = None

    def with_text(self, text: str) -> "Span":
        if text == self.text:
            return self
        return Span(text, self.strong, self.emphasis, self.strike, self.code, self.href)

    def with_style(self, name: str, on: bool = True) -> "Span":
        """A copy with one of the flags above set or cleared."""
        change: dict[str, Any] = {name: on}
        return replace(self, **change)


Inline = str | Span | Iterable["Inline"]


def strong(*content: Inline) -> list[Span]:
    return [replace(span, strong=True) for span in spans_in(content)]


def emphasis(*content: Inline) -> list[Span]:
    return [replace(span, emphasis=True) for span in spans_in(content)]


def strike(*content: Inline) -> list[Span]:
    return [replace(span, strike=True) for span in spans_in(content)]


def code(*content: Inline) -> list[Span]:
    return [replace(span, code=True) for span in spans_in(content)]


def link(label: Inline, href: str) -> list[Span]:
    """A link; with an empty label it shows its target. `link(name, mention_href(id))` is a mention."""
    return [replace(span, href=href) for span in spans_in(label)] or [Span(href, href=href)]


def mention(label: str, external_id: str) -> str:
    """Markdown that mentions a platform account."""
    name = " ".join(label.split() or external_id.split()) or "someone"
    return compose(link(name, mention_href(external_id)))


def compose(*content: Inline) -> str:
    """Markdown that reads as the given text, in the given styles."""
    pieces = list(_nest(merge_spans(spans_in(content)), _LAYERS))
    if len(pieces) == 1 and isinstance(pieces[0], _Text):
        return escape(pieces[0].text)
    _separate_stars(pieces)
    _make_flanking(pieces, opening=False)
    _make_flanking(pieces[::-1], opening=True)
    written = list(map(str, pieces))
    return protect_layout("".join(map(keep_from_image, written, [*written[1:], ""])))


def keep_from_image(markdown: str, following: str) -> str:
    """Escape a final `!` that would turn the link after it into an image."""
    return markdown[:-1] + r"\!" if markdown.endswith("!") and following.startswith("[") else markdown


def code_span(text: str) -> str:
    ticks = "`" * (longest_backtick_run(text) + 1)
    padded = "`" in (text[0], text[-1]) or (text[0] == text[-1] == " " and text.strip(" "))
    return f"{ticks} {text} {ticks}" if padded else f"{ticks}{text}{ticks}"


def longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def destination(href: str) -> str:
    """A link target as it is written between parentheses."""
    href = re.sub(r"[\x00-\x20\x7f<>`\\|]", lambda match: f"%{ord(match[0]):02X}", href)
    return re.sub(r"[()]|&(?=#?\w+;)", r"\\\g<0>", href)


def is_punctuation(character: str) -> bool:
    return isMdAsciiPunct(ord(character)) or isPunctChar(character)


@dataclass(slots=True)
class _Text:
    """Literal text. An end written as an entity counts as punctuation to the delimiter next to it."""

    text: str
    encode_first: bool = False
    encode_last: bool = False

    def __str__(self) -> str:
        first = self.text[: self.encode_first]
        rest = self.text[self.encode_first :]
        cut = max(len(rest) - self.encode_last, 0)
        return entities(first) + escape_inline(rest[:cut], beside_markup=True) + entities(rest[cut:])


@dataclass(slots=True)
class _Delimiter:
    mark: str
    opening: bool

    def __str__(self) -> str:
        return self.mark


# A `str` is finished Markdown that begins and ends with punctuation.
_Piece = _Text | _Delimiter | str
_MARKS = {"strike": "~~", "strong": "**", "emphasis": "*"}
_LAYERS = ("href", *_MARKS)
_STYLE = attrgetter("code", *_LAYERS)
_UNSTYLED = re.compile(r"(?<!\s)(?:\A\s+|\s++\Z|(?=\s*\n\n)\s+)")


def spans_in(content: Inline) -> Iterator[Span]:
    """Flatten what the builders accept."""
    if isinstance(content, str):
        content = Span(content)
    if not isinstance(content, Span):
        for part in content:
            yield from spans_in(part)
    elif content.text:
        yield content


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Join neighbours of one style."""
    writable = (piece for span in spans for piece in _writable(span))
    runs = (list(run) for _, run in groupby(writable, _STYLE))
    return [run[0].with_text("".join(span.text for span in run)) for run in runs]


def _writable(span: Span) -> list[Span]:
    """Drop a target that the parser would refuse, and take line breaks out of code."""
    if span.href and not validateLink(span.href):
        span = replace(span, href=None)
    if not (span.code and re.search(r"[\r\n]", span.text)):
        return [span]
    lines = re.findall(r"[\r\n]|[^\r\n]+", span.text)
    return [replace(span, text=line, code=line not in "\r\n") for line in lines]


def _nest(spans: list[Span], layers: Iterable[str]) -> Iterator[_Piece]:
    """Write the spans one layer of style at a time, from the outside in."""
    layers = [layer for layer in layers if any(map(attrgetter(layer), spans))]
    if not layers:
        for is_code, run in groupby(spans, lambda span: span.code):
            text = "".join(span.text for span in run)
            yield code_span(text) if is_code else _Text(text)
        return
    layer, *inner = layers
    for value, group in groupby(_trim(spans, layer), attrgetter(layer)):
        pieces = _nest(list(group), inner)
        if not value:
            yield from pieces
        elif layer == "href":
            yield from ("[", *pieces, f"]({destination(value)})")
        else:
            yield from (_Delimiter(_MARKS[layer], True), *pieces, _Delimiter(_MARKS[layer], False))


def _trim(spans: list[Span], layer: str) -> Iterator[Span]:
    """Take a style off the spaces at its edges and off blank lines, where Markdown cannot show it."""
    for value, group in groupby(spans, attrgetter(layer)):
        run = list(group)
        if not value:
            yield from run
            continue
        text = "".join("`" * len(span.text) if span.code else span.text for span in run)
        if not _UNSTYLED.search(text):
            yield from run
            continue
        mask = _UNSTYLED.sub(lambda gap: "\0" * len(gap[0]), text.replace("\0", "`"))
        offset = 0
        for span in run:
            for stretch in re.finditer(r"(\0+)|[^\0]+", mask[offset : offset + len(span.text)]):
                piece = span.with_text(span.text[stretch.start() : stretch.end()])
                yield _without(piece, layer) if stretch[1] else piece
            offset += len(span.text)


def _without(span: Span, layer: str) -> Span:
    return replace(span, href=None) if layer == "href" else span.with_style(layer, on=False)


def _separate_stars(pieces: list[_Piece]) -> None:
    """Write emphasis with `_` where its `*` would run into a `**`."""
    opener = 0
    for index, piece in enumerate(pieces):
        if isinstance(piece, _Delimiter) and piece.mark == "*":
            if piece.opening:
                opener = index
            elif any(
                isinstance(other, _Delimiter) and other.mark == "**"
                for other in pieces[max(opener - 1, 0) : index + 2]
            ):
                pieces[opener], pieces[index] = _Delimiter("_", True), _Delimiter("_", False)


def _make_flanking(pieces: list[_Piece], *, opening: bool) -> None:
    """Where a letter outside a delimiter would disable it, write the letter as an entity.

    `pieces` runs from inside the delimiters to outside, since one entity can call for the next.
    """
    for inside, piece, outside in zip(pieces, pieces[1:], pieces[2:], strict=False):
        if not (isinstance(piece, _Delimiter) and piece.opening == opening and isinstance(outside, _Text)):
            continue
        neighbour = outside.text[-1 if opening else 0]
        if isWhiteSpace(ord(neighbour)) or is_punctuation(neighbour):
            continue
        if piece.mark == "_" or is_punctuation(str(inside)[0 if opening else -1]):
            outside.encode_last |= opening
            outside.encode_first |= not opening
