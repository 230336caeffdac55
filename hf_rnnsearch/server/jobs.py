"""Translates the texts of several requests together, so that they share each search."""

import copy
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..documents.translating import as_line, fill, read_document, wordy_segments
from ..runtime.cores import workers
from ..runtime.errors import InputError
from ..text.engine import Candidate
from ..text.layer import Line, UnusableLine
from ..text.notices import Translation
from ..translation.translator import Translator
from .detection import Detection
from .languages import Models

_CUT_TAG = re.compile(r"</?[A-Za-z][^<>]*\Z")  # Discourse cuts a long post at any character


@dataclass(eq=False)
class Job:
    """One request. For each text, its result has the translation and then any alternatives."""

    models: Models
    source: str
    target: str
    size: int  # in characters, or a file's bytes
    texts: list[str] = field(default_factory=list)
    format: str = "text"
    alternatives: int = 0
    task: Callable[["Job"], Any] | None = None  # in place of texts: work that shares no search, and gives the result
    result: Any = None  # or the exception that it raised
    detected: list[Detection | None] = field(default_factory=list)
    is_taken: bool = False  # into a batch
    is_abandoned: bool = False  # set from another thread once nobody waits for it


class _StoppableEngine:
    """A translator's engine that searches a few batches at a time, and stops once all the `jobs` are abandoned."""

    def __init__(self, translator: Translator, jobs: list[Job]) -> None:
        self._engine, self._jobs, self._step = translator.backend, jobs, 4 * translator.batch_size * workers()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    def search(self, sources: Sequence[list[int]], every_beam: bool) -> list[list[Candidate]]:
        order = sorted(range(len(sources)), key=lambda index: len(sources[index]))
        found: dict[int, list[Candidate]] = {}
        for start in range(0, len(order), self._step):
            if all(job.is_abandoned for job in self._jobs):
                raise ConnectionAbortedError("Nobody is waiting for this search.")
            part = order[start : start + self._step]
            found.update(zip(part, self._engine.search([sources[index] for index in part], every_beam), strict=True))
        return [found[index] for index in range(len(sources))]


def stoppable(translator: Translator, jobs: list[Job]) -> Translator:
    (copied := copy.copy(translator)).backend = _StoppableEngine(translator, jobs)
    return copied


_Text = tuple[list[Line], Callable[[], list[Translation]]]  # its lines, and what gives its outputs after the search


def _read(job: Job, translator: Translator, text: str, count: int) -> _Text:
    layer = translator.text_layer
    if job.format == "text":
        line = layer.read(as_line(text))
        return [line], lambda: layer.write_best(line, count)[: 1 + job.alternatives]
    end = cut.start() if (cut := _CUT_TAG.search(text)) else len(text)
    segments = wordy_segments(document := read_document(translator, text[:end], job.format, "q"))
    lines = [layer.read(as_line(segment.text)) for segment in segments]

    def write() -> list[Translation]:
        found = [layer.write(line) for line in lines]
        written = fill(document, segments, [each.text for each in found]) + text[end:]
        is_whole = all(segment.translation is not None for segment in segments)
        confidence = min((each.confidence for each in found), default=1.0) if is_whole else 0.0
        return [Translation(written, 0.0, [], [notice for each in found for notice in each.notices], confidence)]

    return lines, write


def _translate(jobs: list[Job]) -> None:
    """Notices quote the text, so none is logged."""
    groups: dict[tuple[Translator, int], list[tuple[Job, int, _Text]]] = {}
    for job in jobs:
        texts = job.texts  # which another thread may take away
        chosen = job.models.choose(job.source, job.target, texts, job.format)
        job.result, job.detected = [[Translation(text, 0.0, [])] for text in texts], [each for _, each in chosen]
        for index, (text, (translator, _)) in enumerate(zip(texts, chosen, strict=True)):
            if translator and text.strip():
                count = translator.num_beams if job.alternatives else 1
                groups.setdefault((translator, count), []).append((job, index, _read(job, translator, text, count)))
    for (translator, count), group in groups.items():
        engine = _StoppableEngine(translator, list({job for job, _, _ in group}))
        translator.text_layer.search([line for _, _, (lines, _) in group for line in lines], engine, count)
        for job, index, (_, write) in group:
            job.result[index] = write()


def translate_jobs(jobs: list[Job]) -> None:
    """Give each job its result. If one fails, the others are tried again without it. A `task` must come alone."""
    if not (jobs := [job for job in jobs if not job.is_abandoned]):
        return
    try:
        if task := jobs[0].task:
            jobs[0].result = task(jobs[0])
        else:
            _translate(jobs)
    except Exception as error:
        if len(jobs) == 1:
            jobs[0].result = InputError(str(error)) if isinstance(error, UnusableLine) else error
            return
        translate_jobs(jobs[: len(jobs) // 2])
        translate_jobs(jobs[len(jobs) // 2 :])
