"""Translates the requests that are waiting together, on one thread, so that many callers share each search."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from ..documents.document import Document, Segment
from ..documents.translating import as_line, fill, read_document, wordy_segments
from ..runtime.errors import InputError
from ..text.layer import Line, UnusableLine
from ..translation.translator import Translator

_BATCH_CHARACTERS = 20_000  # a batch takes no further request once it has so many


class Busy(Exception):
    """The queue is full."""


@dataclass(eq=False)
class Job:
    """One request. Its result is, for each text, the translation and then any alternatives."""

    translator: Translator
    texts: list[str]
    is_html: bool
    alternatives: int
    result: list[list[str]] | Exception = field(default_factory=list)


@dataclass
class _Text:
    """One text of a job, as the text layer's lines."""

    original: str
    lines: list[Line]
    document: tuple[Document, list[Segment]] | None = None


def _read(job: Job) -> Iterator[_Text]:
    read = job.translator.text_layer.read
    for text in job.texts:
        if job.is_html:
            segments = wordy_segments(document := read_document(job.translator, text, "html", "q"))
            yield _Text(text, [read(as_line(segment.text)) for segment in segments], (document, segments))
        else:
            yield _Text(text, [read(as_line(text))])


def _written(job: Job, text: _Text, count: int) -> list[str]:
    layer = job.translator.text_layer
    if text.document:
        return [fill(*text.document, [layer.write(line).text for line in text.lines])]
    found = [translation.text for translation in layer.write_best(text.lines[0], count)]
    return found[: 1 + job.alternatives] if text.original.strip() else [text.original]


def _translate(jobs: list[Job]) -> None:
    """Notices quote the text, so none is logged."""
    groups: dict[tuple[Translator, int], dict[Job, list[_Text]]] = {}
    for job in jobs:
        count = job.translator.num_beams if job.alternatives else 1
        groups.setdefault((job.translator, count), {})[job] = list(_read(job))
    for (translator, count), group in groups.items():
        lines = [line for texts in group.values() for text in texts for line in text.lines]
        translator.text_layer.search(lines, translator.backend, count)
        for job, texts in group.items():
            job.result = [_written(job, text, count) for text in texts]


def _answer(jobs: list[Job]) -> None:
    """If one job fails, the others are none the worse for it."""
    try:
        _translate(jobs)
    except Exception as error:
        if len(jobs) == 1:
            jobs[0].result = InputError(str(error)) if isinstance(error, UnusableLine) else error
            return
        _answer(jobs[: len(jobs) // 2])
        _answer(jobs[len(jobs) // 2 :])


class Batcher:
    """Holds at most `most_waiting` jobs, those that are being translated included."""

    def __init__(self, most_waiting: int) -> None:
        self._most, self._held = most_waiting, 0
        self._waiting: dict[Job, asyncio.Future[None]] = {}
        self._thread = ThreadPoolExecutor(1)
        self._working: asyncio.Task[Any] | None = None

    async def translate(self, job: Job) -> list[list[str]]:
        if self._held >= self._most:
            raise Busy
        self._held += 1
        self._waiting[job] = done = asyncio.get_running_loop().create_future()
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        try:
            await done
        finally:
            self._held -= 1
            self._waiting.pop(job, None)
        if isinstance(job.result, Exception):
            raise job.result
        return job.result

    async def _work(self) -> None:
        while self._waiting:
            batch, size = {}, 0
            while self._waiting and size < _BATCH_CHARACTERS:
                job = next(iter(self._waiting))
                batch[job], size = self._waiting.pop(job), size + sum(map(len, job.texts))
            await asyncio.get_running_loop().run_in_executor(self._thread, _answer, list(batch))
            for done in (done for done in batch.values() if not done.done()):
                done.set_result(None)
