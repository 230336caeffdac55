"""Asks the memory about a segment as its file has it: in its context, and with its markup written out."""

from ..text.marks import INLINE_TAG
from ..text.terms import Memory
from .segment import Segment


def remembered(memory: Memory, segment: Segment) -> str | None:
    """The memory's translation, with the segment's tags in place of the markup. The text layer sees neither."""
    text = segment.text.strip()
    markup = [(tag[0], segment.written(str, tag[0])) for tag in INLINE_TAG.finditer(text)]
    if not (markup or segment.context is not None) or not (
        answer := memory.answer(segment.written(str, text), segment.context)
    ):
        return None
    parts = [answer]  # its texts, with a tag between each two
    for tag, written in sorted(markup, key=lambda each: -len(each[1])):
        index = next((index for index in range(0, len(parts), 2) if written and written in parts[index]), None)
        if index is None:
            return None
        before, _, after = parts[index].partition(written)
        parts[index : index + 1] = before, tag, after
    answer = segment.text.replace(text, "".join(parts))
    return answer if segment.has_its_markup(answer) else None
