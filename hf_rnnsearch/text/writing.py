"""Puts a line together again, from its sentences' translations and the layout between them."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from .accelerators import put_accelerator
from .confidence import confidence
from .doubts import doubts
from .evidence import Examiner
from .hypotheses import Hypothesis
from .notices import Notice, Translation, quoted
from .reading import Line
from .splitting import is_unspaced
from .tokens import Link, word_spans

_Copied = tuple[int, int, int]  # a stretch's start in the source, its start in the translation, and its length


def write_line(line: Line, hypotheses: Sequence[Hypothesis], examiner: Examiner, linked: bool) -> Translation:
    """`hypotheses` has one for each of its sentences."""
    parts, starts, copied, notices = list[str](), list[int](), list[_Copied](), list(line.notices)
    end = length = 0
    log_probability, previous = 0.0, ""
    for hypothesis in hypotheses:
        sentence, text = hypothesis.sentence, hypothesis.text
        if not text and len(hypotheses) > 1:  # or it would vanish among the others
            text = sentence.masked.text
        copied.append((end, length, sentence.start - end))
        gap = line.text[end : sentence.start]
        gap = _gap(" " if sentence.continues and gap.isspace() else gap, previous, text)
        parts += gap, text
        starts.append(length + len(gap))
        end, length, previous = sentence.end, length + len(gap) + len(text), previous[-8:] + gap + text
        log_probability += hypothesis.log_probability
        notices += _notices(hypothesis, examiner)
    copied.append((end, length, len(line.text) - end))
    if not (text := "".join(parts) + line.text[end:]).strip():
        text = ""
    linked = linked and bool(line.text.strip()) and all(each.candidate.weights is not None for each in hypotheses)
    links = _links(line.text, text, zip(starts, hypotheses, strict=True), copied) if linked else []
    links = [(line.word_numbers[source], word) for source, word in links] if line.word_numbers else links
    text = put_accelerator(text, line.accelerator) if line.accelerator and text else text
    return Translation(text, log_probability, links, notices, confidence(line, hypotheses, examiner))


def _notices(hypothesis: Hypothesis, examiner: Examiner) -> Iterator[Notice]:
    output = hypothesis.output
    if output.missing:
        yield Notice("repaired", f"{quoted(span.text for span in output.missing)} was placed by attention.")
    elif output.faults:
        yield Notice("repaired", f"the model changed, moved or made up {quoted(output.faults)}, and that is undone.")
    elif faults := hypothesis.sentence.passed_over:
        yield Notice("repaired", f"the best output broke {quoted(faults)}, so another was taken.")
    if not hypothesis.sentence.is_answered:
        yield from doubts(hypothesis, examiner)


def _gap(gap: str, before: str, after: str) -> str:
    """The layout between two sentences. A lone space, or none, follows the target's script and not the source's."""
    if not before or not after or gap not in ("", " "):
        return gap
    return "" if is_unspaced(before) else " "


def _links(source: str, text: str, hypotheses: Iterator[tuple[int, Hypothesis]], copied: list[_Copied]) -> list[Link]:
    source_ends, ends = ([end for _, end in word_spans(side)] for side in (source, text))
    links = set()
    for start, hypothesis in hypotheses:
        places = range(hypothesis.sentence.start, hypothesis.sentence.end)
        words = [min(bisect_right(source_ends, place), len(source_ends) - 1) for place in places]
        links |= {(word, bisect_right(ends, start + place)) for place, word in hypothesis.sources_of_words(words)}
    linked = {word for _, word in links}
    for source_start, start, length in copied:  # copied text links to itself
        for place, _ in word_spans(source[source_start : source_start + length]):
            if (word := bisect_right(ends, start + place)) not in linked:
                links.add((bisect_right(source_ends, source_start + place), word))
    return sorted(links)
