"""Markdown as a tree that is shallow and holds every visible character."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_block.table import escapedSplit, getLine, table
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from switch_bridge.markup.escaping import is_plain_line
from switch_bridge.markup.mentions import MENTION_SCHEME

_DEEPEST_BLOCK = 20
_SPARE_CELLS = 1000
_STYLE_TAGS = ("strong", "em", "s")
_DECIMAL_ENTITY = re.compile(r"&#([1-9][0-9]{0,6});")


def parse(markdown: str) -> SyntaxTreeNode:
    """Parse the bridge's dialect. Text nodes are whole and never empty; line breaks are their own nodes."""
    return SyntaxTreeNode(_plain_tokens(markdown) if is_plain_line(markdown) else _tokens(markdown))


def _plain_tokens(line: str) -> list[Token]:
    text = Token("text", "", 0, content=line)
    return [
        Token("paragraph_open", "p", 1, map=[0, 1], block=True),
        Token("inline", "", 0, map=[0, 1], level=1, children=[text], content=line, block=True),
        Token("paragraph_close", "p", -1, block=True),
    ]


def _tokens(markdown: str) -> list[Token]:
    environment: dict[str, Any] = {}
    tokens = _PARSER.parse(markdown, environment)
    if "references" in environment and not _references_are_sound(tokens, environment, len(markdown)):
        tokens = _PARSER_WITHOUT_REFERENCES.parse(markdown)
    for token in tokens:
        if token.children:
            token.children = list(_merge_text(_flatten(token.children)))
    return tokens


def _references_are_sound(tokens: list[Token], environment: dict[str, Any], size: int) -> bool:
    """False if a line such as `[note]: hello` would vanish, or one long target would be copied many times."""
    targets = environment["references"]
    uses = [
        child.meta["label"] for token in tokens for child in token.children or () if "label" in child.meta
    ]
    copied = sum(len(targets[label]["href"]) for label in uses)
    return set(uses) == set(targets) and "duplicate_refs" not in environment and copied <= 10 * size


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A table that keeps the cells beyond its header's, and cannot pad short rows out of all proportion."""
    if not (found := table(state, start, end, True)) or silent:
        return found
    allowance = state.env.setdefault("cells left", len(state.src) + _SPARE_CELLS)
    most_rows = max(allowance, 0) // len(_cells(state, start))
    first = len(state.tokens)
    table(state, start, min(end, start + 2 + most_rows), False)
    cells = [token for token in state.tokens[first:] if token.type == "inline"]
    state.env["cells left"] -= len(cells)
    for line, group in groupby(cells, lambda cell: cell.map[0] if cell.map else start):
        row = list(group)
        row[-1].content = "|".join(_cells(state, line)[len(row) - 1 :]).strip()
    return True


def _cells(state: StateBlock, line: int) -> list[str]:
    cells = escapedSplit(getLine(state, line).strip())
    return cells[not cells[0] : len(cells) - (not cells[-1])]


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read blocks nested too deeply as text: at its own limit, markdown-it drops them."""
    return state.level >= _DEEPEST_BLOCK and paragraph(state, start, end, silent)


def _any_entity(state: StateInline, silent: bool) -> bool:
    """Accept the control characters that markdown-it refuses, since `escape` must be able to write them."""
    match = _DECIMAL_ENTITY.match(state.src, state.pos, state.posMax)
    if not match or (point := int(match[1])) > 0x10FFFF or 0xD800 <= point <= 0xDFFF:
        return False
    if not silent:
        state.push("text_special", "", 0).content = chr(point)
    state.pos = match.end()
    return True


def _flatten(tokens: list[Token]) -> Iterator[Token]:
    """Drop a style inside itself, which changes nothing and could nest without bound."""
    depth = Counter[str]()
    for token in tokens:
        if token.tag in _STYLE_TAGS:
            before = depth[token.tag]
            depth[token.tag] += token.nesting
            if before and depth[token.tag]:
                continue
        if token.children:
            token.children = list(_merge_text(_flatten(token.children)))
        if token.type == "image" and str(token.attrs["src"]).startswith(MENTION_SCHEME):
            # An exclamation that ran into a mention.
            yield Token("text", "", 0, content="!")
            yield Token("link_open", "a", 1, attrs={"href": token.attrs["src"]})
            yield from token.children or ()
            yield Token("link_close", "a", -1)
        else:
            yield token


def _merge_text(tokens: Iterator[Token]) -> Iterator[Token]:
    for is_text, run in groupby(tokens, lambda token: token.type in ("text", "text_special")):
        if not is_text:
            yield from run
            continue
        for number, line in enumerate("".join(token.content for token in run).split("\n")):
            if number:
                yield Token("softbreak", "br", 0)
            if line:
                yield Token("text", "", 0, content=line)


def _make_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True, "maxNesting": _DEEPEST_BLOCK + 4})
    parser.options["store_labels"] = True
    parser.block.ruler.at("table", _whole_table, {"alt": ["paragraph", "reference"]})
    parser.enable(["strikethrough", "table"])
    parser.block.ruler.before("table", "too_deep", _too_deep)
    parser.inline.ruler.before("entity", "any_entity", _any_entity)
    return parser


_PARSER = _make_parser()
_PARSER_WITHOUT_REFERENCES = _make_parser().disable("reference")
