"""The shortcuts for one plain line change no result."""

import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from switch_bridge import markup
from switch_bridge.markup.escaping import escape_inline, is_plain_line, protect_layout
from switch_bridge.markup.matrix import to_matrix
from tests.markup.support import seeded

pieces = st.sampled_from(
    [*string.punctuation, *"aé1 \t\r\0\x1c\xa0\u2028", " https://a.b/", " @room", " @ada"]
)
lines = st.lists(pieces, max_size=8).map(lambda rest: "".join(["a", *rest]))
thoroughly = settings(seeded, max_examples=400)


@pytest.mark.parametrize("line", ["Is it 3.5, or (a) > b?", "Ünter https://a.b/c?d=e"])
def test_ordinary_chat_takes_the_shortcut(line):
    assert is_plain_line(line)


@thoroughly
@given(lines)
def test_it_reads_the_same(line):
    # A line end changes nothing, but takes the text through the whole parser.
    assert markup.parse(line).to_tokens() == markup.parse(f"{line}\n").to_tokens()


@thoroughly
@given(lines)
def test_it_is_escaped_the_same(line):
    assert markup.escape(line) == protect_layout(escape_inline(line))


@thoroughly
@given(lines)
def test_it_is_the_same_in_matrix(line):
    lookups = (lambda _: None, {"ada": "@ada:example.org"}.get)
    assert to_matrix(line, *lookups) == to_matrix(f"{line}\n", *lookups)
