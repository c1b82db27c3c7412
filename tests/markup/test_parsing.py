import subprocess
import sys

import pytest
from hypothesis import given

from switch_bridge import markup
from tests.markup.corpus import CORPUS, literal_text
from tests.markup.support import cases, seeded

ESCAPES = {
    "arithmetic": ("2*3*4", r"2\*3\*4"),
    "list marker": ("1. x", r"1\. x"),
    "heading": ("# x", r"\# x"),
    "entity": ("&amp;", r"\&amp;"),
    "indent": ("    x", "&#32;   x"),
    "link": ("[a](b)", r"\[a\](b)"),
    "definition": ("[a]: b", r"\[a\]: b"),
    "autolink": ("<a@b.c>", r"\<a@b.c>"),
    "table": ("a|b\n-|-", "a|b\n\\-|-"),
    "underline": ("a\n===", "a\n\\==="),
    "backslash ending a line": ("a\\\nb", "a\\\\\nb"),
    "three line breaks": ("a\n\n\nb", "a\n\n&#10;b"),
    "control character at an end": ("a\x1c", "a&#28;"),
}
ORDINARY = [
    "hello, it's 3.5!",
    "snake_case",
    "<b> List<int>",
    "2 * 3 - 1 > 4 & more",
    "#general at ~5 (or so)",
    "[File not relayed: a.png]",
    r"C:\Users\ada",
    "one\ntwo\n\nthree",
    "https://example.org/a_b?c=1&d=2#e",
    "",
]
PLAIN = {
    "styles": ("**a** *b* ~~c~~ `d`", "a b c d"),
    "link keeps its target": ("[docs](https://a.b/c)", "docs (https://a.b/c)"),
    "link that says its target": ("[https://a.b/é](https://a.b/é)", "https://a.b/é"),
    "e-mail": ("<ada@a.b>", "ada@a.b"),
    "mention": ("[Ada](mention:U1)", "Ada"),
    "exclamation before a mention": ("hi![Ada](mention:U1)", "hi!Ada"),
    "image": ("![chart](https://a.b/c)", "chart (https://a.b/c)"),
    "script link stays text": ("[a](javascript:b)", "[a](javascript:b)"),
    "reference link": ("[a][1]\n\n[1]: https://a.b", "a (https://a.b)"),
    "unused definition": ("[note]: hello", "[note]: hello"),
    "lists": ("- a\n\n  3. b\n  4. c", "• a\n  3. b\n  4. c"),
    "table": ("a|b\n-|-\n世界|1", "a    | b\n-----+--\n世界 | 1"),
    "cells beyond the header": ("a|b\n-|-\n1|2|3", "a | b\n--+----\n1 | 2|3"),
    "pings are left alone": ("@here", "@here"),
}
HOSTILE = {
    "quotes": ">" * 5000 + " core",
    "lists": "- " * 5000 + "core",
    "emphasis": "*a **b " * 1000 + "core" + " b** a*" * 1000,
    "stars": "*" * 5000 + "core" + "*" * 5000,
    "brackets": "[" * 2000 + "core" + "](a)" * 2000,
    "images": "![" * 500 + "core" + "](a)" * 500,
}


@cases(("literal", "markdown"), ESCAPES)
def test_escapes(literal, markdown):
    assert markup.escape(literal) == markdown
    assert markup.to_plain(markdown) == literal


@pytest.mark.parametrize("literal", ORDINARY)
def test_ordinary_text_needs_no_escapes(literal):
    assert markup.escape(literal) == literal


@seeded
@given(literal_text)
def test_escaped_text_reads_as_typed(literal):
    assert markup.to_plain(markup.escape(literal)) == literal


@cases(("markdown", "plain"), PLAIN)
def test_plain_text(markdown, plain):
    assert markup.to_plain(markdown) == plain


@cases(("markdown", "visible"), CORPUS)
def test_corpus_stays_visible(markdown, visible):
    assert [word for word in visible if word not in markup.to_plain(markdown)] == []


def test_text_nodes_are_whole_and_never_empty():
    inline = markup.parse(r"**a** b\*c &amp; d")[0][0]
    assert [node.type for node in inline.children] == ["strong", "text"]
    assert inline[1].content == " b*c & d"


@pytest.mark.parametrize("markdown", HOSTILE.values(), ids=list(HOSTILE))
def test_deep_nesting_keeps_its_text(markdown):
    assert "core" in markup.to_plain(markdown)


def test_short_rows_cannot_inflate_a_table():
    markdown = ("|a" * 200 + "\n" + "|-" * 200 + "\n" + "z\n" * 200 + "\n") * 5
    assert len(list(markup.parse(markdown).walk())) < 4 * len(markdown)
    assert markup.to_plain(markdown).count("z") == 1000


def test_references_cannot_inflate_a_message():
    markdown = "[a] " * 500 + "\n\n[a]: https://a.b/" + "c" * 2000
    assert markup.to_plain(markdown).count("https://") == 1


@seeded
@given(literal_text.filter(bool), literal_text)
def test_a_mention_carries_any_id(external_id, label):
    nodes = markup.parse(markup.mention(label, external_id)).walk()
    ids = {markup.mentioned_id(node.attrs["href"]) for node in nodes if node.type == "link"}
    assert ids == {external_id}


def test_an_ordinary_link_mentions_nobody():
    assert markup.mentioned_id("https://a.b/mention:U1") is None


def test_heavy_libraries_load_only_on_demand():
    script = "import sys, switch_bridge.markup.shortcodes; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"nh3", "markdownify", "emoji"} & set(loaded.stdout.split())
