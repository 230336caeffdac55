"""The routes, and LibreTranslate's requests, answers and errors."""

import asyncio
import json
import logging
import secrets
from collections.abc import Coroutine, Sequence
from typing import Any
from urllib.parse import parse_qsl

from fastapi import FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ..origins import OriginGuard
from ..runtime.errors import InputError, whole_text
from ..translation.translator import Translator
from .batching import Batcher
from .jobs import Job
from .languages import Models

logger = logging.getLogger(__name__)


async def _refusal(_: Request, error: Any) -> Response:
    return Response(json.dumps({"error": error.detail}), error.status_code, error.headers, "application/json")


async def _parameters(request: Request, max_bytes: int) -> dict[str, Any]:
    """From JSON, or from a form and the address. A body is refused as soon as it is known to be too large."""
    too_large, size = HTTPException(413, f"Invalid request: it exceeds the limit of {max_bytes} bytes"), 0
    if int(request.headers.get("content-length", 0)) + len(request.scope["query_string"]) > max_bytes:
        raise too_large

    async def receive() -> Any:
        nonlocal size
        message = await request.receive()
        if (size := size + len(message.get("body", b""))) > max_bytes:
            raise too_large
        return message

    limited = Request(request.scope, receive)
    if "json" in request.headers.get("content-type", "").lower():
        try:
            given = await limited.json()
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict):
            raise InputError("Invalid JSON format")
        return given
    is_multipart = "multipart" in request.headers.get("content-type", "").lower()
    try:  # Starlette would read UTF-8 that is not escaped, as curl sends it, as Latin-1
        written = b"&".join([request.scope["query_string"], b"" if is_multipart else await limited.body()])
        fields: list[tuple[str, Any]] = parse_qsl(written.decode(), errors="strict")
    except UnicodeError:
        raise InputError("Invalid request: the form is not UTF-8") from None
    fields += (await limited.form(max_files=0, max_part_size=max_bytes)).multi_items() if is_multipart else []
    texts = [value for name, value in fields if name == "q"]
    return dict(fields) | ({"q": texts} if texts[1:] else {})


def _read_job(given: dict[str, Any], models: Models) -> Job:
    for name in ("q", "source", "target"):
        if not given.get(name):
            raise InputError(f"Invalid request: missing {name} parameter")
    texts = given["q"] if isinstance(given["q"], list) else [given["q"]]
    if not all(isinstance(each, str) for each in (*texts, given["source"], given["target"])):
        raise InputError("Invalid request: q must be a text or a list of texts, and source and target must be codes")
    if (format := given.get("format") or "text") not in ("text", "html"):
        raise InputError(f"{format!s:.20} format is not supported")
    try:
        alternatives = max(0, int(given.get("alternatives") or 0))
    except (ValueError, TypeError, OverflowError):
        raise InputError("Invalid request: alternatives parameter is not a number") from None
    translator = models.find(given["source"], given["target"])
    return Job(translator, [whole_text(text, "q") for text in texts], format == "html", alternatives)


def _response_body(given: dict[str, Any], job: Job, found: list[list[str]]) -> dict[str, Any]:
    answer: dict[str, list[Any]] = {"translatedText": [outputs[0] for outputs in found]}
    if job.alternatives:
        answer["alternatives"] = [outputs[1:] for outputs in found]
    if given["source"] == "auto":  # nothing is detected, hence no confidence
        answer["detectedLanguage"] = [{"confidence": 0, "language": job.translator.languages[0]}] * len(found)
    return answer if isinstance(given["q"], list) else {name: values[0] for name, values in answer.items()}


async def _while_connected(request: Request, work: Coroutine[Any, Any, list[list[str]]]) -> list[list[str]]:
    """The result of `work`, which is cancelled if the caller hangs up. The request's body must have been read."""

    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, watching = asyncio.create_task(work), asyncio.create_task(hang_up())
    try:
        await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        watching.cancel()


def application(
    translators: Sequence[Translator], api_key: str | None, max_request_bytes: int, max_queue: int, origins: list[str]
) -> FastAPI:
    for name, value in (("max_request_bytes", max_request_bytes), ("max_queue", max_queue)):
        if value < 1:
            raise InputError(f"{name} must be above zero; got {value}.")
    models, batcher, app = Models(translators), Batcher(max_queue), FastAPI(openapi_url=None)
    app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"], allow_headers=["*"])
    app.add_middleware(OriginGuard, allowed=origins)
    listed = models.listed()

    async def translate(request: Request) -> Response:
        try:
            given = await _parameters(request, max_request_bytes)
            keys = ascii(str(given.get("api_key") or "")), ascii(api_key)
            if api_key and not secrets.compare_digest(*keys):
                raise HTTPException(403, "Invalid API key")
            job = _read_job(given, models)
            return JSONResponse(_response_body(given, job, await _while_connected(request, batcher.translate(job))))
        except (InputError, ClientDisconnect) as error:
            raise HTTPException(400, str(error)) from None
        except HTTPException:
            raise
        except Exception as error:  # its message may quote the text
            logger.error(f"A request failed with {type(error).__name__}.")
            raise HTTPException(500, "Cannot translate text") from None

    app.add_route("/translate", translate, ["POST"])
    app.add_route("/languages", lambda _: JSONResponse(listed), ["GET", "POST"])
    app.add_route("/health", lambda _: JSONResponse({"status": "ok"}), ["GET"])
    app.add_exception_handler(HTTPException, _refusal)
    return app
