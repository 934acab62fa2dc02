"""A fitted system over HTTP, in the protocol of a URL service."""

import json
import logging
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Answer
from wsub_allennlp.data.limits import MAX_TEXT
from wsub_allennlp.services import ServiceConfig
from wsub_allennlp.workflow.access import admit, read_token
from wsub_allennlp.workflow.batching import OUTAGES, Batcher
from wsub_allennlp.workflow.loading import load

logger = logging.getLogger(__name__)

MAX_BYTES = 4 * 2**20
MAX_ROWS = 1000
MAX_CONNECTIONS = 512

_TOO_LONG = {"error": f"the text is over {MAX_TEXT:,} characters"}


def create_app(
    run: str | os.PathLike[str],
    system: str | None = None,
    service: ServiceConfig | None = None,
    endpoint: str | None = None,
    max_queries: int | None = None,
    max_usd: float | None = None,
    price: float | None = None,
    *,
    task: str | None = None,
    cuda_device: int = -1,
) -> FastAPI:
    """Answers `POST /` and `GET /health`. The budget is the run's for serving, across restarts.

    With `WSUB_SERVE_TOKEN` set, every request must carry it; without, only loopback is answered.
    """
    token, ledger = read_token(), f"serve:{Path(run).resolve()}"
    options = system, service, endpoint, max_queries, max_usd, price
    labeller = load(run, *options, task=task, ledger=ledger, cuda_device=cuda_device)
    batcher = Batcher(labeller.outcomes, labeller.overlap)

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
            outcomes = iter(await batcher.outcomes([one for one in texts if _fits(one)]))
        except OUTAGES as error:
            logger.warning("%s", error)
            raise HTTPException(502, "The service failed. The server's log says why.") from None
        results = [_result(next(outcomes).answer) if _fits(one) else _TOO_LONG for one in texts]
        return Response(json.dumps({"results": results}), media_type="application/json")

    @app.get("/health")
    def health(request: Request) -> dict[str, Any]:
        admit(request, token)
        client = labeller.client
        return {
            "task": labeller.task.name,
            "system": labeller.source.system,
            "requests": batcher.requests,
            "texts": batcher.texts,
            "batches": batcher.batches,
            "paid_queries": client.paid_queries if client else 0,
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
            app, log_level="warning", proxy_headers=False, limit_concurrency=MAX_CONNECTIONS
        )
        uvicorn.Server(config).run([listener])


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
    except (ValueError, TypeError, KeyError, RecursionError, ClientDisconnect):
        texts = None
    if not isinstance(texts, list):
        raise HTTPException(400, 'Send JSON like {"texts": ["ship to Lyon"]}.')
    if len(texts) > MAX_ROWS:
        raise HTTPException(413, f"A request may have {MAX_ROWS:,} texts at most.")
    return texts


def _fits(text: object) -> bool:
    return not isinstance(text, str) or len(text) <= MAX_TEXT


def _result(answer: Answer) -> dict[str, Any]:
    if answer.error is not None:
        return {"error": answer.error}
    if answer.entities is None:
        return {"label": answer.label}
    spans = answer.entities
    return {"entities": [{"start": s.start, "end": s.end, "label": s.label} for s in spans]}
