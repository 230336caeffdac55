"""Text from the command line, and lines out to a file or standard output."""

import io
import itertools
import queue
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from .errors import InputError
from .files import naming_errors, replacing
from .text_files import NAME_ENCODING, decode_lines, open_file

_LINES_AHEAD = 1024
_WAIT_SECONDS = 0.002  # for the next line, before those that have come are translated


def argument_text(argument: str, name: str) -> str:
    """An argument as UTF-8 text, from its bytes, which an ASCII locale leaves undecoded."""
    return "".join(decode_lines(io.BytesIO(argument.encode("utf-8", "surrogateescape")), name, "utf-8"))


class ArrivingLines:
    """The lines of standard input, read on another thread.

    `is_waiting` tells whether the next line has come. If it has not, the sender may be waiting for the answers so far.
    """

    def __init__(self, encoding: str, fix: str = NAME_ENCODING) -> None:
        # Unbuffered, because Python cannot exit while another thread holds the buffer's lock.
        self._lines = decode_lines(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), "standard input", encoding, fix)
        self._queue: queue.Queue[str | Exception | None] = queue.Queue(_LINES_AHEAD)
        self._next: list[str | Exception | None] = []

    def _read(self) -> None:
        try:
            for line in self._lines:
                self._queue.put(line)
            self._queue.put(None)
        except Exception as error:
            self._queue.put(error)

    def is_waiting(self) -> bool:
        with suppress(queue.Empty):
            self._next = self._next or [self._queue.get(timeout=_WAIT_SECONDS)]
        return bool(self._next)

    def __iter__(self) -> Iterator[str]:
        threading.Thread(target=self._read, daemon=True).start()
        while isinstance(item := self._next.pop() if self._next else self._queue.get(), str):
            yield item
        if item is not None:
            raise item


def write_lines(lines: Iterable[str], output: Path | None = None) -> None:
    """Write each line as it comes. If the work stops, an earlier `output` stays, and the lines so far lie beside it."""
    lines = iter(lines)
    first = list(itertools.islice(lines, 1))  # input that is refused at once leaves no file
    written, place = 0, "The output"
    try:
        with naming_errors("standard output"), ExitStack() as stack:
            stream: IO[str] = sys.stdout
            if output and str(output) != "-":
                partial = stack.enter_context(replacing(output, keep_partial=True))
                stream = stack.enter_context(open_file(partial, "wt", encoding="utf-8"))
                if partial != output:
                    place = f"{output} is not written. The output so far, in {partial},"
            for line in itertools.chain(first, lines):
                print(line, file=stream, flush=stream is sys.stdout)
                written += 1
    except InputError as error:
        raise InputError(f"{error} {place} stops after line {written}.") from error
    except KeyboardInterrupt as stop:
        stop.args = (*stop.args, f"{place} stops after line {written}.")[:1]
        raise
