"""Translates the texts of several requests together, so that they share each search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..documents.translating import as_line, fill, read_document, wordy_segments
from ..runtime.cores import workers
from ..runtime.errors import InputError
from ..text.engine import Candidate
from ..text.layer import Line, UnusableLine
from ..translation.translator import Translator


@dataclass(eq=False)
class Job:
    """One request. Its result is, for each text, the translation and then any alternatives."""

    translator: Translator
    texts: list[str]
    is_html: bool
    alternatives: int
    result: list[list[str]] | Exception = field(default_factory=list)
    is_taken: bool = False  # into a batch
    is_abandoned: bool = False  # set from another thread once nobody waits for it

    @property
    def size(self) -> int:
        return sum(len(text) + 1 for text in self.texts)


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


_Text = tuple[list[Line], Callable[[], list[str]]]  # its lines, and what gives its outputs once they are searched


def _read(job: Job, text: str, count: int) -> _Text:
    layer = job.translator.text_layer
    if job.is_html:
        segments = wordy_segments(document := read_document(job.translator, text, "html", "q"))
        lines = [layer.read(as_line(segment.text)) for segment in segments]
        return lines, lambda: [fill(document, segments, [layer.write(line).text for line in lines])]
    if not text.strip():
        return [], lambda: [text]
    line = layer.read(as_line(text))
    return [line], lambda: [each.text for each in layer.write_best(line, count)][: 1 + job.alternatives]


def _translate(jobs: list[Job]) -> None:
    """Notices quote the text, so none is logged."""
    groups: dict[tuple[Translator, int], dict[Job, list[_Text]]] = {}
    for job in jobs:
        count = job.translator.num_beams if job.alternatives else 1
        groups.setdefault((job.translator, count), {})[job] = [_read(job, text, count) for text in job.texts]
    for (translator, count), group in groups.items():
        lines = [line for texts in group.values() for text_lines, _ in texts for line in text_lines]
        translator.text_layer.search(lines, _StoppableEngine(translator, list(group)), count)
        for job, texts in group.items():
            job.result = [outputs() for _, outputs in texts]


def translate_jobs(jobs: list[Job]) -> None:
    """Give each job its result. If one fails, the others are tried again without it."""
    if not (jobs := [job for job in jobs if not job.is_abandoned]):
        return
    try:
        _translate(jobs)
    except Exception as error:
        if len(jobs) == 1:
            jobs[0].result = InputError(str(error)) if isinstance(error, UnusableLine) else error
            return
        translate_jobs(jobs[: len(jobs) // 2])
        translate_jobs(jobs[len(jobs) // 2 :])
