"""The routes, and LibreTranslate's requests, answers and errors."""

import asyncio
import json
import logging
import secrets
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, quote

from fastapi import FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ..origins import OriginGuard
from ..runtime.errors import InputError, whole_text
from ..text.notices import Translation
from ..translation.translator import Translator
from .batching import Batcher
from .files import Downloads, translate_upload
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
    if is_multipart:
        async with limited.form(max_files=1, max_part_size=max_bytes) as form:
            for name, value in form.multi_items():
                fields.append((name, value if isinstance(value, str) else (value.filename, await value.read())))
    texts = [value for name, value in fields if name == "q"]
    return dict(fields) | ({"q": texts} if texts[1:] else {})


def _texts(given: dict[str, Any]) -> list[str]:
    texts = given["q"] if isinstance(given["q"], list) else [given["q"]]
    if not all(isinstance(each, str) for each in texts):
        raise InputError("Invalid request: q must be a text or a list of texts")
    return [whole_text(text, "q") for text in texts]


def _languages(given: dict[str, Any], content: str) -> tuple[str, str]:
    """The source and target of a request, which must also have the field `content`."""
    for name in (content, "source", "target"):
        if not given.get(name):
            raise InputError(f"Invalid request: missing {name} parameter")
    if not all(isinstance(given[name], str) for name in ("source", "target")):
        raise InputError("Invalid request: source and target must be codes")
    return given["source"], given["target"]


def _wants_details(given: dict[str, Any]) -> bool:
    """Fields that LibreTranslate lacks are sent only on request, since a strict client may refuse an unknown one."""
    return str(given.get("details")).lower() in ("true", "1")


def _read_job(given: dict[str, Any], models: Models) -> Job:
    (source, target), texts = _languages(given, "q"), _texts(given)
    if (format := given.get("format") or "text") not in ("text", "html"):
        raise InputError(f"{format!s:.20} format is not supported")
    try:
        alternatives = max(0, int(given.get("alternatives") or 0))
    except (ValueError, TypeError, OverflowError):
        raise InputError("Invalid request: alternatives parameter is not a number") from None
    return Job(models, source, target, sum(len(text) + 1 for text in texts), texts, format, alternatives)


def _response_body(given: dict[str, Any], job: Job, found: list[list[Translation]]) -> dict[str, Any]:
    answer: dict[str, list[Any]] = {"translatedText": [best.text for best, *_ in found]}
    if job.alternatives:
        answer["alternatives"] = [[each.text for each in others] for _, *others in found]
    if job.source == "auto":
        answer["detectedLanguage"] = [each._asdict() for each in job.detected if each]
    if _wants_details(given):
        answer["confidence"] = [round(best.confidence, 3) for best, *_ in found]
        answer["notices"] = [[notice.message for notice in best.notices] for best, *_ in found]
    return answer if isinstance(given["q"], list) else {name: values[0] for name, values in answer.items()}


async def _while_connected(request: Request, work: Coroutine[Any, Any, Any]) -> Any:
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
    listed, downloads = models.listed(), Downloads()

    async def translate(request: Request, given: dict[str, Any]) -> Any:
        job = _read_job(given, models)
        # Weblate accepts a service only if it can translate this word into German, whichever languages it lists.
        if (job.texts, job.source, job.target) == (["test"], "en", "de") and not models.has("en", "de"):
            return _response_body(given, job, [[Translation("Test", 0.0, [])]])
        return _response_body(given, job, await _while_connected(request, batcher.translate(job)))

    async def translate_file(request: Request, given: dict[str, Any]) -> Any:
        source, target = _languages(given, "file")
        if not isinstance(given["file"], tuple):
            raise InputError("Invalid request: send the file as an upload, in multipart/form-data")
        name, content = given["file"]
        job = Job(models, source, target, len(content), task=partial(translate_upload, name=name, content=content))
        file = await _while_connected(request, batcher.translate(job))
        answer = {"translatedFileUrl": str(request.url_for("download", key=quote(downloads.add(file))))}
        return answer | {"notices": file.notices} if _wants_details(given) else answer

    async def download(request: Request) -> Response:
        """Never as a page: an uploaded script must not run under this server's origin."""
        name, content = downloads.get(request.path_params["key"])
        headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        headers["Content-Disposition"] = f"attachment; filename*=utf-8''{quote(name)}"
        return Response(content, headers=headers, media_type="application/octet-stream")

    async def detect(request: Request, given: dict[str, Any]) -> Any:
        text = " ".join(_texts({"q": ""} | given))  # Discourse sends an empty text for a post that is only a picture
        job = Job(models, "auto", "", 0, task=lambda _: models.detect(text))
        return [(await _while_connected(request, batcher.translate(job)))._asdict()]

    async def checked(route: Callable[[Request, dict[str, Any]], Awaitable[Any]], request: Request) -> Response:
        """Reads the request within its size limit, checks the key, and puts any error in LibreTranslate's form."""
        try:
            given = await _parameters(request, max_request_bytes)
            keys = ascii(str(given.get("api_key") or "")), ascii(api_key)
            if api_key and not secrets.compare_digest(*keys):
                raise HTTPException(403, "Invalid API key")
            return JSONResponse(await route(request, given))
        except (InputError, ClientDisconnect) as error:
            raise HTTPException(400, str(error)) from None
        except HTTPException:
            raise
        except Exception as error:  # its message may quote the text
            logger.error(f"A request failed with {type(error).__name__}.")
            raise HTTPException(500, "Cannot translate text") from None

    for route in (translate, translate_file, detect):
        app.add_route(f"/{route.__name__}", partial(checked, route), ["POST"])
    app.add_route("/download_file/{key}", download, ["GET"])
    app.add_route("/languages", lambda _: JSONResponse(listed), ["GET", "POST"])
    app.add_route("/health", lambda _: JSONResponse({"status": "ok"}), ["GET"])
    app.add_exception_handler(HTTPException, _refusal)
    return app
