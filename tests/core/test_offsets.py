import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.tags import spans_from_tags, tags_from_spans
from wsub_allennlp.core.tokens import join, tokenize
from wsub_allennlp.core.values import Answer, Edit, Example, Span

seeded = settings(derandomize=True, max_examples=150, deadline=None)
words = st.text("abé\U0001f4e6", min_size=1, max_size=4)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("nimbu marg, pls chk", "nimbu|marg|,|pls|chk"),
        ("Ana's U.S. trip didn't cost 1,200.50", "Ana|'s|U.S.|trip|didn't|cost|1,200.50"),
        ("#outage @ana (https://a.example/b).", "#outage|@ana|(|https://a.example/b|)|."),
        ("cafe\u0301 मार्ग 北京", "cafe\u0301|मार्ग|北|京"),
    ],
)
def test_tokenizer(text, expected):
    assert "|".join(Example.from_text(text).words) == expected


@seeded
@given(st.text())
def test_tokens_hold_every_letter_once_and_in_order(text):
    found = "".join(text[start:end] for start, end in tokenize(text))
    assert [c for c in found if c.isalnum()] == [c for c in text if c.isalnum()]


@pytest.mark.parametrize("tags", ["I-A I-A B-A O I-B", "B-A I-A B-A O B-B", "B-A E-A S-A O S-B"])
def test_tag_schemes_agree(tags):
    _, tokens = join("abcde")
    spans = spans_from_tags(tokens, tags.split())
    assert spans == (Span(0, 3, "A"), Span(4, 5, "A"), Span(8, 9, "B"))
    assert tags_from_spans(tokens, spans) == ["B-A", "I-A", "B-A", "O", "B-B"]


@seeded
@given(st.lists(st.tuples(words, st.none() | st.lists(words, max_size=3)), min_size=1, max_size=6))
def test_each_sent_word_maps_back_to_the_word_it_came_from(plan):
    """A word stays, or becomes several or none."""
    example = Example(*join(old for old, _ in plan))
    edits = [example.edit(i, i + 1, " ".join(n)) for i, (_, n) in enumerate(plan) if n is not None]
    rewrite = Rewrite(example.text, edits)
    origins = [(i, w) for i, (old, new) in enumerate(plan) for w in ([old] if new is None else new)]
    assert rewrite.sent.split() == [word for _, word in origins]

    end = 0
    for index, word in origins:
        start = rewrite.sent.index(word, end)
        end = start + len(word)
        restored = rewrite.restore(Answer(entities=(Span(start, end, "X"),)))
        assert restored.entities == (Span(*example.tokens[index], "X"),)


def test_entities_inside_one_replacement_merge_and_those_inside_an_insertion_vanish():
    rewrite = Rewrite("#NewYork", [Edit(0, 8, "#NewYork", "New York"), Edit(8, 8, "", " Ana")])
    found = (Span(0, 3, "LOC"), Span(4, 8, "ORG"), Span(9, 12, "PER"))
    assert rewrite.restore(Answer(entities=found)).entities == (Span(0, 8, "LOC"),)


@pytest.mark.parametrize(
    "edits", [[Edit(0, 1, "x", "y")], [Edit(0, 2, "ab", ""), Edit(1, 2, "b", "")]]
)
def test_an_edit_that_does_not_fit_is_refused(edits):
    with pytest.raises(ValueError, match="overlaps another edit or does not match"):
        Rewrite("ab", edits)
