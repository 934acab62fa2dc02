import runpy
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.data.locations import bundled, is_sample_data, resolve
from wsub_allennlp.data.rows import Row
from wsub_allennlp.data.selection import Part, Selector, parse_path, shuffled


def test_sample_data_is_announced(caplog):
    assert resolve("ritter/ner.txt") == bundled("fixtures") / "ritter/ner.txt"
    assert "synthetic sample data" in caplog.text
    assert is_sample_data()
    assert is_sample_data("/elsewhere.txt + imdb/aclImdb.tar.gz/train#:5")


def test_the_users_own_file_comes_first(write, caplog):
    own = write("a O", "ritter/ner.txt")
    assert resolve("ritter/ner.txt") == own
    assert not is_sample_data("ritter/ner.txt#:5")
    assert not caplog.text


def test_a_data_root_never_falls_back(write, monkeypatch):
    found = write("a O", "root/wnut16/dev")
    monkeypatch.setenv("WSUB_DATA", "root")
    assert resolve("wnut16/dev") == found
    assert not is_sample_data()
    with pytest.raises(InputError, match="nor under WSUB_DATA"):
        resolve("ritter/ner.txt")
    monkeypatch.setenv("WSUB_DATA", "typo")
    with pytest.raises(InputError, match="Correct WSUB_DATA"):
        resolve("ritter/ner.txt")


def test_paths_split_unless_they_name_a_file(write):
    assert parse_path("a#:0.8 + b#1") == [Part("a", Selector(None, 0.8)), Part("b#1")]
    write("", "a + b.txt")
    assert parse_path("a + b.txt") == [Part("a + b.txt")]


@pytest.mark.parametrize(
    ("selector", "expected"),
    [(":1", "a"), (":1.0", "abcdefghij"), ("-2:", "ij"), ("0.8:0.9", "i"), ("2:.4", "cd")],
)
def test_integers_count_and_decimals_share(selector, expected):
    (part,) = parse_path(f"file#{selector}")
    assert "".join(part.selector.take("abcdefghij")) == expected


@pytest.mark.parametrize("selector", [":80%", ":1.5", "-0.2:", ":0,8"])
def test_bad_selectors(selector):
    with pytest.raises(InputError, match="neither a count nor a share"):
        parse_path(f"file#{selector}")


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("abA", min_size=1, max_size=3)), st.floats(0, 1) | st.integers(-9, 9))
def test_slices_partition_the_texts_in_any_file_order(texts, cut):
    rows = [Row(text) for text in texts]
    head = Selector(None, cut).take(shuffled(rows, 1))
    tail = Selector(cut, None).take(shuffled(reversed(rows), 1))
    assert sorted(row.key for row in head + tail) == sorted({text.lower() for text in texts})


def test_the_sample_data_is_what_its_script_writes():
    root = bundled("fixtures")
    for name, content in runpy.run_path(str(root / "generate.py"))["generate"]().items():
        pair = [(root / name).read_bytes(), content]
        if name.endswith(".gz"):  # Compressors differ between platforms.
            pair = [zlib.decompress(data, wbits=31) for data in pair]
        assert pair[0] == pair[1], name
