"""An HTTP server that speaks LibreTranslate's protocol. It needs the `serve` extra, and no torch."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..origins import parse_origins
from ..runtime.errors import InputError

if TYPE_CHECKING:
    from ..translation.translator import Translator

MAX_REQUEST_BYTES, MAX_QUEUE = 100_000, 256  # the default limits


def require_extra() -> None:
    if not all(map(find_spec, ("fastapi", "py3langid", "python_multipart", "uvicorn"))):
        raise InputError("The server needs more packages. In the project's folder, run: pip install '.[serve]'")


def build_app(
    translators: Sequence["Translator"],
    api_key: str | None = None,
    max_request_bytes: int = MAX_REQUEST_BYTES,
    max_queue: int = MAX_QUEUE,
    allow_origin: Sequence[str] = (),
) -> Any:
    """The server, as a FastAPI application.

    Args:
        translators: One for each pair of languages.
        api_key: If there is one, translating and detecting ask for it.
        max_request_bytes: A larger request gets status 413.
        max_queue: With so many requests waiting or under way, another gets status 429.
        allow_origin: The web origins whose pages may call it, such as `https://example.org`. Any other gets status 403.
    """
    require_extra()
    from .app import application

    return application(translators, api_key, max_request_bytes, max_queue, parse_origins(allow_origin))
