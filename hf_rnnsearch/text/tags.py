"""Tags: source tokens such as `<2fr>`, which tell the network what to write and are no part of the text.

They are taken out before a text is read, and put back into what the network sees of each sentence.
"""

from collections.abc import Iterable

import regex
from tokenizers import AddedToken, Tokenizer

from .markup import HTML_TAGS

# The forms by which a tag is known without being named: <2fr>, >>fr<<, [PST], __fr__, fr_XX and fra_Latn.
TAG_FORM = regex.compile(r"<[^\s<>/]++>|>>[\w-]++<<|\[[^\s\[\]]++\]|__\w+__|[a-z]{2,3}_[A-Z][A-Za-z]{1,3}\b")


def tag_token(name: str) -> AddedToken:
    """A tag is matched as it is written. One that is spelled like a word is not matched within a longer word."""
    return AddedToken(name, normalized=False, special=False, single_word=name[0].isalnum() and name[-1].isalnum())


def is_html(name: str) -> bool:
    return name[0] == "<" and name[1:-1] in HTML_TAGS


class Tags:
    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = sorted(set(names), key=lambda name: (-len(name), name))
        forms = (
            rf"(?<!\S){regex.escape(n)}(?=\p{{Term}}*+(?!\S))" if tag_token(n).single_word else regex.escape(n)
            for n in self.names
        )
        one = "|".join(forms) or "(?!)"
        run = rf"(?:{one})(?:[ \t]*+(?:{one}))*+"
        # Within a word, as in `x[1]` or an address, it is text.
        self.pattern = regex.compile(rf"(?<![ \t])[ \t]++{run}[ \t]*+\Z|(?<!\S){run}[ \t]*+")

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> "Tags":
        """Its added tokens that `tag_token` made, and any others that look like tags and not like markup."""
        added = {each.content: each for each in tokenizer.get_added_tokens_decoder().values() if not each.special}
        markup = {name for name in added if is_html(name) or f"</{name[1:]}" in added}
        return cls(
            n for n, token in added.items() if not token.normalized or (TAG_FORM.fullmatch(n) and n not in markup)
        )

    def take_out(self, text: str) -> tuple[str, dict[int, str]]:
        """The text without its tags, and each run of tags, with its spaces, by its place in that text."""
        runs, removed = dict[int, str](), 0
        for match in self.pattern.finditer(text) if self.names else ():
            runs[match.start() - removed] = match[0]
            removed += len(match[0])
        return self.pattern.sub("", text) if runs else text, runs
