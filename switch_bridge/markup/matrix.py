"""Matrix message bodies as Markdown, and back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote, unquote

import nh3
from markdown_it.tree import SyntaxTreeNode

from switch_bridge.markup.escaping import escape, is_plain_line
from switch_bridge.markup.html import from_html
from switch_bridge.markup.html_renderer import HtmlRenderer, each_in
from switch_bridge.markup.inline import Inline, link
from switch_bridge.markup.mentions import ZERO_WIDTH_SPACE, mention_href
from switch_bridge.markup.parser import parse
from switch_bridge.markup.renderer import plain_text

Lookup = Callable[[str], str | None]

_PILL = re.compile(r"(?:https://matrix\.to/#/(?:@|%40)|matrix:u/)([^?]+)(?:\?.*)?")
_ROOM_PING = re.compile(r"@(?=room(?![a-z0-9]))", re.IGNORECASE)
_LINK_SCHEMES = {"http", "https", "ftp", "mailto", "magnet", "matrix"}
_SANITISER = nh3.Cleaner(
    attributes={"a": {"href"}, "code": {"class"}, "ol": {"start"}}, url_schemes=_LINK_SCHEMES, link_rel=None
)
# Clients link a bare web address by themselves, so an anchor alone does not call for HTML.
_FORMATTING = re.compile(r"<(?!/|p>|br>|a )")


@dataclass(frozen=True, slots=True)
class MatrixText:
    """The `body`, `formatted_body` and `m.mentions.user_ids` of a message."""

    body: str
    html: str | None
    user_ids: tuple[str, ...]


def from_matrix(body: str, formatted_body: str | None, external_id_of: Lookup) -> str:
    """Markdown for a message. A pill that `external_id_of` does not know is `@name`, and mentions nobody."""

    def on_link(label: str, href: str) -> Inline | None:
        if not (pill := _PILL.fullmatch(href)):
            return None
        user_id = "@" + unquote(pill[1])
        name = label or user_id
        if external_id := external_id_of(user_id):
            return link(name, mention_href(external_id))
        return link("@" + name.removeprefix("@"), mention_href(""))

    return (formatted_body and from_html(formatted_body, on_link)) or escape(body)


def to_matrix(markdown: str, user_id_of: Lookup, user_for_handle: Lookup) -> MatrixText:
    """A message for Matrix, with pills for the mentions and typed handles that the lookups know."""
    if is_plain_line(markdown) and "@" not in markdown:
        return MatrixText(markdown, None, ())
    tree = parse(markdown)
    renderer = _HtmlRenderer(user_id_of, user_for_handle)
    html = renderer.node(tree)
    body = _defuse_room(plain_text(tree))
    if not _FORMATTING.search(html) and not renderer.has_labelled_link:
        return MatrixText(body, None, ())
    if [block.type for block in tree.children] == ["paragraph"]:
        html = html.removeprefix("<p>").removesuffix("</p>")
    return MatrixText(body, _SANITISER.clean(html), tuple(renderer.user_ids))


def _defuse_room(text: str) -> str:
    return _ROOM_PING.sub("@" + ZERO_WIDTH_SPACE, text)


class _HtmlRenderer(HtmlRenderer):
    def __init__(self, user_id_of: Lookup, user_for_handle: Lookup) -> None:
        self._user_id_of = user_id_of
        self._user_for_handle = user_for_handle
        self.user_ids: dict[str, None] = {}
        self.has_labelled_link = False

    def is_linkable(self, href: str) -> bool:
        scheme, colon, _ = href.partition(":")
        return bool(colon) and scheme.lower() in _LINK_SCHEMES

    def defuse(self, text: str) -> str:
        return _defuse_room(text)

    def typed_handle(self, name: str) -> str | None:
        user_id = self._user_for_handle(name.lower())
        return self._pill(self.text(f"@{name}"), user_id) if user_id else None

    def mention(self, label: str, external_id: str) -> str:
        user_id = self._user_id_of(external_id)
        return self._pill(label, user_id) if user_id else label

    def _pill(self, label: str, user_id: str) -> str:
        self.user_ids[user_id] = None
        return self.link(label, f"https://matrix.to/#/{quote(user_id, safe='@:')}")

    def link(self, label: str, href: str) -> str:
        self.has_labelled_link |= self.is_linkable(href)
        return super().link(label, href)

    def paragraph(self, content: str) -> str:
        return f"<p>{content}</p>"

    def heading(self, content: str, level: int) -> str:
        return f"<h{level}>{content}</h{level}>"

    def code_block(self, text: str, language: str) -> str:
        attribute = f' class="language-{language}"' if language else ""
        return f"<pre><code{attribute}>{self.escape(text)}\n</code></pre>"

    def table(self, rows: list[list[SyntaxTreeNode]]) -> str:
        header, *body = [each_in(row[0].tag, [self.node(cell) for cell in row]) for row in rows]
        return f"<table><thead><tr>{header}</tr></thead><tbody>{each_in('tr', body)}</tbody></table>"

    def rule(self) -> str:
        return "<hr>"

    def blocks(self, items: list[str]) -> str:
        return "".join(items)

    def item(self, items: list[str]) -> str:
        # Clients put a margin round a paragraph, which a lone one in a list does not want.
        if sum(block.startswith("<p>") for block in items) == 1:
            items = [block.removeprefix("<p>").removesuffix("</p>") for block in items]
        return "".join(items)
