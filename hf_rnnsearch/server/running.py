"""Runs the application on uvicorn until it is told to stop."""

import logging
import signal
import socket
from typing import Any

import uvicorn

from ..runtime.errors import InputError

logger = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 60  # for the requests that are under way when it is told to stop


def listen(host: str, port: int) -> socket.socket:
    """Open the port. This is done before the models are loaded, so that a port in use is known at once."""
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot listen on {host}, port {port}: {reason}. Choose another --host or --port.") from None


def run_app(app: Any, listening: socket.socket) -> None:
    # An address can hold the text, so there is no access log.
    config = uvicorn.Config(app, access_log=False, log_level="error", timeout_graceful_shutdown=_SHUTDOWN_SECONDS)
    server = uvicorn.Server(config)
    # Without this, a small answer waits for the caller's delayed acknowledgement. Connections inherit it.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    signal.signal(signal.SIGTERM, server.handle_exit)  # uvicorn raises the signal again once it has finished
    host, port = listening.getsockname()[:2]
    logger.info(f"Listening on http://{f'[{host}]' if ':' in host else host}:{port}")
    server.run([listening])
