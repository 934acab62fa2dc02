"""The URL and `python:` adapters, and HTTP failures."""

import socket
import sys
import time
from email.utils import formatdate

import httpx
import pytest

from tests.services import toy
from tests.services.loopback import Response
from tests.services.toy import KEY
from tests.services.vendor_fakes import MEASURES
from wsub_allennlp.core.values import Answer, Span
from wsub_allennlp.services import ServiceError
from wsub_allennlp.services.adapters.transport import Reply

PARCEL = "\U0001f4e6 cafe\u0301 in Porto"


def test_our_protocol(serve, open_client):
    results = [{"label": "good", "confidence": 0.75}, {"error": "too rude"}, {"label": 0}]
    server = serve(lambda _: Response({"results": results}))
    answers = open_client(server.url, "classification").ask(["a", "b", "c"])
    assert answers == [Answer("good", confidence=0.75), Answer(error="too rude"), Answer("0")]
    assert [request.json for request in server.requests] == [{"texts": ["a", "b", "c"]}]


@pytest.mark.parametrize(
    ("unit", "start"), [("graphemes", 10), ("code_points", 11), ("utf16", 12), ("utf8", 15)]
)
def test_any_json_api_in_any_offset_unit(serve, open_client, unit, start):
    assert MEASURES[unit](PARCEL[:11]) == start
    found = {"data": [{"at": start, "size": 5, "kind": "city", "word": "Porto"}]}
    server = serve(lambda _: Response(found))
    config = {
        "spec": server.url,
        "request": {"doc": {"body": "$text"}, "lang": "en"},
        "results": "{entities: data[].{start: at, length: size, label: kind, text: word}}",
        "offset_unit": unit,
        "label_map": {"city": "LOC"},
        "api_key_env": "MY_KEY",
        "api_key_header": "X-Key",
        "max_queries": 2,
    }
    right, wrong = open_client(config, concurrency=1).ask([PARCEL, "x" * 30])
    assert right.entities == (Span(11, 16, "LOC"),)
    assert "disagree" in wrong.error
    assert server.requests[0].json == {"doc": {"body": PARCEL}, "lang": "en"}
    assert server.requests[0].headers["X-Key"] == KEY


def test_an_offset_inside_a_character_is_an_error(serve, open_client):
    results = [{"entities": [{"start": 1, "end": 2, "label": "X"}]}]
    server = serve(lambda _: Response({"results": results}))
    assert "no span" in open_client(server.url, offset_unit="utf16").ask([PARCEL])[0].error


def test_addresses_do_not_share_answers(serve, open_client):
    server = serve(lambda request: Response({"results": [{"label": request.path}]}))
    for path in ["/a", "/b", "/a"]:
        assert open_client(server.url + path, "classification").ask(["x"])[0].label == path
    assert len(server.requests) == 2


def test_a_closed_port_stops_the_run_and_costs_nothing(open_client):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        client = open_client(f"http://127.0.0.1:{ours.getsockname()[1]}", max_queries=99)
        with pytest.raises(ServiceError, match=r"down: cannot reach 127\.0\.0\.1"):
            client.ask(map(str, range(50)))
    assert client.paid_queries == 0


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "250"}, 0.25),
        ({"Retry-After": formatdate(1_000_030, usegmt=True)}, 30),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "nan"}, None),
    ],
)
def test_forms_of_retry_after(headers, seconds, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_000_000)
    assert Reply(429, httpx.Headers(headers), b"").retry_after == seconds


def test_retry_after_reaches_the_client(serve, open_client):
    server = serve(lambda _: Response({}, 503, {"Retry-After": "9000"}))
    with pytest.raises(ServiceError, match="9000 s"):
        open_client(server.url).ask(["x"])


@pytest.fixture
def function(tmp_path, monkeypatch, open_client):
    """Connects to `f` in a module with this source, in the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def function(source):
        (tmp_path / "my_service.py").write_text(source)
        sys.modules.pop("my_service", None)
        return open_client("python:my_service:f", "classification")

    return function


def test_editing_a_function_starts_a_new_cache(function):
    for label in ["old", "new"]:
        client = function(f"def f(texts): return [{{'label': '{label}'}} for _ in texts]")
        assert client.ask(["x"])[0].label == label


def test_a_function_that_raises_costs_one_row(function):
    client = function("def f(texts): return [{'label': 6 // int(t)} for t in texts]")
    two, zero, three = client.ask(["2", "0", "3"])
    assert (two.label, three.label) == ("3", "2")
    assert "ZeroDivisionError" in zero.error


@pytest.mark.parametrize("result", ["'positive'", "{}", "{'label': None}"])
def test_a_function_off_the_protocol_is_told_so(function, result):
    assert "must give" in function(f"def f(texts): return [{result}]").ask(["x"])[0].error


def test_a_proxy_never_sees_loopback_traffic(serve, open_client, monkeypatch):
    server, proxy = serve(toy.respond), serve(toy.respond)
    monkeypatch.setenv("http_proxy", proxy.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    open_client(server.url).ask(["x"])
    assert (len(server.requests), len(proxy.requests)) == (1, 0)
