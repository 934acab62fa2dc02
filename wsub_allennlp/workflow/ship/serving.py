"""A fitted system over HTTP, in the protocol of a URL service."""

import asyncio
import hashlib
import json
import logging
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Unpack

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from wsub_allennlp.core.cache import file_sha256, state_folder
from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.outcomes import Outcome, prediction_row
from wsub_allennlp.core.tasks import Task
from wsub_allennlp.core.values import Answer
from wsub_allennlp.data.limits import MAX_TEXT
from wsub_allennlp.services import Client, ServiceConfig
from wsub_allennlp.workflow.run import open_shipped
from wsub_allennlp.workflow.ship.access import admit, read_token
from wsub_allennlp.workflow.ship.batching import OUTAGES, Batcher
from wsub_allennlp.workflow.ship.connections import TimedConnection
from wsub_allennlp.workflow.ship.loading import LoadOptions, load

logger = logging.getLogger(__name__)

MAX_BYTES = 4 * 2**20
MAX_ROWS = 1000
MAX_CONNECTIONS = 512
#: Seconds that requests under way get to finish, after a signal.
LAST_REQUESTS = 8

_TOO_LONG = Outcome(Answer(error=f"the text is over {MAX_TEXT:,} characters"))


def create_app(
    run: str | os.PathLike[str],
    system: str | None = None,
    service: ServiceConfig | None = None,
    **options: Unpack[LoadOptions],
) -> FastAPI:
    """Answers `POST /` and `GET /health`. The budget is the run's for serving, across restarts.

    With `WSUB_SERVE_TOKEN` set, every request must carry it; without, only loopback is answered.
    """
    token, ledger = read_token(), f"serve:{Path(run).resolve()}"
    labeller = load(run, system, service, ledger=ledger, record=_record(Path(run)), **options)
    if client := labeller.client:
        client.waits = False
    batcher = Batcher(labeller.outcomes, client.concurrency if client else 1)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with labeller:
            yield

    app = FastAPI(lifespan=lifespan, openapi_url=None)

    @app.post("/")
    async def label(request: Request) -> Response:
        admit(request, token)
        texts = await _read_texts(request)
        try:
            found = iter(await batcher.outcomes([one for one in texts if _fits(one)]))
        except OUTAGES as error:
            logger.warning("%s", error)
            raise HTTPException(502, "The service failed. The server's log says why.") from None
        except asyncio.CancelledError:
            raise HTTPException(503, "The server is stopping.") from None
        outcomes = [next(found) if _fits(one) else _TOO_LONG for one in texts]
        down = [one.answer.error for one in outcomes if one.answer.cause == "outage"]
        if down and all(one.answer.error for one in outcomes):
            raise HTTPException(502, down[0])
        results = [_result(labeller.task, *pair) for pair in zip(texts, outcomes, strict=True)]
        return Response(json.dumps({"results": results}), media_type="application/json")

    @app.get("/health")
    def health(request: Request, response: Response) -> dict[str, Any]:
        admit(request, token)
        status, reason = _condition(client)
        response.status_code = 200 if reason is None or labeller.falls_back else 503
        return {
            "status": status,
            "reason": reason,
            "task": labeller.task.name,
            "system": labeller.source.system,
            "requests": batcher.requests,
            "texts": batcher.texts,
            "batches": batcher.batches,
            "paid_queries": client.paid_queries if client else 0,
            "failed_queries": client.failed_queries if client else 0,
            "remaining_queries": client.remaining if client else None,
        }

    return app


def serve(
    run: str | os.PathLike[str],
    host: str = "127.0.0.1",
    port: int = 8000,
    on_ready: Callable[[str], None] = lambda url: None,
    **options: Any,
) -> None:
    """Serve `create_app(run, **options)` until a signal. Port 0 takes any that is free."""
    read_token(host)
    app = create_app(run, **options)
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family, backlog=MAX_CONNECTIONS)
    except OSError as error:
        raise InputError(
            f"Cannot listen: {error.strerror}. Try another --port or --host."
        ) from None
    with listener:
        # asyncio does this only for sockets of its own making. Without it, a reply takes 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        on_ready(f"http://{name}:{listener.getsockname()[1]}")
        config = uvicorn.Config(
            app,
            http=TimedConnection,
            log_level="warning",
            proxy_headers=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=LAST_REQUESTS,
        )
        uvicorn.Server(config).run([listener])


def _record(run: Path) -> Path | None:
    """Serving never writes in a run. Its record lies under the run's id, which moves with it."""
    content = open_shipped(run).manifest_path if run.is_dir() else run
    if not content.is_file():
        return None
    name = file_sha256(content)  # An archive or a rules file has no other id.
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        ledger = json.loads((run / "settings.json").read_bytes())["ledger"]
        name = hashlib.sha256(ledger.encode()).digest()
    return state_folder("served") / f"{name.hex()}.json"


def _condition(client: Client | None) -> tuple[str, str | None]:
    """Whether a new text can be answered, and if not, why."""
    if client and client.remaining == 0:
        return "budget_spent", "The budget is spent. Raise --max-queries or --max-usd, or reset it."
    if client and (outage := client.outage):
        return "service_down", outage
    return "ok", None


async def _read_texts(request: Request) -> list[object]:
    # A browser posts this type to another site only with that site's consent, which we never give.
    kind = request.headers.get("content-type", "").partition(";")[0]
    if kind.strip().lower() != "application/json":
        raise HTTPException(415, "Send the header Content-Type: application/json.")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                raise HTTPException(413, f"A request may have {MAX_BYTES // 2**20} MiB at most.")
        texts = json.loads(body)["texts"]
    except ValueError, TypeError, KeyError, RecursionError, ClientDisconnect:
        texts = None
    if not isinstance(texts, list):
        raise HTTPException(400, 'Send JSON like {"texts": ["ship to Lyon"]}.')
    if len(texts) > MAX_ROWS:
        raise HTTPException(413, f"A request may have {MAX_ROWS:,} texts at most.")
    return texts


def _fits(text: object) -> bool:
    return not isinstance(text, str) or len(text) <= MAX_TEXT


def _result(task: Task, text: object, outcome: Outcome) -> dict[str, Any]:
    """The prediction row, less what only tells how the text was sent."""
    row = prediction_row(task, {}, text, outcome)
    if row["error"] is not None:
        return {"error": row["error"]}
    return {name: row[name] for name in row if name not in ("sent", "edits", "error")}
