"""An HTTP server that speaks LibreTranslate's protocol. It needs the `serve` extra, and no torch."""

MOST_BYTES = 100_000  # in a request's body, by default
MOST_WAITING = 256  # requests, by default
