"""Literal text as Markdown."""

import re

_ALWAYS = r"""
    `
  | \\(?![^\W_]|[ ]\S)
  | (?<!\S[ ])\* | \*(?![ ])
  | ~(?=~) | (?<=~)~
  | &(?=\#?\w+;)
"""
_IN_TEXT = re.compile(_ALWAYS + r"| <(?=[^ \n<>]*>)(?=[^ \n<>]*[:@])", re.VERBOSE)
_BESIDE_MARKUP = re.compile(_ALWAYS + r"| [\[\]<] | \A~ | ~\Z", re.VERBOSE)
_UNDERSCORES = re.compile(r"_+")
_BRACKET = re.compile(r"[\[\]]")
_LINK_OR_DEFINITION = re.compile(r"\][(:]")
_BLOCK_MARKER = re.compile(
    r"""
    ^[ \t]*+
     ( [0-9]{1,9}(?=[.)](?:[ \t]|$))
     | (?= > | (?:\#{1,6}|[-+])(?:[ \t]|$) | =+[ \t]*$ | (?=[|: \t]*-)[-|:][-|: \t]*$ )
     )
    """,
    re.VERBOSE | re.MULTILINE,
)
# The parser trims each line, and reads a carriage return as a line feed.
_FRAGILE_SPACE = re.compile(r"^[^\S\n]|[^\S\n]$|\r", re.MULTILINE)
# It also drops line breaks at either end, and all but two in a row.
_FRAGILE_BREAKS = re.compile(r"\A\n+|(?<!\n)\n+\Z|(?<=\n\n)\n+")
_PLAIN_LINE = re.compile(r"[^\W\d_][^\\`*_~\[\]<&\n\r\0]*(?<!\s)")


def is_plain_line(text: str) -> bool:
    """It reads the same as Markdown. Most chat does, and is spared the work of finding that out."""
    return _PLAIN_LINE.fullmatch(text) is not None


def escape(literal: str) -> str:
    """Markdown that reads exactly as `literal`, with ordinary prose left as it is.

    The one exception is NUL, which CommonMark reads as U+FFFD.
    """
    return literal if is_plain_line(literal) else protect_layout(escape_inline(literal))


def escape_inline(literal: str, *, beside_markup: bool = False) -> str:
    """Escape what could be formatting within a line; `beside_markup` adds what a neighbour could complete."""
    text = (_BESIDE_MARKUP if beside_markup else _IN_TEXT).sub(r"\\\g<0>", literal)
    if not beside_markup and _LINK_OR_DEFINITION.search(text):
        text = _BRACKET.sub(r"\\\g<0>", text)
    return _UNDERSCORES.sub(_escape_underscores, text)


def escape_block_markers(text: str) -> str:
    """Keep each line from starting a heading, list, quote, rule or table."""
    return _BLOCK_MARKER.sub(r"\g<0>\\", text)


def protect_layout(text: str) -> str:
    """Make inline Markdown stand as paragraphs that keep every space and line break."""
    text = escape_block_markers(_FRAGILE_SPACE.sub(lambda space: entities(space[0]), text))
    return _FRAGILE_BREAKS.sub(lambda breaks: entities(breaks[0]), text)


def entities(text: str) -> str:
    return "".join(f"&#{ord(character)};" for character in text)


def _escape_underscores(run: re.Match[str]) -> str:
    before = run.string[max(run.start() - 1, 0) : run.start()]
    after = run.string[run.end() : run.end() + 1]
    return run[0] if before.isalnum() and after.isalnum() else run[0].replace("_", r"\_")
