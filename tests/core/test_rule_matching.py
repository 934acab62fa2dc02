"""The fast paths of rules give what the tokenizer and the protected patterns define."""

import pickle

from hypothesis import example, given, settings
from hypothesis import strategies as st

from wsub_allennlp.core.protection import Protection
from wsub_allennlp.core.rules import Rule, Rules
from wsub_allennlp.core.tokens import token_words, tokenize
from wsub_allennlp.core.values import Edit

PIECES = [
    *["a", "b", "in", "Marg", "not", "n't", "can", "'s", "U.S.", "www.", "http://", "3", "rd"],
    *" " * 12,
    *".,:/-#@&_'\t\n\x1c\xa0\u2019\u0301\u200d\u0600\u0d4e\u4e2d\xe9\xb2\U0001f1eb\U0001f469\ud800",
]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def words_of(text):
    return [text[start:end] for start, end in tokenize(text)]


def plain_edits(table, protection, text):
    tokens, words = tokenize(text), words_of(text)
    edits, index = [], 0
    while index < len(words):
        fitting = [old for old in table if tuple(words[index : index + len(old)]) == old]
        old = max(fitting, key=len, default=())
        if old:
            start, end = tokens[index][0], tokens[index + len(old) - 1][1]
            free = protection.offsets(text).isdisjoint(range(start, end))
            if free and text[start:end] != table[old]:
                edits.append(Edit(start, end, text[start:end], table[old]))
        index += len(old) or 1
    return tuple(edits)


@seeded
@given(texts | st.text())
@example("a\u0600 b")
def test_words_are_the_tokenizers(text):
    assert token_words(text) == words_of(text)


@seeded
@given(texts, st.data(), st.booleans(), st.booleans(), st.sampled_from([[], ["a b", "IN"]]))
def test_rules_edit_what_a_plain_search_would(text, data, numbers, negations, words):
    tokens = tokenize(text)
    table, rules = {}, []
    for index, (start, _) in enumerate(tokens):
        if length := data.draw(st.integers(0, min(3, len(tokens) - index))):
            old = text[start : tokens[index + length - 1][1]]
            new = table.setdefault(tuple(words_of(old)), data.draw(st.sampled_from(["", "a"])))
            rules.append(Rule(old, new))
    protection = Protection(words, [], numbers, negations)
    assert Rules(rules, protection).rewrite(text).edits == plain_edits(table, protection, text)


def test_rules_pickle_with_their_protection():
    rules = Rules([Rule("Marg", "Street"), Rule("not", "")], Protection(words=["Old Marg"]))
    copy = pickle.loads(pickle.dumps(rules))
    assert copy.rewrite("not Old Marg, New Marg").sent == "not Old Marg, New Street"
