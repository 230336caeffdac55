"""An HTTP server that speaks LibreTranslate's protocol. It needs the `serve` extra, and no torch."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..runtime.errors import InputError

if TYPE_CHECKING:
    from ..translation.translator import Translator

MOST_BYTES, MOST_WAITING = 100_000, 256  # the default limits


def require_extra() -> None:
    if not all(map(find_spec, ("fastapi", "python_multipart", "uvicorn"))):
        raise InputError("The server needs FastAPI and uvicorn. In the project's folder, run: pip install '.[serve]'")


def build_app(
    translators: Sequence["Translator"],
    api_key: str | None = None,
    max_request_bytes: int = MOST_BYTES,
    max_queue: int = MOST_WAITING,
) -> Any:
    """The server, as a FastAPI application.

    Args:
        translators: One for each pair of languages.
        api_key: If there is one, `/translate` asks for it.
        max_request_bytes: A larger request gets status 413.
        max_queue: With so many requests waiting or under way, another gets status 429.
    """
    require_extra()
    from .app import application

    return application(translators, api_key, max_request_bytes, max_queue)
