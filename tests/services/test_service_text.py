"""Splitting long texts and repairing entities."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wsub_allennlp.core.values import Span
from wsub_allennlp.services.repair import repair
from wsub_allennlp.services.splitting import split

quick = settings(deadline=None, database=None, derandomize=True)
texts = st.text("ab A.!\n\u3002\u6771\u0301\U0001f4e6", min_size=1, max_size=40)


@pytest.mark.parametrize(
    ("text", "spans", "expected"),
    [
        ("Zentrovia Oct24", [(4, 9, "LOC"), (0, 4, "ORG")], [(0, 9, "ORG")]),
        ("at Zentrovia", [(7, 10, "LOC")], [(3, 12, "LOC")]),
        ("to Porto", [(2, 8, "LOC")], [(3, 8, "LOC")]),
        ("cafe\u0301 x", [(0, 4, "ORG")], [(0, 5, "ORG")]),
        ("#Porto's", [(1, 6, "LOC")], [(1, 6, "LOC")]),
        ("Porto-Lyon", [(0, 5, "LOC"), (6, 10, "LOC")], [(0, 5, "LOC"), (6, 10, "LOC")]),
        ("Porto Bank", [(0, 5, "LOC"), (0, 10, "ORG")], [(0, 10, "ORG")]),
        ("我在北京工作", [(2, 4, "LOC")], [(2, 4, "LOC")]),
        ("ソニーのテレビ", [(0, 3, "ORG")], [(0, 3, "ORG")]),
        ("ソニーTV", [(3, 5, "MISC")], [(3, 5, "MISC")]),
        ("ไปกรุงเทพวันนี้", [(2, 9, "LOC")], [(2, 9, "LOC")]),
        ("서울에서", [(0, 2, "LOC")], [(0, 2, "LOC")]),
        ("दिल्ली में", [(0, 3, "LOC")], [(0, 6, "LOC")]),
    ],
)
def test_repair(text, spans, expected):
    assert repair(text, [Span(*span) for span in spans]) == tuple(Span(*s) for s in expected)


@quick
@given(texts, st.lists(st.tuples(st.integers(0, 40), st.integers(1, 6)), max_size=5))
def test_repair_loses_nothing_and_leaves_no_overlap(text, places):
    spans = [Span(at, at + size, "X") for at, size in places if at + size <= len(text)]
    repaired = repair(text, spans)

    def covered(spans):
        return {i for s in spans for i in range(s.start, s.end) if not text[i].isspace()}

    assert covered(spans) <= covered(repaired)
    assert all(a.end <= b.start for a, b in pairwise(repaired))
    assert repair(text, repaired) == repaired


@pytest.mark.parametrize(
    ("text", "limit", "expected"),
    [
        ('He said "go." We went. So?', 14, ['He said "go."', "We went. So?"]),
        ("It is far. See St. Louis.", 19, ["It is far.", "See St. Louis."]),
        ("北京很大。上海也大。", 6, ["北京很大。", "上海也大。"]),
        ("one\n\ntwo", 4, ["one", "two"]),
    ],
)
def test_split(text, limit, expected):
    assert [part.text for part in split(text, len, limit)] == expected


@quick
@given(texts, st.integers(4, 30))
def test_parts_fit_and_hold_the_whole_text(text, limit):
    def size(text):
        return len(text.encode())

    parts = split(text, size, limit)
    if parts is None:
        assert size(text) > limit
        return
    assert all(size(p.text) <= limit and text.startswith(p.text, p.start) for p in parts)
    assert "".join("".join(p.text for p in parts).split()) == "".join(text.split())
