"""The files on disk, and the command that looks after them."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.services.toy import Scripted, client_of
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.services import list_budgets, list_caches
from wsub_allennlp.services.__main__ import main


def test_task_and_version_are_part_of_the_key():
    service, tagger = Scripted(), Scripted("tagging")
    for version in [None, None, "2"]:
        client_of(service, version=version).ask(["x"])
    client_of(tagger).ask(["x"])
    assert (service.sent, tagger.sent) == (["x", "x"], ["x"])


def test_without_a_cache_nothing_is_written(tmp_path):
    client = client_of(service := Scripted(), cache=False)
    assert client.ask(["x"]) == client.ask(["x"])
    assert service.sent == ["x"]
    assert not (tmp_path / "cache").exists()


def test_files_are_private_and_hold_no_text(tmp_path):
    with client_of(Scripted("tagging"), "run") as client:
        client.ask(["a confidential note from Lyon"])
        paths = list((tmp_path / "cache").glob("*/*"))
        assert len(paths) == 6
        for path in paths:
            assert (path.stat().st_mode | path.parent.stat().st_mode) & 0o077 == 0
            assert b"confidential" not in path.read_bytes()


def test_another_format_or_a_damaged_file_is_refused(tmp_path):
    client_of(Scripted()).close()
    [path] = (tmp_path / "cache").glob("answers/*")
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format 99"):
        client_of(Scripted())
    path.write_bytes(b"rubbish" * 999)
    with pytest.raises(InputError, match="Move it away"):
        client_of(Scripted())


def test_inspecting_and_clearing(capsys):
    client = client_of(service := Scripted(), "run", max_usd=9, price=0.5)
    client.ask(["a", "b"])
    client_of(Scripted("tagging")).ask(["a"])
    [cache] = [cache for cache in list_caches() if cache.identity["task"] == "classification"]

    main(["list"])
    listing = capsys.readouterr().out
    assert f"cache {cache.id[:12]}: 2 answers" in listing
    assert "budget run: 2 queries, $1.0000" in listing
    main(["show", cache.id[:12], "a"])
    assert json.loads(capsys.readouterr().out)["label"] == "A"
    assert main(["show", cache.id, "c"]) == main(["clear", "z"]) == main(["clear", ""]) == 2

    main(["clear", cache.id])
    assert [cache.identity["task"] for cache in list_caches()] == ["tagging"]
    client.ask(["a"])
    assert (service.sent, client.paid_queries) == (["a", "b", "a"], 3)
    main(["clear", "--all"])
    assert list_caches() == []
    assert (main(["reset-budget", "run"]), main(["reset-budget", "run"])) == (0, 2)
    assert list_budgets() == {}
