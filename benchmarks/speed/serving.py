"""`serve` under many clients, beside its service called directly. All of it is on loopback."""

import json
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from random import Random
from statistics import median, quantiles

import httpx

from benchmarks.speed.cases import Case
from benchmarks.speed.features import student
from benchmarks.speed.inputs import RULES, Inputs
from benchmarks.speed.process import Call, Failed, Figures, wsub
from benchmarks.speed.service import entities
from tests.services.loopback import Loopback, Request, Response

LATENCY = 0.02
# The feature, its interface, and the seconds for which 3 and 32 clients call it.
_LOADS = [
    ("serve-direct", "http", 2, 5),
    ("serve-no-rules", "wsub", 2, 5),
    ("serve-rules", "wsub", 5, 60),
    ("serve-rules", "python", 2, 5),
    ("serve-student", "wsub", 2, 10),
]


def cases(inputs: Inputs) -> Iterator[Case]:
    texts = [row.text for row in inputs.rows("unseen", 1000)]
    for feature, interface, *durations in _LOADS:
        system, needs = inputs.rules(RULES if feature == "serve-rules" else 0), []
        if feature == "serve-student":
            export, system = student(inputs)
            needs = [export]
        for size, clients, seconds in zip(("small", "large"), (3, 32), durations, strict=True):
            load = partial(
                _load_test, texts=texts, clients=clients, seconds=max(seconds * inputs.scale, 1)
            )
            measure = partial(_measure, interface, system, load)
            yield Case(feature, interface, size, clients, measure, needs)


def _respond(request: Request) -> Response:
    time.sleep(LATENCY)
    return Response({"results": entities(request.json["texts"])})


def _measure(interface: str, system: Path, load: partial[Figures], folder: Path) -> Figures:
    with Loopback(_respond) as service:
        if interface == "http":
            figures = load(service.url)
            return figures | {"wall_s": figures["seconds"], "queries": len(service.requests)}
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        url = f"http://127.0.0.1:{port}"

        def clients() -> Figures:
            _health(url, folder)
            figures, health = load(url), _health(url, folder)
            batch = health["texts"] / health["batches"]
            return figures | {"queries": health["paid_queries"], "texts_per_batch": batch}

        if interface == "wsub":
            paid = ["--service", service.url, "--task=tagging"] * system.is_file()
            server = wsub("serve", system, "--port", port, *paid)
        else:
            server = Call("benchmarks.speed.calls:serve", [system, service.url, port])
        return server(folder, meanwhile=clients)


def _health(url: str, folder: Path) -> Figures:
    for _ in range(300):
        with suppress(httpx.ConnectError):
            return httpx.get(f"{url}/health", timeout=30, trust_env=False).json()
        time.sleep(0.1)
    raise Failed(f"the server does not answer; see {folder / 'out.log'}")


def _load_test(url: str, texts: list[str], clients: int, seconds: float) -> Figures:
    """Each client posts a new text, and another as soon as it has the answer."""
    numbers, deadline = count(), time.perf_counter() + seconds

    def call(seed: int) -> list[tuple[float, bool]]:
        rng, calls = Random(seed), []
        with closing(HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
            while time.perf_counter() < deadline:
                body = json.dumps({"texts": [f"{rng.choice(texts)} {next(numbers)}"]}).encode()
                start = time.perf_counter()
                try:
                    connection.request("POST", "/", body, {"Content-Type": "application/json"})
                    answered = "entities" in json.load(connection.getresponse())["results"][0]
                except OSError, HTTPException, ValueError, LookupError:
                    answered = False
                    connection.close()
                calls.append((1000 * (time.perf_counter() - start), answered))
        return calls

    with ThreadPoolExecutor(clients) as pool:
        times, answered = zip(
            *(c for some in pool.map(call, range(clients)) for c in some), strict=True
        )
    return {
        "seconds": seconds,
        "requests": len(times),
        "failed": answered.count(False),
        "median_ms": median(times),
        "p99_ms": quantiles(times, n=100)[-1],
    }
