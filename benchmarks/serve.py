"""Time `wsub serve` under many clients, beside its service called directly.

python benchmarks/serve.py
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from random import Random
from statistics import median, quantiles

import httpx
from predict import WSUB, fresh_run
from rules import short_texts, show

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.services.loopback import Loopback, Request, Response
from tests.workflow.shipped import places


@contextmanager
def serving(system: str, service: str) -> Iterator[str]:
    with fresh_run() as run:
        command = [*WSUB, "serve", run, "--port", "0", "--system", system, "--service", service]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield re.findall(r"http://\S+", server.stdout.readline())[0]
            finally:
                server.terminate()


def load_test(url: str, clients: int, seconds: float, pause: float) -> dict:
    """Each client posts a new text, awaits the answer, and rests for `pause` on average."""
    texts, numbers = list(short_texts(5000)), count()
    deadline = time.perf_counter() + seconds

    def call(seed: int) -> list[tuple[float, bool]]:
        rng, calls = Random(seed), []
        with closing(HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
            while time.perf_counter() < deadline:
                time.sleep(rng.uniform(0, 2 * pause))
                body = json.dumps({"texts": [f"{rng.choice(texts)} {next(numbers)}"]}).encode()
                start = time.perf_counter()
                try:
                    connection.request("POST", "/", body, {"Content-Type": "application/json"})
                    answered = "entities" in json.load(connection.getresponse())["results"][0]
                except (OSError, HTTPException, ValueError, LookupError):
                    answered = False
                    connection.close()
                calls.append((1000 * (time.perf_counter() - start), answered))
        return calls

    with ThreadPoolExecutor(clients) as pool:
        times, answered = zip(
            *(c for some in pool.map(call, range(clients)) for c in some), strict=True
        )
    return {
        "requests": len(times),
        "failed": answered.count(False),
        "median_ms": median(times),
        "p99_ms": quantiles(times, n=100)[-1],
    }


def measure(
    clients: int = 32, seconds: float = 60, latencies: Sequence[float] = (0, 0.05), pause: float = 0
) -> list[dict]:
    """For each latency of the service: called directly, served raw, and served with rules."""
    rows = []
    for latency in latencies:

        def respond(request: Request, latency: float = latency) -> Response:
            time.sleep(latency)
            return Response({"results": places(request.json["texts"])})

        setting = {"service_ms": 1000 * latency, "clients": clients}
        with Loopback(respond) as service:
            direct = load_test(service.url, clients, seconds, pause)
            rows.append(setting | {"path": "direct"} | direct)
            for system in ("service", "rules"):
                service.requests.clear()
                with serving(system, service.url) as url:
                    httpx.get(f"{url}/health", timeout=30, trust_env=False).raise_for_status()
                    row = load_test(url, clients, seconds, pause)
                    health = httpx.get(f"{url}/health", trust_env=False).json()
                row["added_ms"] = row["median_ms"] - direct["median_ms"]
                row["texts_per_batch"] = health["texts"] / health["batches"]
                rows.append(setting | {"path": f"serve --system {system}"} | row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--latencies", type=float, nargs="+", default=[0, 0.05])
    parser.add_argument("--pause", type=float, default=0, help="seconds between a client's calls")
    show(measure(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
